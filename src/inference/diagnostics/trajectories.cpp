#include "inference/diagnostics/trajectories.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace mixwell::diagnostics {
namespace {

std::size_t count_at_least(const Draws& draws, std::string_view column, double threshold) {
  if (!draws.has(column)) return 0;
  return std::ranges::count_if(draws[column], [=](double value) { return value >= threshold; });
}

double e_bfmi(std::span<const double> energy) {
  const double mean =
      std::reduce(energy.begin(), energy.end()) / static_cast<double>(energy.size());
  double changes = 0;
  double spread = 0;
  for (std::size_t i = 0; i < energy.size(); ++i) {
    if (i > 0) changes += std::pow(energy[i] - energy[i - 1], 2);
    spread += std::pow(energy[i] - mean, 2);
  }
  return changes / spread;
}

}  // namespace

std::size_t count_divergences(const Draws& draws) {
  return count_at_least(draws, "divergent__", 1);
}

bool divergences_could_bias(std::size_t divergences, std::size_t draws) {
  return divergences > 2 + draws / 100'000;
}

std::size_t count_depth_limits(const Draws& draws, std::size_t max_depth) {
  return count_at_least(draws, "treedepth__", static_cast<double>(max_depth));
}

double lowest_e_bfmi(const Draws& draws) {
  double lowest = std::numeric_limits<double>::quiet_NaN();
  if (!draws.has("energy__")) return lowest;
  const std::vector<double> energy = draws["energy__"];
  for (std::size_t chain = 0, start = 0; chain < draws.chains.size();
       start += draws.rows(chain++)) {
    lowest = std::fmin(lowest, e_bfmi(std::span(energy).subspan(start, draws.rows(chain))));
  }
  return lowest;
}

}  // namespace mixwell::diagnostics
