#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "inference/exact/grid.hpp"
#include "inference/exact/table.hpp"
#include "mixwell/error.hpp"

namespace mixwell::exact {
namespace {

// Errors are judged on a whole stretch, but its halves are kept, which fit about 30 times better.
constexpr double relative_tolerance = 4e-11;
constexpr double absolute_tolerance = 1e-15;
constexpr double negligible = 1e-24;
constexpr std::size_t most_pieces = 200'000;
constexpr double most_rounding = 1e-3;

using Five = std::array<double, 5>;

// The quartic through five values at equal steps from t = 0 to 1, lowest power first.
Five quartic(const Five& y) {
  const double d1 = y[1] - y[0];
  const double d2 = y[2] - 2 * y[1] + y[0];
  const double d3 = y[3] - 3 * y[2] + 3 * y[1] - y[0];
  const double d4 = y[4] - 4 * y[3] + 6 * y[2] - 4 * y[1] + y[0];
  return {y[0], 4 * (d1 - d2 / 2 + d3 / 3 - d4 / 4), 16 * (d2 / 2 - d3 / 2 + 11 * d4 / 24),
          64 * (d3 / 6 - d4 / 4), 256 * d4 / 24};
}

// The density at nine equal steps, times the width, so that each value is a mass.
struct Stretch {
  double lower;
  double upper;
  std::array<double, 9> values{};
  // How far the quartic through the even values misses the odd ones.
  double error = 0;

  [[nodiscard]] double at(int step) const { return lower + (upper - lower) * (step / 8.0); }
  [[nodiscard]] double size() const { return std::ranges::max(values); }
  [[nodiscard]] double roughness() const { return error / size(); }
  [[nodiscard]] Five half(int side) const {
    // Among few doubles, the halves may differ in width.
    const double share = (side == 0 ? at(4) - lower : upper - at(4)) / (upper - lower);
    Five result{};
    for (int i = 0; i < 5; ++i) result[i] = values[4 * side + i] * share;
    return result;
  }
};

class Tabulator {
 public:
  Tabulator(const Line& line, const Survey& survey, double coarseness)
      : line_(line), survey_(survey), coarseness_(coarseness), error_(survey.unseen) {}

  // Nothing, if it would take too many pieces.
  std::optional<Table> run() {
    const std::vector<Point>& points = survey_.points;
    for (std::size_t i = 0; i + 1 < points.size(); ++i) {
      if (const Sliver* sliver = survey_.sliver_after(i)) {
        keep(*sliver);
      } else if (survey_.share_after(i) > negligible) {
        refine(measure(points[i], points[i + 1]));
      }
    }
    if (pieces_.size() > most_pieces) return std::nullopt;
    double total = 0;
    for (const Piece& piece : pieces_) total += piece.mass();
    if (!(rounding_ <= most_rounding * total && std::isnormal(total))) {
      throw InputError(fmt::format(
          "the density is improper, or too narrow for floating point, near {0} = {1}. Shift or "
          "rescale {0}, or give bounds that stay away from there.",
          line_.variable().name, worst_place_));
    }
    return Table(std::move(pieces_), survey_.log_mass, error_ / total);
  }

 private:
  [[nodiscard]] double mass(double log_density, double log_width) const {
    return std::isnan(log_density) ? 0 : std::exp(log_density - survey_.log_mass + log_width);
  }

  [[nodiscard]] double mass_at(double x, double log_width) const {
    // Only in a stretch of a few doubles can a step round to a bound.
    const Variable& bounds = line_.variable();
    if (x == bounds.lower) x = std::nextafter(x, bounds.upper);
    if (x == bounds.upper) x = std::nextafter(x, bounds.lower);
    return mass(line_(x), log_width);
  }

  [[nodiscard]] Stretch measure(const Point& from, const Point& to) const {
    const Stretch ends{from.x, to.x};
    const double log_width = std::log(to.x - from.x);
    return measure(from.x, to.x,
                   {mass(from.log_density, log_width), mass_at(ends.at(2), log_width),
                    mass_at(ends.at(4), log_width), mass_at(ends.at(6), log_width),
                    mass(to.log_density, log_width)});
  }

