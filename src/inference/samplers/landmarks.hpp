#pragma once

#include <cmath>
#include <vector>

#include "inference/samplers/sampler.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {

// Those of the target's landmarks at which a chain can start.
inline std::vector<State> landmark_starts(const Target& target, Workspace& workspace) {
  const std::size_t size = target.parameter_columns();
  std::vector<State> starts;
  for (Values rest = target.box().landmarks; rest.size() >= size; rest = rest.subspan(size)) {
    State start{.position = std::vector<double>(target.dimension())};
    if (!workspace.declared_scale().to_unconstrained(rest.first(size), start.position)) continue;
    start.log_density = workspace.log_density(start.position);
    if (std::isfinite(start.log_density)) starts.push_back(std::move(start));
  }
  return starts;
}

}  // namespace mixwell::samplers
