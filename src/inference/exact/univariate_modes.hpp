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

std::vector<UnivariateMode> find_univariate_modes(const Target& target);

}  // namespace mixwell::exact