  [[nodiscard]] Stretch measure(double lower, double upper, const Five& known) const {
    Stretch stretch{lower, upper};
    const Five c = quartic(known);
    const double log_width = std::log(upper - lower);
    for (int step = 0; step < 9; ++step) {
      double& value = stretch.values[step];
      value = step % 2 == 0 ? known[step / 2] : mass_at(stretch.at(step), log_width);
      const double t = step / 8.0;
      const double fitted = c[0] + t * (c[1] + t * (c[2] + t * (c[3] + t * c[4])));
      stretch.error = std::max(stretch.error, std::abs(fitted - value));
    }
    return stretch;
  }

  void refine(const Stretch& stretch) {
    if (pieces_.size() > most_pieces) return;
    const double relative = std::min(coarseness_ * relative_tolerance, 0.01);
    if (!(stretch.error > relative * stretch.size() + coarseness_ * absolute_tolerance)) {
      error_ += stretch.error;
      return keep(stretch);
    }
    if (stretch.upper - stretch.lower <= 8 * spacing(stretch.at(4))) {
      add_rounding(stretch.at(4), stretch.error);
      return keep(stretch);
    }
    const Stretch left = measure(stretch.lower, stretch.at(4), stretch.half(0));
    const Stretch right = measure(stretch.at(4), stretch.upper, stretch.half(1));
    // A small error that halving reduces on neither side is the density's own rounding.
    const auto [least, most] = std::minmax({left.roughness(), right.roughness()});
    const bool is_noise = least > stretch.roughness() / 3 && most < 1e-6;
    for (const Stretch& side : {left, right}) is_noise ? keep(side) : refine(side);
  }

  void add_rounding(double x, double error) {
    rounding_ += error;
    if (error > worst_rounding_) std::tie(worst_rounding_, worst_place_) = std::pair(error, x);
  }

  void keep(const Stretch& stretch) {
    const bool is_whole = stretch.at(4) == stretch.lower || stretch.at(4) == stretch.upper;
    if (is_whole) {
      const double mass = (stretch.values.front() + stretch.values.back()) / 2;
      if (mass > 0) pieces_.push_back({stretch.lower, stretch.upper, {mass}, 0, stretch.size()});
      return;
    }
    for (int side = 0; side < 2; ++side) {
      Piece piece{stretch.at(4 * side), side == 0 ? stretch.at(4) : stretch.upper};
      piece.integral = quartic(stretch.half(side));
      for (int power = 1; power < 5; ++power) piece.integral[power] /= power + 1;
      const double share = (piece.upper - piece.lower) / (stretch.upper - stretch.lower);
      piece.ceiling = (stretch.size() + stretch.error) * share;
      if (piece.mass() > 0) pieces_.push_back(piece);
    }
  }

  void keep(const Sliver& sliver) {
    const double mass = std::exp(sliver.log_mass - survey_.log_mass);
    const auto [lower, upper] = std::minmax(sliver.pole, sliver.edge);
    const double power = std::copysign(sliver.power, sliver.edge - sliver.pole);
    if (mass > 0) pieces_.push_back({lower, upper, {mass}, power, mass});
    // Away from zero, a pole's very position is rounded.
    if (sliver.pole == 0) error_ += mass * sliver.error;
    add_rounding(sliver.pole, mass * sliver.error);
  }

  const Line& line_;
  const Survey& survey_;
  double coarseness_;
  std::vector<Piece> pieces_;
  double error_;
  // The error that comes from the spacing of the doubles, and where most of it is.
  double rounding_ = 0;
  double worst_rounding_ = 0;
  double worst_place_ = 0;
};

}  // namespace

Table tabulate(const Line& line) {
  const Survey found = survey(line);
  if (found.points.empty()) {
    throw InputError(fmt::format(
        "the density is zero wherever it was tried. Give bounds for {} around its mass.",
        line.variable().name));
  }
  for (const double coarseness : {1.0, 1e8, 1e10}) {
    if (std::optional<Table> table = Tabulator(line, found, coarseness).run()) return *table;
  }
  throw TooIntricate(
      "the density has too much fine detail to tabulate; use the metropolis or gibbs method");
}

}  // namespace mixwell::exact
