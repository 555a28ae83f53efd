#pragma once

#include "inference/samplers/sampler.hpp"

namespace mixwell::samplers {

struct StartOptions {
  // Initial values for some or all of the parameters.
  const Data* values = nullptr;
  double radius = 2;
  bool needs_gradient = false;
};

// A random point where the log density, and the gradient if needed, are finite. When there is none
// to be found, throws RunError with the target's own explanation.
samplers::State find_start(const Target& target, Workspace& workspace, Rng& rng,
                           const StartOptions& options = {});

}  // namespace mixwell::samplers
