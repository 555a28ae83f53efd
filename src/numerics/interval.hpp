#pragma once

#include <cmath>

#include "mixwell/target.hpp"

// The map from the real line to a variable's interval: as in Stan, the identity, a shifted
// exponential or a scaled logistic function.
namespace mixwell::numerics {

struct Declared {
  double value;
  double log_jacobian = 0;
  // The derivatives of those two along the unconstrained coordinate.
  double slope = 1;
  double log_jacobian_slope = 0;
};

inline bool is_inside(const Variable& variable, double value) {
  return variable.lower < value && value < variable.upper;
}

// Far out, rounding may put the value on a bound.
inline Declared to_declared(const Variable& variable, double coordinate) {
  const bool has_lower = std::isfinite(variable.lower);
  const bool has_upper = std::isfinite(variable.upper);
  if (!has_lower && !has_upper) return {coordinate};
  if (has_lower != has_upper) {
    const double offset = has_lower ? std::exp(coordinate) : -std::exp(coordinate);
    return {(has_lower ? variable.lower : variable.upper) + offset, coordinate, offset, 1};
  }
  // Measuring from the nearer bound keeps precision at both ends.
  const double odds = std::exp(-std::abs(coordinate));
  const double near = odds / (1 + odds);
  const double width = variable.upper - variable.lower;
  const double slope = width * near * (1 - near);
  return {coordinate < 0 ? variable.lower + width * near : variable.upper - width * near,
          std::log(slope), slope, coordinate < 0 ? 1 - 2 * near : 2 * near - 1};
}

inline double to_unconstrained(const Variable& variable, double value) {
  const bool has_lower = std::isfinite(variable.lower);
  const bool has_upper = std::isfinite(variable.upper);
  if (has_lower && has_upper) return std::log((value - variable.lower) / (variable.upper - value));
  if (has_lower) return std::log(value - variable.lower);
  return has_upper ? std::log(variable.upper - value) : value;
}

}  // namespace mixwell::numerics
