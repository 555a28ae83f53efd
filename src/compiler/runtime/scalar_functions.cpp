#include <algorithm>
#include <array>
#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/lambert_w.hpp>
#include <boost/math/special_functions/owens_t.hpp>
#include <cmath>
#include <exception>
#include <numbers>

#include "compiler/runtime/functions.hpp"
#include "compiler/runtime/log_special.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::runtime {
namespace {

namespace math = boost::math;
namespace policies = math::policies;
using std::numbers::pi;
using std::numbers::sqrt2;

using numerics::infinity;
using numerics::not_a_number;

using Policy = policies::policy<
    policies::domain_error<policies::ignore_error>, policies::pole_error<policies::ignore_error>,
    policies::overflow_error<policies::ignore_error>, policies::promote_double<false>>;

// Boost still throws when an iteration fails, and some of its functions assert on NaN.
template <int arity, auto function>
double guarded(const double* x) {
  if (std::any_of(x, x + arity, [](double value) { return std::isnan(value); })) {
    return not_a_number;
  }
  try {
    return function(x);
  } catch (const std::exception&) {
    return not_a_number;
  }
}

double normal_quantile(double p) { return -sqrt2 * math::erfc_inv(2 * p, Policy()); }

// Twice the normal's mass beyond z is the mass of a gamma of shape one half beyond z^2 / 2.
double log_normal_tail(double z) {
  return log_incomplete_gamma(0.5, 0.5 * z * z, true, 0) - std::numbers::ln2;
}

double normal_quantile_of_log(double log_p) {
  if (log_p > -0.5) return -normal_quantile(-std::expm1(log_p));
  if (log_p > -700) return normal_quantile(std::exp(log_p));
  double z = -sqrt2 * std::sqrt(-log_p);
  for (int step = 0; step < 6 && z > -1e150; ++step) {
    z += (log_normal_tail(z) - log_p) / (z + 1 / z);
  }
  return z;
}

// Newton's method on the logit scale, where the log CDF is concave and so cannot lead it astray.
double logit_beta_quantile(double a, double b, double p) {
  if (p > 0.5) return -logit_beta_quantile(b, a, 1 - p);
  if (p == 0) return -infinity;
  double t = std::log(a) - std::log(b);
  for (int iteration = 0; iteration < 500; ++iteration) {
    const double step =
        (log_incomplete_beta(a, b, t, 0) - std::log(p)) / log_incomplete_beta(a, b, t, 3);
    t -= step;
    if (!(std::abs(step) > 1e-13 * (1 + std::abs(t)))) break;
  }
  return t;
}

using Legendre = math::quadrature::gauss<double, 30>;

// The log CDF for z <= 0 <= alpha, which is the integral of exp(-z^2 (1 + x^2) / 2) / pi (1 + x^2)
// from alpha up. Owen's T gives it only as a difference, which cancels in the short tail.
double log_short_skew_tail(double z, double alpha) {
  const double rate = 0.5 * z * z;
  const double exponent = rate * (1 + alpha * alpha);
  if (exponent < 4) {
    return std::log(0.5 * std::erfc(-z / sqrt2) - 2 * math::owens_t(z, alpha, Policy()));
  }
  if (exponent == infinity) return -infinity;
  const auto integrand = [&](double past) {
    const double x = alpha + past;
    return std::exp(-rate * past * (x + alpha)) / (1 + x * x);
  };
  const double reach = 38 / rate / (alpha + std::sqrt(alpha * alpha + 38 / rate));
  return std::log(Legendre::integrate(integrand, 0.0, reach) / pi) - exponent;
}

double skew_normal_log_cdf(double z, double alpha) {
  if (z > 0) return std::log1p(-std::exp(skew_normal_log_cdf(-z, -alpha)));
  if (z == -infinity) return z;
  if (alpha >= 0) return log_short_skew_tail(z, alpha);
  const double normal = log_normal_tail(z);
  return normal + std::log(2 - std::exp(log_short_skew_tail(z, -alpha) - normal));
}

// Of the Gauss-Legendre rule on the unit interval, counted from 1.
double legendre_node(double index) {
  const double half = Legendre::abscissa().size();
  const auto pair = static_cast<std::size_t>(std::fmin(std::abs(index - half - 0.5), half - 1));
  return 0.5 + std::copysign(0.5 * Legendre::abscissa()[pair], index - half - 0.5);
}

double legendre_weight(double index) {
  const double half = Legendre::weights().size();
  const auto pair = static_cast<std::size_t>(std::fmin(std::abs(index - half - 0.5), half - 1));
  return 0.5 * Legendre::weights()[pair];
}

// Saturates, since compiled code may pass anything in a lane that it then discards.
int whole(double x) { return static_cast<int>(std::fmin(std::fmax(x, -1e9), 1e9)); }

using Arguments = const double*;

constexpr auto scalar_table = std::to_array<ScalarFunction>({
    {"scale_by_power_of_two", [](Arguments x) { return std::ldexp(x[0], whole(x[1])); }},
    {"truncated_remainder", [](Arguments x) { return std::fmod(x[0], x[1]); }},
    {"hypotenuse", [](Arguments x) { return std::hypot(x[0], x[1]); }},
    {"gamma_function", [](Arguments x) { return std::tgamma(x[0]); }},
    {"incomplete_gamma",
     [](Arguments x) { return log_incomplete_gamma(x[0], x[1], x[2] > 0, whole(x[3])); }},
    {"incomplete_beta",
     [](Arguments x) { return log_incomplete_beta(x[0], x[1], x[2], whole(x[3])); }},
    {"logit_beta_quantile", [](Arguments x) { return logit_beta_quantile(x[0], x[1], x[2]); }},
    {"scaled_bessel_i", [](Arguments x) { return log_scaled_bessel_i(x[0], x[1], whole(x[2])); }},
    {"bessel_j", [](Arguments x) { return jn(whole(x[0]), x[1]); }},
    {"bessel_y", [](Arguments x) { return yn(whole(x[0]), x[1]); }},
    {"bessel_k",
     guarded<2, [](Arguments x) { return math::cyl_bessel_k(whole(x[0]), x[1], Policy()); }>},
    {"lambert_principal", guarded<1, [](Arguments x) { return math::lambert_w0(x[0], Policy()); }>},
    {"lambert_lower", guarded<1, [](Arguments x) { return math::lambert_wm1(x[0], Policy()); }>},
    {"owens_t_function",
     guarded<2, [](Arguments x) { return math::owens_t(x[0], x[1], Policy()); }>},
    {"normal_quantile", guarded<1, [](Arguments x) { return normal_quantile(x[0]); }>},
    {"normal_quantile_of_log",
     guarded<1, [](Arguments x) { return normal_quantile_of_log(x[0]); }>},
    {"skew_normal_log_cdf",
     guarded<2, [](Arguments x) { return skew_normal_log_cdf(x[0], x[1]); }>},
    {"legendre_node", [](Arguments x) { return legendre_node(x[0]); }},
    {"legendre_weight", [](Arguments x) { return legendre_weight(x[0]); }},
});

}  // namespace

std::span<const ScalarFunction> scalar_functions() { return scalar_table; }

}  // namespace mixwell::runtime
