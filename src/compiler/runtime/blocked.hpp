#pragma once

// Work on matrices that outgrow the cache. Threads share it, in parts that follow from the sizes
// alone, so their number cannot change a bit.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/worker_group.hpp"
#include "compiler/runtime/dense.hpp"

namespace mixwell::runtime {

// A tile of a product stays in registers. It is this many vectors tall.
constexpr Index kTileVectors = 3;
// Whole tiles fill this many rows at any width of vector.
constexpr Index kStrip = kTileVectors * 8;

// As add_product, with no regard for the cache. The columns of the target and of a are contiguous.
void add_tiled_product(const View& target, double scale, const View& a, const View& b);

// Whether a product of so many terms repays the packing of its factors.
inline bool is_worth_blocking(const View& target, Index terms) {
  // Each packed element must serve several tiles, and smaller matrices are in the cache already.
  constexpr Index kLeastSide = 2 * kStrip;
  constexpr Index kLeastElements = 1 << 16;
  return std::min(target.rows, target.columns) >= kLeastSide &&
         target.rows * target.columns + (target.rows + target.columns) * terms >= kLeastElements;
}

// The elements of a target that are needed. Some others near the diagonal change too.
enum class Needed : std::uint8_t { All, Lower };

// As add_product, for a target that is worth it and has contiguous columns.
void add_blocked_product(const View& target, double scale, const View& a, const View& b,
                         Needed needed);

// target += scale * a * b, on and below the diagonal of a square, and for a few elements above it.
void add_lower_product(const View& target, double scale, const View& a, const View& b);

// Calls visit(first, count) for each stretch of `step` out of `length`.
template <class Visit>
void share_stretches(Index length, Index step, Visit visit) {
  base::share_out((length + step - 1) / step, [&](std::size_t part, std::size_t /*seat*/) {
    const Index first = static_cast<Index>(part) * step;
    visit(first, std::min(step, length - first));
  });
}

// The same for the columns of a matrix, in a pass that does little to each element.
template <class Visit>
void share_columns(const View& a, Visit visit) {
  // Waking a thread takes about as long as a pass over this many.
  constexpr Index kLeastElements = 1 << 16;
  constexpr Index kColumns = 32;
  if (a.rows * a.columns < kLeastElements) return visit(Index{0}, a.columns);
  share_stretches(a.columns, kColumns, visit);
}

}  // namespace mixwell::runtime
