#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "inference/samplers/start.hpp"
#include "inference/samplers/user_code.hpp"
#include "mixwell/density.hpp"
#include "mixwell/points.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell {
namespace {

constexpr int points = 5;
constexpr double tolerance = 1e-5;

// Of central differences with steps of many sizes, the one nearest to `claimed`; no one step suits
// every scale. A difference within its own rounding error of the claim counts as the claim.
double nearest_difference(Workspace& workspace, samplers::State& state, std::size_t i,
                          double claimed) {
  const double rounding = 4 * std::numeric_limits<double>::epsilon() * std::abs(state.log_density);
  double nearest = std::numeric_limits<double>::quiet_NaN();
  for (const double step : {1e-3, 1e-5, 1e-7, 1e-9}) {
    const double slope = central_difference(workspace, state.position, i, step);
    if (step >= 1e-5 && std::abs(slope - claimed) <= rounding / step) nearest = claimed;
    if (std::isfinite(slope) && !(std::abs(slope - claimed) >= std::abs(nearest - claimed))) {
      nearest = slope;
    }
  }
  return nearest;
}

std::string locate(const Target& target, Workspace& workspace, Values point, Rng& rng) {
  std::vector<double> draw(target.column_names().size());
  workspace.write_draw(point, rng, draw);
  return samplers::describe_point(target.column_names(),
                                  Values(draw).first(target.parameter_columns()));
}

}  // namespace

double central_difference(Workspace& workspace, MutableValues point, std::size_t coordinate,
                          double step) {
  const double centre = point[coordinate];
  point[coordinate] = centre + step;
  const double above = workspace.log_density(point);
  point[coordinate] = centre - step;
  const double below = workspace.log_density(point);
  point[coordinate] = centre;
  return (above - below) / (2 * step);
}

std::optional<std::string> check_gradient(const Target& target, std::uint64_t seed) {
  if (!target.has_gradient()) return "the target has no gradient";
  Rng rng(seed);
  const std::unique_ptr<Workspace> workspace = target.workspace();
  std::vector<double> gradient(target.dimension());
  for (int trial = 0; trial < points; ++trial) {
    samplers::State state = samplers::find_start(target, *workspace, rng);
    const double value = workspace->log_density_gradient(state.position, gradient);
    if (!(std::abs(value - state.log_density) <= 1e-9 * std::max(1.0, std::abs(value)))) {
      return fmt::format("at {}, the gradient function's log density is off by {:.6g}",
                         locate(target, *workspace, state.position, rng),
                         value - state.log_density);
    }
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      const double expected = nearest_difference(*workspace, state, i, gradient[i]);
      if (std::isfinite(gradient[i]) &&
          !(std::abs(gradient[i] - expected) > tolerance * std::abs(expected))) {
        continue;
      }
      return fmt::format(
          "at {}, the derivative for {} is {:.8g}, where finite differences give {:.8g} (on the "
          "unconstrained scale)",
          locate(target, *workspace, state.position, rng),
          target.box().variables.empty() ? fmt::format("coordinate {}", i + 1)
                                         : target.box().variables[i].name,
          gradient[i], expected);
    }
  }
  return std::nullopt;
}

}  // namespace mixwell
