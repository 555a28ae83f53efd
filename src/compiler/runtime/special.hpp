#pragma once

#include <cmath>

namespace mixwell::runtime {

// std::lgamma writes a global, so threads cannot share it.
inline double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

// The first three derivatives of the log of the gamma function. At its poles trigamma is infinite,
// and the other two are NaN.
double digamma(double x);
double trigamma(double x);
double tetragamma(double x);

}  // namespace mixwell::runtime
