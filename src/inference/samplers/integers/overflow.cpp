#include "inference/samplers/integers/overflow.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <span>
#include <stdexcept>
#include <vector>

#include "inference/diagnostics/trajectories.hpp"
#include "inference/samplers/cuts.hpp"
#include "inference/samplers/integers/variables.hpp"

namespace mixwell::samplers {
namespace {

// Programs rule out values of an integer by log(0), as in bernoulli(z * p), so only the processor's
// flag tells an overflow from that. One that happens at the draw as well is not the cause.
bool overflows(Workspace& workspace, Values draw, Values neighbour) {
  try {
    std::feclearexcept(FE_OVERFLOW);
    const double height = workspace.log_density(neighbour);
    if (std::isfinite(height) || std::fetestexcept(FE_OVERFLOW) == 0) return false;
    std::feclearexcept(FE_OVERFLOW);
    workspace.log_density(draw);
    return std::fetestexcept(FE_OVERFLOW) == 0 && !workspace.faults().is_edge(neighbour, height);
  } catch (const std::runtime_error&) {
    return false;  // the chains never went there, so it is no fault of the run
  }
}

}  // namespace

void probe_for_overflow(const Target& target, Workspace& workspace, const Trails& trails,
                        Fit& fit) {
  std::vector<const State*> draws;
  for (const std::span<const State> trail : trails) {
    for (const State& state : trail) draws.push_back(&state);
  }
  if (draws.empty()) return;
  CutCount failures;
  for (const Integer& integer : target.discrete().integers()) {
    const auto value_in = [&](const State* draw) { return draw->position[integer.coordinate]; };
    const auto [least, greatest] = std::ranges::minmax(draws, {}, value_in);
    for (const double step : {-1.0, 1.0}) {
      const double last = value_in(step < 0 ? least : greatest);
      if (!is_within_bounds(integer, last + step)) continue;
      for (const State* draw : draws) {
        if (value_in(draw) != last) continue;
        std::vector<double> neighbour = draw->position;
        neighbour[integer.coordinate] += step;
        if (!overflows(workspace, draw->position, neighbour)) break;
        failures.add(workspace.faults(), neighbour);
      }
    }
    if (!diagnostics::divergences_could_bias(failures.count, draws.size())) continue;
    return report_failures(
        failures, fmt::format("the steps along an integer from {} draws", draws.size()), fit);
  }
}

}  // namespace mixwell::samplers
