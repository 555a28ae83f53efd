#pragma once

#include <cmath>

#include "numerics/moments.hpp"

namespace mixwell::samplers {

// The log of the mass in the place where a chain is, up to a constant that depends only on the
// target. By default nothing is known of it.
struct LogMass {
  double least = -HUGE_VAL;
  double likely = -HUGE_VAL;
  double most = HUGE_VAL;
};

// From the log densities that the chain met, and from some of its points and their gradients.
LogMass weigh(const numerics::Moments& heights, const numerics::Moments& points,
              const numerics::Moments& gradients);

// With all of the doubt about both taken in its favour.
bool is_negligible(const LogMass& mass, const LogMass& other);

// The standard deviation of a normal target's log density.
inline double usual_height_spread(std::size_t dimension) {
  return std::sqrt(static_cast<double>(dimension) / 2);
}

}  // namespace mixwell::samplers
