#include "inference/exact/table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace mixwell::exact {

double Piece::mass_below(double t) const {
  const auto& c = integral;
  if (power > 0) return c[0] * std::pow(t, power);
  if (power < 0) return c[0] * (1 - std::pow(1 - t, -power));
  return t * (c[0] + t * (c[1] + t * (c[2] + t * (c[3] + t * c[4]))));
}

double Piece::invert(double mass_wanted) const {
  const auto& c = integral;
  const double whole = mass();
  double t = std::clamp(mass_wanted / whole, 0.0, 1.0);
  if (power != 0) {
    const auto [pole, edge] = power > 0 ? std::pair(lower, upper) : std::pair(upper, lower);
    const double distance = (upper - lower) * std::pow(power > 0 ? t : 1 - t, 1 / std::abs(power));
    const double least = std::max(std::abs(std::nextafter(pole, edge) - pole), 0x1p-1000);
    return pole + std::copysign(std::max(distance, least), power);
  }
  // Newton's method, which falls back on bisection when it leaves the bracket.
  double low = 0;
  double high = 1;
  for (int step = 0; step < 60; ++step) {
    const double excess = mass_below(t) - mass_wanted;
    if (std::abs(excess) <= 1e-12 * whole) break;
    (excess < 0 ? low : high) = t;
    t -= excess / (c[0] + t * (2 * c[1] + t * (3 * c[2] + t * (4 * c[3] + t * 5 * c[4]))));
    if (!(low < t && t < high)) t = (low + high) / 2;
  }
  return std::min(lower + t * (upper - lower), upper);
}

Table::Table(std::vector<Piece> pieces, double log_unit, double error)
    : pieces_(std::move(pieces)), below_{0}, log_unit_(log_unit), error_(error) {
  long double total = 0;
  for (const Piece& piece : pieces_) below_.push_back(static_cast<double>(total += piece.mass()));
  const auto slots = static_cast<double>(pieces_.size());
  std::uint32_t piece = 0;
  for (std::size_t slot = 0; slot <= pieces_.size(); ++slot) {
    const double start = below_.back() * static_cast<double>(slot) / slots * (1 - 1e-15);
    while (below_[piece + 1] < start) ++piece;
    guide_.push_back(piece);
  }
}

std::size_t Table::index_of(double x) const {
  return std::ranges::upper_bound(pieces_, x, {}, &Piece::upper) - pieces_.begin();
}

double Table::cdf(double x) const {
  const std::size_t i = index_of(x);
  if (i == pieces_.size()) return 1;
  const Piece& piece = pieces_[i];
  const double t = std::max(0.0, (x - piece.lower) / (piece.upper - piece.lower));
  return std::clamp(below_[i] + piece.mass_below(t), below_[i], below_[i + 1]) / below_.back();
}

double Table::quantile(double probability) const {
  const double mass = probability * below_.back();
  std::size_t i =
      guide_[static_cast<std::size_t>(probability * static_cast<double>(pieces_.size()))];
  while (below_[i + 1] < mass) ++i;
  return pieces_[i].invert(mass - below_[i]);
}

double Table::log_mass() const { return log_unit_ + std::log(below_.back()); }

double Table::log_step_density(double x) const {
  std::size_t i = index_of(x);
  // The upper end of a piece before a gap belongs to that piece.
  if (i > 0 && x == pieces_[i - 1].upper && (i == pieces_.size() || pieces_[i].lower > x)) --i;
  if (i == pieces_.size() || x < pieces_[i].lower) return -std::numeric_limits<double>::infinity();
  const Piece& piece = pieces_[i];
  const double width = piece.upper - piece.lower;
  const double level = std::log(piece.integral[0] / below_.back() / width);
  if (piece.power == 0) return level;
  const double power = std::abs(piece.power);
  const double t = (piece.power > 0 ? x - piece.lower : piece.upper - x) / width;
  return level + std::log(power) + (power - 1) * std::log(t);
}

Table Table::envelope() const {
  std::vector<Piece> steps = pieces_;
  for (Piece& step : steps) step.integral = {step.ceiling};
  return {std::move(steps), log_unit_, error_};
}

}  // namespace mixwell::exact
