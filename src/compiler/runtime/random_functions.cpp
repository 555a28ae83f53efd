#include <algorithm>
#include <array>
#include <boost/random/binomial_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "compiler/runtime/dual.hpp"
#include "compiler/runtime/functions.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::runtime {
namespace {

using std::numbers::pi;

using numerics::not_a_number;
constexpr double largest_count = 1e15;

// Marsaglia and Tsang (2000), for a shape of at least 1.
double unit_gamma(Rng& rng, double shape) {
  if (!(shape >= 1) || std::isinf(shape)) return not_a_number;
  const double mode = shape - 1.0 / 3;
  const double spread = 1 / (3 * std::sqrt(mode));
  while (true) {
    const double z = rng.normal();
    const double step = spread * z;
    if (step <= -1) continue;
    const double excess = step * (3 + step * (3 + step));
    const double u = rng.uniform();
    if (u < 1 - 0.0331 * z * z * z * z ||
        std::log(u) < 0.5 * z * z + mode * (3 * std::log1p(step) - excess)) {
      return mode * (1 + step) * (1 + step) * (1 + step);
    }
  }
}

// Best and Fisher (1979), written in half angles so that no concentration cancels.
double von_mises(Rng& rng, double kappa) {
  if (!(kappa >= 0) || std::isinf(kappa)) return not_a_number;
  if (kappa < 1e-100) return pi * (2 * rng.uniform() - 1);
  const double tilt = 0.5 + 0.25 / (std::hypot(kappa, 0.5) + kappa);
  const double squeeze = std::sqrt(0.5 * tilt / (kappa + 0.5 * tilt));
  while (true) {
    const double half_angle = std::atan(squeeze * std::tan(pi * (rng.uniform() - 0.5)));
    const double c = tilt + 2 * (kappa * std::sin(half_angle)) * std::sin(half_angle);
    if (std::log(c / rng.uniform()) + 1 - c >= 0) return 2 * half_angle;
  }
}

// A rate too large for any count comes back as it is, for the caller to refuse.
double poisson(Rng& rng, double rate) {
  if (!(rate > 0 && rate < largest_count)) return rate;
  return static_cast<double>(boost::random::poisson_distribution<std::int64_t>(rate)(rng));
}

double binomial(Rng& rng, double trials, double chance) {
  if (!(trials >= 0 && trials < largest_count && chance >= 0 && chance <= 1)) return not_a_number;
  const auto count = static_cast<std::int64_t>(trials);
  return static_cast<double>(
      boost::random::binomial_distribution<std::int64_t>(count, chance)(rng));
}

// Inversion outward from the mode, which takes a few standard deviations' worth of steps.
double hypergeometric(Rng& rng, double draws, double a, double b) {
  if (!(a >= 0 && b >= 0 && draws >= 0 && draws <= a + b && a + b < largest_count)) {
    return not_a_number;
  }
  const auto log_choose = [](double n, double k) {
    return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1);
  };
  const auto ratio = [&](double k) {
    return (a - k) * (draws - k) / ((k + 1) * (b - draws + k + 1));
  };
  const double mode = std::floor((draws + 1) * (a + 1) / (a + b + 2));
  const double peak =
      std::exp(log_choose(a, mode) + log_choose(b, draws - mode) - log_choose(a + b, draws));
  double rest = rng.uniform() - peak;
  double above = peak;
  double below = peak;
  for (double distance = 1; rest > 0 && above + below > 1e-18; ++distance) {
    above = mode + distance > std::min(a, draws) ? 0 : above * ratio(mode + distance - 1);
    below = mode - distance < std::max(0.0, draws - b) ? 0 : below / ratio(mode - distance);
    if (rest <= above) return mode + distance;
    rest -= above + below;
    if (rest <= 0 && below > 0) return mode - distance;
  }
  return mode;
}

using Arguments = const double*;

constexpr auto random_table = std::to_array<RandomFunction>({
    {"unit_uniform_rng", [](Rng& rng, Arguments) { return rng.uniform(); }},
    {"unit_normal_rng", [](Rng& rng, Arguments) { return rng.normal(); }},
    {"unit_exponential_rng", [](Rng& rng, Arguments) { return rng.exponential(); }},
    {"unit_gamma_rng", [](Rng& rng, Arguments x) { return unit_gamma(rng, x[0]); }},
    {"centred_von_mises_rng", [](Rng& rng, Arguments x) { return von_mises(rng, x[0]); }},
    {"poisson_count_rng", [](Rng& rng, Arguments x) { return poisson(rng, x[0]); }},
    {"binomial_count_rng", [](Rng& rng, Arguments x) { return binomial(rng, x[0], x[1]); }},
    {"hypergeometric_count_rng",
     [](Rng& rng, Arguments x) { return hypergeometric(rng, x[0], x[1], x[2]); }},
});

}  // namespace

std::span<const RandomFunction> random_functions() { return random_table; }

}  // namespace mixwell::runtime
