#include "inference/exact/grid.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <limits>
#include <numeric>

#include "mixwell/rng.hpp"

namespace mixwell::exact {
namespace {

std::int64_t rank_of(double x) {
  const auto rank = std::bit_cast<std::int64_t>(std::abs(x));
  return x < 0 ? -rank : rank;
}

}  // namespace

double spacing(double x) {
  return std::nextafter(std::abs(x), std::numeric_limits<double>::infinity()) - std::abs(x);
}

double middle_double(double a, double b) {
  const std::int64_t rank = std::midpoint(rank_of(a), rank_of(b));
  return std::copysign(std::bit_cast<double>(std::abs(rank)), static_cast<double>(rank));
}

std::vector<double> within_octave(int octave, int count) {
  return spread({"", std::ldexp(1, octave), std::ldexp(2, octave)}, count);
}

std::vector<double> magnitudes(int fineness) {
  std::vector<double> result;
  for (int octave = -1000; octave <= 1000; octave += std::abs(octave + 2) > 64 ? 4 : 1) {
    const int sparse = std::abs(octave) < 64 ? (fineness + 31) / 32 : 1;
    std::ranges::copy(within_octave(octave, is_everyday(octave) ? fineness : sparse),
                      std::back_inserter(result));
  }
  return result;
}

std::vector<double> spread(const Variable& variable, int count) {
  Rng rng(0);
  std::vector<double> result;
  for (int i = 0; i < count && std::isfinite(variable.lower + variable.upper); ++i) {
    // Keeps the grid out of step with any periodic density.
    const double jitter = 0.25 + 0.5 * rng.uniform();
    result.push_back(std::lerp(variable.lower, variable.upper, (i + jitter) / count));
  }
  return result;
}

std::vector<double> around(double centre, int fineness, double nearest, double farthest) {
  std::vector<double> result{centre};
  double first = spacing(centre);
  while (2 * first * fineness < nearest) first *= 2;
  for (double step = first; step * fineness <= farthest; step *= 2) {
    const double origin = std::round(centre / step) * step;
    for (int i = step == first ? 1 : fineness; i <= 2 * fineness; ++i) {
      result.push_back(origin - i * step);
      result.push_back(origin + i * step);
    }
  }
  return result;
}

}  // namespace mixwell::exact
