#include "inference/samplers/trail.hpp"

#include <algorithm>

namespace mixwell::samplers {
namespace {

constexpr double normal_quartile_range = 1.349;

double quartile(std::vector<double>& values, std::size_t which) {
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(values.size() * which / 4);
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace

std::vector<Bulk> bulks_of(const Trails& trails) {
  std::vector<Bulk> bulks;
  std::vector<double> values;
  for (std::size_t i = 0; i < trails[0][0].position.size(); ++i) {
    std::vector<double> centres, ranges;
    for (const std::span<const State> trail : trails) {
      values.clear();
      for (const State& state : trail) values.push_back(state.position[i]);
      centres.push_back(quartile(values, 2));
      ranges.push_back(quartile(values, 3) - quartile(values, 1));
    }
    bulks.push_back({quartile(centres, 2), quartile(ranges, 2) / normal_quartile_range});
  }
  return bulks;
}

}  // namespace mixwell::samplers
