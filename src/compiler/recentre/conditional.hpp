#pragma once

#include <cmath>
#include <type_traits>

#include "numerics/lanes.hpp"

namespace mixwell::recentre {

// What the distribution of an effect x is made from, at one point. Its prior has the location and
// the precision. The rest of the log density has the derivative `pull - information * slope * x`
// with respect to `slope * x`.
template <class Number>
struct Causes {
  Number location, precision, slope, pull;
};

// The normal that they make together, for a double or for lanes. A chart sets x to
// mean + deviation * z, which is non-centred with no information, and centred with much.
template <class Number>
struct Conditional {
  Causes<Number> causes;
  Number information;

  // The density may be finite where the normal is not, as when the prior is in a branch not taken.
  // There the variance is zero or NaN, and the chart leaves the effect as it is.
  MIXWELL_INLINE void describe(Number& mean, Number& variance, Number& deviation) const {
    const auto& [location, precision, slope, pull] = causes;
    variance = 1 / (precision + information * slope * slope);
    mean = location + variance * (slope * (pull - information * slope * location));
    variance += (mean + variance) * 0;
    mean = variance > 0 ? mean : 0;
    deviation = variance > 0 ? variance : 1;
    if constexpr (std::is_same_v<Number, double>) {
      deviation = std::sqrt(deviation);
    } else {
#pragma GCC unroll 8
      for (unsigned k = 0; k < sizeof(Number) / sizeof(double); ++k) {
        deviation[k] = std::sqrt(deviation[k]);
      }
    }
  }

  // Adds to the adjoint of x what comes through slope * x.
  MIXWELL_INLINE void add_scaled(const Number& by_scaled, Number& adjoint) const {
    adjoint += by_scaled != 0 ? by_scaled * causes.slope : 0;
  }

  // The adjoints of the causes, from that of x and from the log Jacobian.
  [[nodiscard]] MIXWELL_INLINE Causes<Number> pull_back(const Number& variance, const Number& x,
                                                        const Number& adjoint) const {
    const auto& [location, precision, slope, pull] = causes;
    const Number pull_at_location = pull - information * slope * location;
    const Number shift = variance * slope * pull_at_location;
    const Number scaled = adjoint * variance;
    const Number by_precision = -0.5 * (scaled * (x - location + shift) + variance);
    const Number by_slope =
        scaled * pull_at_location + information * slope * (2 * by_precision - scaled * location);
    const auto is_used = variance > 0;
    return {is_used ? scaled * precision : 0, is_used ? by_precision : 0, is_used ? by_slope : 0,
            is_used ? scaled * slope : 0};
  }
};

}  // namespace mixwell::recentre
