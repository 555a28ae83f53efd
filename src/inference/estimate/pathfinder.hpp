#pragma once

#include <optional>

#include "inference/estimate/normal.hpp"
#include "inference/estimate/objective.hpp"
#include "mixwell/variational.hpp"

namespace mixwell::estimate {

struct Fitted {
  Normal normal;
  double elbo = -numerics::infinity;
  bool has_converged = true;
  std::size_t path = 0;
};

// One path of Pathfinder (Zhang, Carpenter, Gelman and Vehtari, 2022): of the normals that L-BFGS
// implies on its way up, the one with the highest evidence lower bound. Empty if it made no step.
std::optional<Fitted> follow_path(Objective& objective, numerics::Position start,
                                  const Effort& effort, Rng& rng);

}  // namespace mixwell::estimate
