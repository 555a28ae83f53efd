#include "compiler/runtime/log_special.hpp"

#include <algorithm>
#include <array>
#include <numbers>
#include <tuple>
#include <utility>

#include "compiler/runtime/dual.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::runtime {
namespace {

using numerics::infinity;
using numerics::not_a_number;
constexpr double log_two_pi = 1.8378770664093454836;
constexpr double stirling_start = 10;
// Continued fractions are slowest at the mean, where this suffices for shapes up to 1e16.
constexpr int most_terms = 2'000'000;

template <class T>
T log1m_exp(T x) {
  return value_of(x) > -std::numbers::ln2 ? log(-expm1(x)) : log1p(-exp(x));
}

// Of the odd powers of 1 / x in Stirling's series, the highest first.
constexpr std::array stirling_coefficients{1.0 / 156,  -691.0 / 360360, 1.0 / 1188, -1.0 / 1680,
                                           1.0 / 1260, -1.0 / 360,      1.0 / 12};

// What Stirling's formula leaves out of log_gamma(x), from stirling_start up.
template <class T>
T stirling_remainder(T x) {
  const T inverse = 1 / x;
  T sum = 0;
  for (const double coefficient : stirling_coefficients)
    sum = sum * inverse * inverse + coefficient;
  return sum * inverse;
}

// Its change from x to x + step, as a divided difference so that nothing cancels.
template <class T>
T stirling_remainder_step(T x, T step) {
  const T from = 1 / x;
  const T to = 1 / (x + step);
  T sum = 0;
  T difference = 0;
  for (const double coefficient : stirling_coefficients) {
    difference = difference * from * from + sum;
    sum = sum * to * to + coefficient;
  }
  return -step * from * to * (sum + from * (from + to) * difference);
}

// log_gamma(x + step) - log_gamma(x), with its relative precision kept for a small step.
template <class T>
T log_gamma_step(T x, T step) {
  T growth = 0;
  while (value_of(x) < stirling_start) {
    growth = growth + (1 + growth) * (step / x);
    x = x + 1;
  }
  return (x - 0.5) * log1p(step / x) + step * (log(x + step) - 1) +
         stirling_remainder_step(x, step) - log1p(growth);
}

// log(r) - (r - 1), given r - 1 for use near 1 and log(r) for use elsewhere.
template <class T>
T log_less_linear(T excess, T log_ratio) {
  return (std::abs(value_of(excess)) < 0.5 ? log1p(excess) : log_ratio) - excess;
}

// first + a(1) / (b(1) + a(2) / (b(2) + ...)) by Steed's method, where `terms` gives {a(n), b(n)}.
template <class T, class Terms>
T continued_fraction(T first, Terms terms) {
  auto [numerator, denominator] = terms(1.0);
  T inverse = 1 / denominator;
  T change = numerator * inverse;
  T sum = first + change;
  for (int n = 2; !is_negligible(change, sum); ++n) {
    if (n > most_terms) return T(not_a_number) * sum;
    std::tie(numerator, denominator) = terms(n);
    const T coupling = numerator * inverse;
    inverse = 1 / (denominator + coupling);
    change = -change * coupling * inverse;
    sum = sum + change;
  }
  return sum;
}

// log(1 + a * sum over n from 1 of factor(1) ... factor(n) / (a + n)).
template <class T, class Factor>
T log_small_shape_series(T a, Factor factor) {
  T product = 1;
  T sum = 0;
  for (double n = 1;; ++n) {
    product = product * factor(n);
    const T term = product / (a + n);
    sum = sum + term;
    if (is_negligible(term, sum)) return log1p(a * sum);
  }
}

// The log of x^a exp(-x) / gamma(a).
template <class T>
T log_gamma_kernel(T a, T x) {
  if (value_of(a) < stirling_start) return a * log(x) - x - log_gamma(a);
  return a * log_less_linear((x - a) / a, log(x) - log(a)) + 0.5 * (log(a) - log_two_pi) -
         stirling_remainder(a);
}

// Legendre's fraction, for x above the mean.
template <class T>
T log_gamma_above(T a, T x) {
  return log_gamma_kernel(a, x) - log(continued_fraction(x - a + 1, [&](double n) {
           return std::pair{n * (a - n), x - a + (2 * n + 1)};
         }));
}

// For x below the mean. The fraction is the limit of the beta function's.
template <class T>
T log_gamma_below(T a, T x) {
  if (value_of(a) < 1) {
    return a * log(x) - log_gamma_step(T(1), a) +
           log_small_shape_series(a, [&](double n) { return -x / n; });
  }
  return log_gamma_kernel(a, x) - log(continued_fraction(a / (a + 1) * (a - x + 1), [&](double n) {
           const T share = x / (a + (2 * n - 1));
           return std::pair{(a + (n - 1)) * n * share * share,
                            n + n * share + (a + n) / (a + (2 * n + 1)) * (a - x + (2 * n + 1))};
         }));
}

template <class T>
T log_gamma_tail(T a, T x, bool above) {
  if (value_of(x) == 0) return above ? 0 : -infinity;
  if (value_of(x) == infinity) return above ? -infinity : 0;
  const bool is_past_mean = value_of(x) > value_of(a) + 1;
  const T nearer = is_past_mean ? log_gamma_above(a, x) : log_gamma_below(a, x);
  return is_past_mean == above ? nearer : log1m_exp(nearer);
}

// A point of the unit interval and its complement, each at full precision.
template <class T>
struct Split {
  T log_x, log_y, x, y;

