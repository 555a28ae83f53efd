#include "inference/samplers/integers/variables.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

namespace mixwell::samplers {
namespace {

constexpr double largest_integer = std::numeric_limits<std::int32_t>::max();

// Both must be reached. The evaluations are about a hundredth of a run's.
constexpr std::size_t fruitless_elements = 8;
constexpr std::size_t fruitless_evaluations = 2000;

}  // namespace

const Integer* integer_at(const Target& target, std::size_t coordinate) {
  const std::span<const Integer> all = target.discrete().integers();
  const auto found = std::ranges::lower_bound(all, coordinate, {}, &Integer::coordinate);
  return found != all.end() && found->coordinate == coordinate ? &*found : nullptr;
}

Integer within_limits(const Integer& integer) {
  Integer limited = integer;
  limited.lower = std::max(integer.lower, -largest_integer);
  limited.upper = std::min(integer.upper, largest_integer);
  return limited;
}

bool is_within_bounds(const Integer& integer, double value) {
  const Integer limited = within_limits(integer);
  return limited.lower <= value && value <= limited.upper;
}

std::vector<std::vector<Integer>> by_variable(std::span<const Integer> integers) {
  std::vector<std::vector<Integer>> variables;
  for (const Integer& integer : integers) {
    if (variables.empty() || variables.back()[0].variable != integer.variable) {
      variables.emplace_back();
    }
    variables.back().push_back(integer);
  }
  return variables;
}

void examine_elements(std::vector<Integer> elements, Rng& rng,
                      const std::function<Examined(const Integer&)>& examine) {
  std::size_t in_a_row = 0;
  std::size_t wasted = 0;
  while (!elements.empty() && (in_a_row < fruitless_elements || wasted < fruitless_evaluations)) {
    std::swap(elements[rng.below(elements.size())], elements.back());
    const auto [is_fruitful, evaluations] = examine(elements.back());
    elements.pop_back();
    in_a_row = is_fruitful ? 0 : in_a_row + 1;
    wasted = is_fruitful ? 0 : wasted + evaluations;
  }
}

}  // namespace mixwell::samplers
