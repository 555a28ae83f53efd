#pragma once

#include <vector>

#include "mixwell/target.hpp"

namespace mixwell::exact {

// A separate mode of a density in one variable, on the unconstrained scale.
struct UnivariateMode {
  double location;
  double scale;
  // Its share of the whole.
  double mass;
};

// `uses_gradient` tells that the caller will need the gradient anyway.
std::vector<UnivariateMode> find_univariate_modes(const Target& target, bool uses_gradient = false);

}  // namespace mixwell::exact