  static Split at_logit(T t) {
    const bool is_low = value_of(t) < 0;
    const T log_odds = is_low ? t : -t;
    const T odds = exp(log_odds);
    const T log_total = log1p(odds);
    const Split low{log_odds - log_total, -log_total, odds / (1 + odds), 1 / (1 + odds)};
    return is_low ? low : low.swapped();
  }
  Split swapped() const { return {log_y, log_x, y, x}; }
};

// The log of x^a y^b / beta(a, b).
template <class T>
T log_beta_kernel(T a, T b, const Split<T>& p) {
  if (value_of(a) > value_of(b)) return log_beta_kernel(b, a, p.swapped());
  if (value_of(a) < stirling_start) {
    const T log_beta = value_of(b) < 1000 ? log_gamma(a) + log_gamma(b) - log_gamma(a + b)
                                          : log_gamma(a) - log_gamma_step(b, a);
    return a * p.log_x + b * p.log_y - log_beta;
  }
  const T shortfall = a * p.y - b * p.x;
  return a * log_less_linear(-shortfall / a, p.log_x + log1p(b / a)) +
         b * log_less_linear(shortfall / b, p.log_y + log1p(a / b)) +
         0.5 * (log(a / (1 + a / b)) - log_two_pi) + stirling_remainder(a + b) -
         stirling_remainder(a) - stirling_remainder(b);
}

// For x below the mean. The fraction is that of DiDonato and Morris (1992), which never forms 1 -
// x.
template <class T>
T log_beta_below(T a, T b, const Split<T>& p) {
  if (value_of(a) < 0.1) {
    return a * p.log_x + log_gamma_step(b, a) - log_gamma_step(T(1), a) +
           log_small_shape_series(a, [&](double n) { return (n - b) * p.x / n; });
  }
  const T lead = a * p.y - b * p.x + 1;
  return log_beta_kernel(a, b, p) - log(continued_fraction(a / (a + 1) * lead, [&](double n) {
           const T inverse = 1 / (a + (2 * n - 1));
           const T pull = n * (b - n) * p.x;
           return std::pair{
               (a + (n - 1)) * inverse * ((a + b + (n - 1)) * p.x * inverse) * pull,
               n + pull * inverse + (a + n) / (a + (2 * n + 1)) * (lead + n * (1 + p.y))};
         }));
}

template <class T>
T log_beta_tail(T a, T b, T t) {
  if (std::isinf(value_of(t))) return value_of(t) < 0 ? -infinity : 0;
  const auto p = Split<T>::at_logit(t);
  const bool is_below_mean = value_of(p.x * (b + 1)) < value_of(p.y * (a + 1));
  return is_below_mean ? log_beta_below(a, b, p) : log1m_exp(log_beta_below(b, a, p.swapped()));
}

// Hankel's expansion, for z large beside v squared.
template <class T>
T log_bessel_far(T v, T z) {
  T term = 1;
  T sum = 0;
  for (double k = 1; k < 40 && (k == 1 || !is_negligible(term, sum)); ++k) {
    term = term * ((k - 0.5) * (k - 0.5) - v * v) / (2 * k * z);
    sum = sum + term;
  }
  return log1p(sum) - 0.5 * (log(z) + log_two_pi);
}

// The power series, summed outward from its largest term.
template <class T>
T log_bessel_series(T v, T z) {
  const double peak = std::floor(0.5 * (std::hypot(value_of(v), value_of(z)) - value_of(v)));
  const T quarter_square = 0.25 * z * z;
  T others = 0;
  T term = 1;
  for (int k = 1; k == 1 || !is_negligible(term, others); ++k) {
    if (k > most_terms) return T(not_a_number) * others;
    term = term * quarter_square / ((peak + k) * (v + (peak + k)));
    others = others + term;
  }
  term = 1;
  for (int k = 0; k < std::min<double>(peak, most_terms) && !is_negligible(term, others); ++k) {
    term = term * ((peak - k) * (v + (peak - k))) / quarter_square;
    others = others + term;
  }
  return (v + 2 * peak) * log(0.5 * z) - log_gamma(peak + 1) - log_gamma(v + (peak + 1)) - z +
         log1p(others);
}

template <class T>
T log_bessel(T v, T z) {
  if (value_of(z) == 0) return value_of(v) == 0 ? -z : T(-value_of(v) * infinity);
  return value_of(z) > 20 + 0.5 * value_of(v * v) ? log_bessel_far(v, z) : log_bessel_series(v, z);
}

Dual seeded(double value, bool is_varied) { return {value, is_varied ? 1.0 : 0.0}; }

bool is_shape(double a) { return a > 0 && a < infinity; }

}  // namespace

double log_incomplete_gamma(double a, double x, bool above, int partial) {
  if (!is_shape(a) || !(x >= 0)) return not_a_number;
  if (partial == 0) return log_gamma_tail(a, x, above);
  if (x == 0 && a == 1 && above && partial == 2) return -1;
  return log_gamma_tail(seeded(a, partial == 1), seeded(x, partial == 2), above).slope;
}

double log_incomplete_beta(double a, double b, double t, int partial) {
  if (!is_shape(a) || !is_shape(b) || std::isnan(t)) return not_a_number;
  if (partial == 0) return log_beta_tail(a, b, t);
  return log_beta_tail(seeded(a, partial == 1), seeded(b, partial == 2), seeded(t, partial == 3))
      .slope;
}

double log_scaled_bessel_i(double v, double z, int partial) {
  if (!is_shape(v + 1) || !(z >= 0)) return not_a_number;
  if (partial == 0) return log_bessel(v, z);
  return log_bessel(seeded(v, partial == 1), seeded(z, partial == 2)).slope;
}

}  // namespace mixwell::runtime
