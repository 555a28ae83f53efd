#pragma once

#include <cmath>

#include "compiler/runtime/special.hpp"

namespace mixwell::runtime {

// A number with its derivative in one direction, so that one series yields a function and each of
// its partials. Branches compare `value_of`.
struct Dual {
  double value;
  double slope;

  Dual(double value = 0, double slope = 0) : value(value), slope(slope) {}
};

inline double value_of(double x) { return x; }
inline double value_of(Dual x) { return x.value; }

inline Dual operator-(Dual a) { return {-a.value, -a.slope}; }
inline Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
inline Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.slope - b.slope}; }
inline Dual operator*(Dual a, Dual b) {
  return {a.value * b.value, a.slope * b.value + a.value * b.slope};
}
inline Dual operator/(Dual a, Dual b) {
  const double quotient = a.value / b.value;
  return {quotient, (a.slope - quotient * b.slope) / b.value};
}

using std::exp;
using std::expm1;
using std::log;
using std::log1p;

inline Dual exp(Dual x) {
  const double value = exp(x.value);
  return {value, value * x.slope};
}
inline Dual expm1(Dual x) { return {expm1(x.value), exp(x.value) * x.slope}; }
inline Dual log(Dual x) { return {log(x.value), x.slope / x.value}; }
inline Dual log1p(Dual x) { return {log1p(x.value), x.slope / (1 + x.value)}; }

inline Dual log_gamma(Dual x) {
  return {log_gamma(x.value), x.slope == 0 ? 0 : digamma(x.value) * x.slope};
}

// Whether adding `term` to `sum` would change nothing. True of NaN, so that every series ends.
inline bool is_negligible(double term, double sum) {
  return !(std::abs(term) > 0x1p-52 * std::abs(sum));
}
inline bool is_negligible(Dual term, Dual sum) {
  return is_negligible(term.value, sum.value) && is_negligible(term.slope, sum.slope);
}

}  // namespace mixwell::runtime
