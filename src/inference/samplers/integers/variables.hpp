#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {

// Null if the coordinate is real.
const Integer* integer_at(const Target& target, std::size_t coordinate);

// The bounds of an integer, within the 32 bits that programs allow.
Integer within_limits(const Integer& integer);

// Integers with up to this many values are drawn exactly, by trying them all.
inline constexpr double most_enumerated = 64;
inline bool has_few_values(const Integer& integer) {
  return integer.upper - integer.lower < most_enumerated;
}

bool is_within_bounds(const Integer& integer, double value);

// The elements of each array, and each scalar alone.
std::vector<std::vector<Integer>> by_variable(std::span<const Integer> integers);

// What came of looking at one integer.
struct Examined {
  bool is_fruitful;
  std::size_t evaluations;
};

// Examines the elements of one variable in random order. They are alike, so it leaves the rest of a
// large array once many in a row have been fruitless.
void examine_elements(std::vector<Integer> elements, Rng& rng,
                      const std::function<Examined(const Integer&)>& examine);

}  // namespace mixwell::samplers
