#include "inference/samplers/start.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "inference/samplers/integers/ties.hpp"
#include "inference/samplers/sweep.hpp"
#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {
namespace {

constexpr int tries_for_each_radius = 100;

// Overflow is cured by starting nearer to zero, and a support that lies away from zero by starting
// further out.
constexpr std::array radius_factors{1.0, 0.25, 0.02, 5.0, 50.0};

bool all_finite(Values values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

std::string describe_failure(Workspace& workspace, Values point) {
  if (std::string reason = workspace.faults().explain(point); !reason.empty()) return reason;
  const double log_density = workspace.log_density(point);
  return std::isfinite(log_density) ? "the gradient is not finite"
                                    : fmt::format("the log density is {}", log_density);
}

// False if the values given do not go with the integers drawn, as when one bounds the other.
bool place_integers(const Target& target, MutableValues point, Rng& rng,
                    const StartOptions& options, int attempt, TieSearch& ties) {
  const auto apply_given = [&] {
    if (options.values != nullptr) target.unconstrain(*options.values, point);
  };
  samplers::start_integers(target, point, rng, attempt);
  try {
    apply_given();
    // It takes many passes, and a few tries show whether it helps.
    if (attempt % tries_for_each_radius < 4) samplers::repair_integers(target, point, rng);
    // This takes far more, and so is tried once for each radius, harder each time.
    if (attempt % tries_for_each_radius == 0) {
      ties.mend(point, std::ldexp(1, attempt / tries_for_each_radius));
    }
    apply_given();
  } catch (const InputError&) {
    return false;
  }
  return true;
}

}  // namespace

samplers::State find_start(const Target& target, Workspace& workspace, Rng& rng,
                           const StartOptions& options) {
  samplers::State state{.position = std::vector<double>(target.dimension())};
  std::vector<double> gradient(options.needs_gradient ? target.dimension() : 0);
  std::vector<double> first;
  std::optional<TieSearch> ties;
  if (!target.discrete().integers().empty()) ties.emplace(target, rng);
  int tries = 0;
  for (; tries < tries_for_each_radius * std::ssize(radius_factors); ++tries) {
    const double radius = options.radius * radius_factors.at(tries / tries_for_each_radius);
    for (double& x : state.position) x = radius * (2 * rng.uniform() - 1);
    if (ties) {
      if (!place_integers(target, state.position, rng, options, tries, *ties)) continue;
    } else if (options.values != nullptr) {
      target.unconstrain(*options.values, state.position);
    }
    if (first.empty()) {
      first = state.position;
    } else if (state.position == first && !ties) {
      break;  // nothing is left to chance
    }
    state.log_density = gradient.empty() ? workspace.log_density(state.position)
                                         : workspace.log_density_gradient(state.position, gradient);
    if (std::isfinite(state.log_density) && all_finite(gradient)) return state;
  }
  if (first.empty() && options.values != nullptr)
    target.unconstrain(*options.values, state.position);
  const std::string reason = describe_failure(workspace, first);
  if (tries == 1) throw RunError(fmt::format("the starting point does not work:\n{}", reason));
  throw RunError(fmt::format(
      "none of {} random starting points works. At the first:\n{}\nCheck that each parameter is "
      "declared with the bounds that the density needs, or give initial values with {}.",
      tries, reason, spell::option("init")));
}

}  // namespace mixwell::samplers
