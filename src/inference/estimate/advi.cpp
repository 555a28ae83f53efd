#include "inference/estimate/advi.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "inference/estimate/search.hpp"
#include "mixwell/error.hpp"
#include "numerics/ascent.hpp"

namespace mixwell::estimate {

using namespace numerics;

namespace {

constexpr std::size_t least_advi_pairs = 256;
constexpr std::size_t advi_memory = 20;
constexpr std::size_t most_advi_steps = 2000;
constexpr double advi_tolerance = 1e-7;

// The bound, as a function of the mean, the log of the factor's diagonal and, at full rank, the
// rows below that diagonal. It leaves out the entropy of the noise.
class Bound final : public Surface {
 public:
  Bound(Surface& density, Rows noise, bool is_full_rank)
      : density_(density),
        noise_(std::move(noise)),
        size_(noise_.width()),
        is_full_rank_(is_full_rank),
        scales_(size_),
        offset_(size_),
        point_(size_),
        above_(size_),
        below_(size_) {}

  [[nodiscard]] std::size_t parameters() const {
    return is_full_rank_ ? row_start(size_) : 2 * size_;
  }
  [[nodiscard]] std::size_t row_start(std::size_t row) const {
    return 2 * size_ + (row * row - row) / 2;
  }

  double evaluate(Values parameters, MutableValues gradient) override {
    const Values centre = parameters.first(size_);
    const Values log_scales = parameters.subspan(size_, size_);
    std::ranges::transform(log_scales, scales_.begin(), [](double x) { return std::exp(x); });
    std::ranges::fill(gradient, 0);
    double sum = 0;
    for (std::size_t k = 0; k < noise_.size(); ++k) {
      const Values z = noise_[k];
      for (std::size_t i = 0; i < size_; ++i) {
        offset_[i] = scales_[i] * z[i];
        if (is_full_rank_) offset_[i] += dot(parameters.subspan(row_start(i), i), z);
      }
      move_along(centre, 1, offset_, point_);
      sum += density_.evaluate(point_, above_);
      move_along(centre, -1, offset_, point_);
      sum += density_.evaluate(point_, below_);
      if (sum == -infinity) return sum;
      for (std::size_t i = 0; i < size_; ++i) {
        const double spread = above_[i] - below_[i];
        gradient[i] += above_[i] + below_[i];
        gradient[size_ + i] += spread * scales_[i] * z[i];
        if (is_full_rank_) add_scaled(gradient.subspan(row_start(i), i), spread, z.first(i));
      }
    }
    const double share = 0.5 / static_cast<double>(noise_.size());
    scale(gradient, share);
    for (double& slope : gradient.subspan(size_, size_)) slope += 1;
    const double value = share * sum + std::reduce(log_scales.begin(), log_scales.end());
    return std::isfinite(value + dot(gradient, gradient)) ? value : -infinity;
  }

 private:
  Surface& density_;
  Rows noise_;
  std::size_t size_;
  bool is_full_rank_;
  Vector scales_, offset_, point_, above_, below_;
};

// Narrows the normal until the bound is finite and stops rising.
Position narrowed(Bound& bound, Vector parameters, std::size_t size) {
  constexpr int most_halvings = 40;
  Position best = position_at(bound, parameters);
  for (int halving = 0; halving < most_halvings; ++halving) {
    for (double& log_scale : std::span(parameters).subspan(size, size)) log_scale -= 0.7;
    Position next = position_at(bound, parameters);
    if (next.value < best.value) return best;
    best = std::move(next);
  }
  if (best.value > -infinity) return best;
  throw RunError(
      "the density is zero close to the start, so no normal fits it. Declare each parameter with "
      "the bounds that the density needs.");
}

// Sets the bound and the determinant, and returns the parameters at the top.
Vector climb(Bound& bound, Vector parameters, std::size_t size, const Effort& effort,
             Fitted& fitted) {
  const std::size_t most_steps = effort.max_steps.value_or(most_advi_steps);
  Ascent ascent(bound, narrowed(bound, std::move(parameters), size),
                effort.history.value_or(advi_memory));
  bool is_stuck = false;
  bool is_enough = false;
  for (std::size_t steps = 0; steps < most_steps && !ascent.has_converged(advi_tolerance);
       ++steps) {
    is_stuck = !ascent.step();
    is_enough = !is_stuck && ascent.passes(effort.is_enough);
    if (is_stuck || is_enough) break;
  }
  const Position& top = ascent.position();
  const Values log_scales = Values(top.point).subspan(size, size);
  // For a normal target the start is the top already, and no step can show the ascent its scale.
  fitted.has_converged = is_enough || ascent.has_converged(1e-3) ||
                         (is_stuck && dot(top.gradient, top.gradient) < advi_tolerance);
  fitted.elbo = top.value + static_cast<double>(size) * (half_log_two_pi + 0.5);
  fitted.normal.log_volume = std::reduce(log_scales.begin(), log_scales.end());
  return top.point;
}

std::size_t pairs_for(const Effort& effort) {
  return std::max(least_advi_pairs, (effort.elbo_draws + 1) / 2);
}

Fitted fit_mean_field(Objective& objective, const Normal& start, const Effort& effort, Rng& rng) {
  const std::size_t size = objective.dimension();
  Bound bound(objective, balanced_noise(pairs_for(effort), size, rng), false);
  Vector parameters = start.mean;
  for (const double width : start.scales) parameters.push_back(std::log(width));
  Fitted fitted;
  parameters = climb(bound, parameters, size, effort, fitted);
  for (std::size_t i = 0; i < size; ++i) {
    fitted.normal.mean.push_back(parameters[i]);
    fitted.normal.scales.push_back(std::exp(parameters[size + i]));
  }
  return fitted;
}

// Works in the coordinates that the start whitens.
Fitted fit_full_rank(Objective& objective, const Normal& start, const Effort& effort, Rng& rng) {
  const std::size_t size = objective.dimension();
  Rows factor = Rows::diagonal(Vector(size, 1.0));
  Axes basis{Rows(size, size)};
  start.stretch(factor, basis.listed);
  Rebased whitened(objective, start.mean, basis);
  Bound bound(whitened, balanced_noise(std::max(pairs_for(effort), 8 * size), size, rng), true);
  Fitted fitted;
  const Vector parameters = climb(bound, Vector(bound.parameters()), size, effort, fitted);
  for (std::size_t i = 0; i < size; ++i) {
    factor[i][i] = std::exp(parameters[size + i]);
    for (std::size_t j = 0; j < i; ++j) factor[j][i] = parameters[bound.row_start(i) + j];
  }
  fitted.normal.mean = whitened.point_at(Values(parameters).first(size));
  fitted.normal.axes = Rows(size, size);
  start.stretch(factor, fitted.normal.axes);
  fitted.normal.log_volume += start.log_volume;
  fitted.elbo += start.log_volume;
  return fitted;
}

}  // namespace

Fitted maximise_elbo(Objective& objective, const Normal& start, bool is_full_rank,
                     const Effort& effort, Rng& rng) {
  return (is_full_rank ? fit_full_rank : fit_mean_field)(objective, start, effort, rng);
}

}  // namespace mixwell::estimate
