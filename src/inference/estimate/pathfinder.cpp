#include "inference/estimate/pathfinder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "numerics/ascent.hpp"
#include "numerics/simd.hpp"

namespace mixwell::estimate {

using namespace numerics;

namespace {

constexpr std::size_t path_memory = 8;
constexpr std::size_t most_path_steps = 1000;
constexpr double path_tolerance = 1e-7;
constexpr std::size_t least_path_pairs = 8;
// In log density. A normal that trails the best by this much at its first draws is dropped.
constexpr double hopeless = 10;
// Stands for the fall in log density at a draw that the target rejects.
constexpr double rejection_penalty = 1e3;

// Factors the inverse Hessian in product form (Brodlie, Gourlay and Greenstadt, 1973), which needs
// no decomposition and gives its determinant for free.
MIXWELL_VECTORISED void factor_model(const Ascent& ascent, Normal& normal, MutableValues ratios) {
  const Values variances = ascent.diagonal();
  const std::size_t size = variances.size();
  double volume = 1;
  normal.log_volume = 0;
  const auto multiply_volume = [&](double factor) {
    volume *= factor;
    if (volume < 1e-100 || volume > 1e100) normal.log_volume += std::log(std::exchange(volume, 1));
  };
  for (std::size_t i = 0; i < size; ++i) {
    normal.scales[i] = std::sqrt(variances[i]);
    multiply_volume(normal.scales[i]);
  }
  for (std::size_t k = 0; k < ascent.pairs(); ++k) {
    const auto [step, fall, product] = ascent.pair(k);
    double* dual = normal.duals[k].data();
    const auto undo = [&](const Rows& along, const Rows& by, std::size_t j) {
      numerics::simd::add_scaled(dual, numerics::simd::dot(by[j].data(), dual, size) * ratios[j],
                                 along[j].data(), size);
    };
    std::ranges::copy(step, normal.steps[k].begin());
    std::ranges::copy(step, dual);
    for (std::size_t j = k; j-- > 0;) undo(normal.steps, normal.duals, j);
    double bend = 0;
    for (std::size_t i = 0; i < size; ++i) {
      const double scaled = dual[i] / variances[i];
      bend += dual[i] * scaled;
      dual[i] = scaled;
    }
    for (std::size_t j = 0; j < k; ++j) undo(normal.duals, normal.steps, j);
    ratios[k] = std::sqrt(product / bend);
    const double per_product = 1 / product;
    for (std::size_t i = 0; i < size; ++i) dual[i] = (fall[i] - ratios[k] * dual[i]) * per_product;
    multiply_volume(1 / ratios[k]);
  }
  normal.log_volume += std::log(volume);
}

// Every normal meets the same noise and its negative, so few draws tell them apart.
class Contest {
 public:
  Contest(Objective& objective, std::size_t noise_pairs, Rng& rng)
      : objective_(objective),
        noise_(balanced_noise(noise_pairs, objective.dimension(), rng)),
        offsets_(noise_),
        point_(objective.dimension()),
        scores_(noise_pairs),
        best_scores_(noise_pairs, -infinity) {}

  void enter(const Normal& normal, double height) {
    normal.stretch(noise_, offsets_);
    double lead = 0;
    for (std::size_t k = 0; k < noise_.size(); ++k) {
      const double above = height_at(normal, 1, offsets_[k], height);
      const double below = height_at(normal, -1, offsets_[k], height);
      scores_[k] = (above + below) / 2 - normal.log_density_of_noise(noise_[k]);
      lead += scores_[k] - best_scores_[k];
      if (!(lead > -hopeless * static_cast<double>(k + 2))) return;
    }
    if (lead <= 0) return;
    best = Fitted{normal, mean(scores_)};
    std::swap(scores_, best_scores_);
  }

  std::optional<Fitted> best;

 private:
  double height_at(const Normal& normal, double side, Values offset, double centre) {
    move_along(normal.mean, side, offset, point_);
    const double height = objective_.log_density(point_);
    return height > -infinity ? height : centre - rejection_penalty - std::abs(centre);
  }

  Objective& objective_;
  Rows noise_, offsets_;
  Vector point_, scores_, best_scores_;
};

}  // namespace

std::optional<Fitted> follow_path(Objective& objective, Position start, const Effort& effort,
                                  Rng& rng) {
  const std::size_t memory = effort.history.value_or(path_memory);
  const std::size_t most_steps = effort.max_steps.value_or(most_path_steps);
  const std::size_t size = objective.dimension();
  Ascent ascent(objective, std::move(start), memory);
  Contest contest(objective, std::max(least_path_pairs, (effort.elbo_draws + 1) / 2), rng);
  Normal normal{.mean = Vector(size), .scales = Vector(size)};
  Vector ratios(memory);
  for (std::size_t steps = 0; steps < most_steps && ascent.step(); ++steps) {
    if (normal.steps.size() != ascent.pairs()) {
      normal.steps = normal.duals = Rows(ascent.pairs(), size);
    }
    factor_model(ascent, normal, ratios);
    move_along(ascent.position().point, 1, ascent.direction(), normal.mean);
    contest.enter(normal, ascent.position().value);
    if (ascent.has_converged(path_tolerance) || ascent.passes(effort.is_enough)) break;
  }
  return std::move(contest.best);
}

}  // namespace mixwell::estimate
