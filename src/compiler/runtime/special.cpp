// This file is both C++ and OpenCL C: a device's kernels call the very same functions.

#ifdef __cplusplus
#include "compiler/runtime/special.hpp"

#include <cmath>

namespace mixwell::runtime {
#endif

// NOLINTBEGIN(misc-use-anonymous-namespace, modernize-use-std-numbers): OpenCL C has neither.

// From here up, the asymptotic series are exact to rounding.
static bool suits_series(double x) { return !(x < 10); }

// The factor of the Bernoulli number B(n) in the series of this derivative of the log of gamma.
static inline double series_weight(double n, int order) {
  return order == 1 ? 1 / n : order == 2 ? 1 : n + 1;
}

// The sum over even n from 2 of weight(n) B(n) / x^n.
static inline double bernoulli_series(double inverse, int order) {
  const double square = inverse * inverse;
  double sum = -3617.0 / 510 * series_weight(16, order) * square;
  sum = (sum + 7.0 / 6 * series_weight(14, order)) * square;
  sum = (sum - 691.0 / 2730 * series_weight(12, order)) * square;
  sum = (sum + 5.0 / 66 * series_weight(10, order)) * square;
  sum = (sum - 1.0 / 30 * series_weight(8, order)) * square;
  sum = (sum + 1.0 / 42 * series_weight(6, order)) * square;
  sum = (sum - 1.0 / 30 * series_weight(4, order)) * square;
  return (sum + 1.0 / 6 * series_weight(2, order)) * square;
}

static bool is_pole(double x) { return x <= 0 && x == floor(x); }

// Reduced to one period first, where the product with pi loses nothing.
static double cot_pi(double x) { return 1 / tan(M_PI * (x - round(x))); }

static double positive_digamma(double x) {
  double steps = 0;
  if (!suits_series(x)) {
    // Ten steps of the recurrence in one division: 1/(x+k) + 1/(x+9-k) is (2x+9) / (u + k(9-k)).
    const double u = x * (x + 9);
    const double first = u * (u + 8);
    const double second = (u + 14) * (u + 18);
    const double others = (2 * u + 8) * second + (2 * u + 32) * first;
    steps = (2 * x + 9) * (others * (u + 20) + first * second) / (first * second * (u + 20));
    x += 10;
  }
  const double inverse = 1 / x;
  return log(x) - 0.5 * inverse - bernoulli_series(inverse, 1) - steps;
}

static double positive_trigamma(double x) {
  double steps = 0;
  while (!suits_series(x)) {
    steps += 1 / (x * x);
    x += 1;
  }
  const double inverse = 1 / x;
  return steps + inverse * (1 + 0.5 * inverse + bernoulli_series(inverse, 2));
}

static double positive_tetragamma(double x) {
  double steps = 0;
  while (!suits_series(x)) {
    steps += 2 / (x * x * x);
    x += 1;
  }
  const double inverse = 1 / x;
  return -steps - inverse * inverse * (1 + inverse + bernoulli_series(inverse, 3));
}

double digamma(double x) {
  if (is_pole(x)) return NAN;
  return x < 0 ? positive_digamma(1 - x) - M_PI * cot_pi(x) : positive_digamma(x);
}

double trigamma(double x) {
  if (is_pole(x)) return INFINITY;
  if (!(x < 0)) return positive_trigamma(x);
  return M_PI * M_PI * (1 + cot_pi(x) * cot_pi(x)) - positive_trigamma(1 - x);
}

double tetragamma(double x) {
  if (is_pole(x)) return NAN;
  if (!(x < 0)) return positive_tetragamma(x);
  const double cot = cot_pi(x);
  return positive_tetragamma(1 - x) - 2 * M_PI * M_PI * M_PI * cot * (1 + cot * cot);
}

// NOLINTEND(misc-use-anonymous-namespace, modernize-use-std-numbers)

#ifdef __cplusplus
}  // namespace mixwell::runtime
#endif
