#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "base/archive.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {

// How far each of a target's integers has ranged in some draws.
class IntegerRanges {
 public:
  void add(std::span<const Integer> integers, Values draw);
  void include(const IntegerRanges& other);

  [[nodiscard]] std::size_t draws() const { return draws_; }
  [[nodiscard]] std::vector<Integer> unchanged(std::span<const Integer> integers) const;
  // The coordinates of those that have no bound, and whose mass spreads to the end of their 32
  // bits.
  [[nodiscard]] std::vector<std::size_t> overflowing(std::span<const Integer> integers) const;

  void persist(base::Archive& archive) { archive(ranges_, draws_); }

 private:
  struct Range {
    double low = HUGE_VAL, high = -HUGE_VAL;
    // Draws in the outer half of the 32 bits, on a side that has no bound.
    double near_limit = 0;
  };

  std::vector<Range> ranges_;
  std::size_t draws_ = 0;
};

// Of the integers that never changed in a run, some that cannot be shown to hold the mass. One is
// shown to if, seen from a draw, every other value is impossible or unlikely, whatever changes with
// it: tied integers, or the reals that it governs.
std::vector<std::size_t> frozen_integers(const Target& target, Values draw,
                                         std::span<const Integer> unchanged);

}  // namespace mixwell::samplers
