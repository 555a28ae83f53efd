#pragma once

// Rows that add to the same element each leave a term, and a later launch adds up each element's
// terms. The order follows from the data alone, so no sum needs an atomic operation.

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "compiler/device/outline.hpp"

namespace mixwell::device {

// The work items that one chain has in a group.
constexpr std::int64_t group_items = 64;

// The position of a word on the device.
using Position = std::uint32_t;
constexpr Position nowhere = std::numeric_limits<Position>::max();

// What one work item does. It takes every `team`th entry of the order from `first` on.
struct Share {
  std::uint32_t first = 0, end = 0;
  Position target = 0;
  std::uint16_t team = 1;
  // Or else it overwrites the target.
  std::uint16_t adds = 0;
};

// One launch of add_segments.
struct Segments {
  std::vector<Share> shares;
  std::vector<Position> order;
};

// `targets` has the word to which each term is added, and the terms lie from `first` on. Very long
// sums take several launches, with partial sums from `spare` on, which is moved past them.
std::vector<Segments> plan_segments(std::span<const Position> targets, std::int64_t first,
                                    std::int64_t& spare);

// Appends the target of each term of a scatter, a row at a time within each step of its inner
// loops. `origin` is the word at which its buffer would begin.
void add_targets(const ir::Function& function, const ir::Usage& usage, const Outline& outline,
                 const Outline::Access& scatter, std::int64_t origin,
                 std::vector<Position>& targets);

}  // namespace mixwell::device
