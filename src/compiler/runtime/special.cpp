#include "compiler/runtime/special.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace mixwell::runtime {
namespace {

using std::numbers::pi;

// From here up, the asymptotic series are exact to rounding.
constexpr double series_start = 10;
constexpr std::array bernoulli_numbers{1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                       5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};

// The sum over k from 1 of weight(2k) B(2k) / x^2k.
template <auto weight>
double bernoulli_series(double inverse) {
  static constexpr auto coefficients = [] {
    auto weighted = bernoulli_numbers;
    for (std::size_t k = 0; k < weighted.size(); ++k) {
      weighted[k] *= weight(2 * static_cast<double>(k + 1));
    }
    return weighted;
  }();
  double sum = 0;
  for (auto c = coefficients.rbegin(); c != coefficients.rend(); ++c) {
    sum = (sum + *c) * (inverse * inverse);
  }
  return sum;
}

bool is_pole(double x) { return x <= 0 && x == std::floor(x); }

// Reduced to one period first, where the product with pi loses nothing.
double cot_pi(double x) { return 1 / std::tan(pi * (x - std::round(x))); }

}  // namespace

double digamma(double x) {
  if (is_pole(x)) return std::numeric_limits<double>::quiet_NaN();
  if (x < 0) return digamma(1 - x) - pi * cot_pi(x);
  double steps = 0;
  if (x < series_start) {
    // Ten steps of the recurrence in one division: 1/(x+k) + 1/(x+9-k) is (2x+9) / (u + k(9-k)).
    const double u = x * (x + 9);
    const double first = u * (u + 8);
    const double second = (u + 14) * (u + 18);
    const double others = (2 * u + 8) * second + (2 * u + 32) * first;
    steps = (2 * x + 9) * (others * (u + 20) + first * second) / (first * second * (u + 20));
    x += 10;
  }
  const double inverse = 1 / x;
  return std::log(x) - 0.5 * inverse - bernoulli_series<[](double n) { return 1 / n; }>(inverse) -
         steps;
}

double trigamma(double x) {
  if (is_pole(x)) return std::numeric_limits<double>::infinity();
  if (x < 0) return pi * pi * (1 + cot_pi(x) * cot_pi(x)) - trigamma(1 - x);
  double steps = 0;
  while (x < series_start) {
    steps += 1 / (x * x);
    x += 1;
  }
  const double inverse = 1 / x;
  return steps +
         inverse * (1 + 0.5 * inverse + bernoulli_series<[](double) { return 1.0; }>(inverse));
}

double tetragamma(double x) {
  if (is_pole(x)) return std::numeric_limits<double>::quiet_NaN();
  if (x < 0) {
    const double cot = cot_pi(x);
    return tetragamma(1 - x) - 2 * pi * pi * pi * cot * (1 + cot * cot);
  }
  double steps = 0;
  while (x < series_start) {
    steps += 2 / (x * x * x);
    x += 1;
  }
  const double inverse = 1 / x;
  return -steps - inverse * inverse *
                      (1 + inverse + bernoulli_series<[](double n) { return n + 1; }>(inverse));
}

}  // namespace mixwell::runtime
