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

// Where the outer half of the range holds more of the mass, about as much lies beyond it.
constexpr double half_of_range = 0x1p30;
constexpr double most_share_near_limit = 0.005;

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

void IntegerRanges::add(std::span<const Integer> integers, Values draw) {
  ranges_.resize(integers.size());
  ++draws_;
  for (std::size_t i = 0; i < integers.size(); ++i) {
    const double value = draw[integers[i].coordinate];
    Range& range = ranges_[i];
    range.low = std::min(range.low, value);
    range.high = std::max(range.high, value);
    const bool is_open = std::isinf(value > 0 ? integers[i].upper : integers[i].lower);
    range.near_limit += std::abs(value) > half_of_range && is_open ? 1 : 0;
  }
}

void IntegerRanges::include(const IntegerRanges& other) {
  ranges_.resize(std::max(ranges_.size(), other.ranges_.size()));
  draws_ += other.draws_;
  for (std::size_t i = 0; i < other.ranges_.size(); ++i) {
    const auto [low, high, near_limit] = other.ranges_[i];
    Range& range = ranges_[i];
    range = {std::min(range.low, low), std::max(range.high, high), range.near_limit + near_limit};
  }
}

std::vector<Integer> IntegerRanges::unchanged(std::span<const Integer> integers) const {
  std::vector<Integer> found;
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    if (ranges_[i].low == ranges_[i].high) found.push_back(integers[i]);
  }
  return found;
}

std::vector<std::size_t> IntegerRanges::overflowing(std::span<const Integer> integers) const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    const auto [low, high, near_limit] = ranges_[i];
    if (high - low > half_of_range &&
        near_limit > most_share_near_limit * static_cast<double>(draws_)) {
      found.push_back(integers[i].coordinate);
    }
  }
  return found;
}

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
