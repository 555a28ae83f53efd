#include "inference/samplers/integers/frozen.hpp"

#include <algorithm>

#include "inference/samplers/integers/find_governors.hpp"
#include "inference/samplers/integers/variables.hpp"

namespace mixwell::samplers {
namespace {

// In logs. A chain that could reach so likely a state would have come to it many times.
constexpr double least_log_ratio = -3;
// Enough to name.
constexpr std::size_t most_found = 4;

bool is_tied_down(TieSearch& search, Values draw, const Integer& integer) {
  const Neighbourhood found = search.around(draw, integer);
  const auto is_likely = [](const auto& other) { return other.log_ratio > least_log_ratio; };
  if (found.has_alternative) return std::ranges::any_of(found.neighbours, is_likely);
  return !found.is_exhausted || search.is_held_by_reals(draw, integer);
}

bool hides_mass(const Governor& governor, Values draw) {
  if (!governor.is_weighed) return true;
  const Governor::Knot& own = governor.knots[governor.knot_of(draw[governor.integer.coordinate])];
  return std::ranges::any_of(governor.knots, [&](const Governor::Knot& other) {
    return &other != &own && other.fit.log_mass - own.fit.log_mass > least_log_ratio;
  });
}

}  // namespace

std::vector<std::size_t> frozen_integers(const Target& target, Values draw,
                                         std::span<const Integer> unchanged) {
  std::vector<std::size_t> frozen;
  Rng rng(0);
  TieSearch search(target, rng);
  const std::vector<Integer> may_govern = possible_governors(target);
  const auto examine = [&](const Integer& integer) {
    if (integer.lower == integer.upper || frozen.size() == most_found) return Examined{false, 0};
    std::size_t evaluations = 0;
    const std::size_t before = search.evaluations();
    bool is_frozen = is_tied_down(search, draw, integer);
    if (!is_frozen &&
        std::ranges::binary_search(may_govern, integer.coordinate, {}, &Integer::coordinate)) {
      const auto governors = find_governors(target, draw, {&integer, 1}, search, rng, evaluations);
      is_frozen = !governors.empty() && hides_mass(governors[0], draw);
    }
    if (is_frozen) frozen.push_back(integer.coordinate);
    return Examined{is_frozen, evaluations + search.evaluations() - before};
  };
  for (const std::vector<Integer>& elements : by_variable(unchanged)) {
    examine_elements(elements, rng, examine);
  }
  std::ranges::sort(frozen);
  return frozen;
}

}  // namespace mixwell::samplers
