// Large products. A batch of terms of each factor is packed into the order in which tiles read it
// (Goto and van de Geijn 2008, "Anatomy of high-performance matrix multiplication").

#include "compiler/runtime/blocked.hpp"

#include <vector>

#include "numerics/lanes.hpp"

namespace mixwell::runtime {
namespace {

constexpr Index kTileColumns = 8;
// With this many terms, a tile's share of b fills half of the first-level cache.
constexpr Index kMostTerms = 256;
// Reading and writing an element of the target takes about as long as this many terms.
constexpr Index kFewTerms = 16;
// The rows that a thread takes at a time. Its share of a stays in the second-level cache.
constexpr Index kPartRows = 2 * kStrip;
// The columns of b that are packed at once take at most 1 MB, and repay the packing of a.
constexpr Index kMostColumns = 64 * kTileColumns;
constexpr Index kLeastColumns = 32 * kTileColumns;
// A batch with fewer multiplications gains less from a thread than moving its numbers there costs.
constexpr Index kLeastShared = 1 << 22;

Index stretches_in(Index length, Index step) { return (length + step - 1) / step; }

// The stretch that cuts `length` into the fewest even pieces of at most `most`.
Index even_step(Index length, Index most) {
  return stretches_in(stretches_in(length, stretches_in(length, most)), kTileColumns) *
         kTileColumns;
}

// Unless it is inlined, GCC drops the call as one that has no effect.
MIXWELL_INLINE void prefetch(const View& tile) {
  constexpr Index kLine = 8;
  for (Index j = 0; j < tile.columns; ++j) {
    for (Index i = 0; i < tile.rows; i += kLine) __builtin_prefetch(&tile(i, j), 1);
    __builtin_prefetch(&tile(tile.rows - 1, j), 1);
  }
}

// A matrix cut into bands of rows, each of which is one run of memory. Every thread packs for
// itself, since writing what another core has read is slow.
class Bands {
 public:
  Bands() = default;
  Bands(Scratch& scratch, const View& source, Index height, bool by_columns)
      : whole_(scratch.matrix(source.rows, source.columns)),
        height_(height),
        by_columns_(by_columns) {
    for (Index i = 0; i < source.rows; i += height) copy(source.some_rows(i, at(i).rows), at(i));
  }

  [[nodiscard]] View at(Index i) const {
    const Index rows = std::min(height_, whole_.rows - i);
    double* first = whole_.data + i * whole_.columns;
    return by_columns_ ? column_major(first, rows, whole_.columns)
                       : column_major(first, whole_.columns, rows).transposed();
  }

 private:
  View whole_{};
  Index height_ = 0;
  bool by_columns_ = true;
};

// Row i of the target needs its columns up to i + `reach`.
void add_part(const View& target, double scale, const View& a, const Bands& b_transposed,
              Index reach) {
  thread_local Scratch scratch;
  const Index height = kTileVectors * numerics::vector_width;
  const Bands rows(scratch, a, height, true);
  for (Index j = 0; j < target.columns && j < target.rows + reach; j += kTileColumns) {
    const View right = b_transposed.at(j).transposed();
    for (Index i = 0; i < target.rows; i += height) {
      const View left = rows.at(i), tile = target.block(i, j, left.rows, right.columns);
      if (j >= i + left.rows + reach) continue;
      prefetch(tile);
      add_tiled_product(tile, scale, left, right);
    }
  }
}

void add_batch(const View& target, double scale, const View& a, const View& b, Needed needed) {
  const Index width = even_step(b.columns, std::clamp(a.rows, kLeastColumns, kMostColumns));
  const Index down = stretches_in(a.rows, kPartRows);
  const Index parts = down * stretches_in(b.columns, width);
  struct Packed {
    Index first = -1;
    Bands columns;
  };
  std::vector<Packed> of_seat(parts);
  const auto run = [&](std::size_t number, std::size_t seat) {
    // From the bottom up, so that the shortest rows of a triangle come last.
    const auto part = static_cast<Index>(number);
    const Index i = (down - 1 - part % down) * kPartRows, j = part / down * width;
    const View block =
        target.block(i, j, std::min(kPartRows, a.rows - i), std::min(width, b.columns - j));
    const Index reach = needed == Needed::Lower ? i - j : width;
    if (block.rows + reach <= 0) return;
    if (of_seat[seat].first != j) {
      thread_local Scratch scratch;
      // They lie as b does, so that packing them is a plain copy.
      const View columns = b.some_columns(j, block.columns).transposed();
      of_seat[seat] = {j, {scratch, columns, kTileColumns, b.row_stride != 1}};
    }
    add_part(block, scale, a.some_rows(i, block.rows), of_seat[seat].columns, reach);
  };
  if (a.rows * b.columns * (a.columns + kFewTerms) >= kLeastShared)
    return base::share_out(parts, run);
  for (Index part = 0; part < parts; ++part) run(part, 0);
}

// With few terms the time goes on the target, which is best taken in the order of its memory.
void add_few_terms(const View& target, double scale, const View& a, const View& b, Needed needed) {
  share_columns(target, [&](Index first, Index count) {
    for (Index j = first; j < first + count; j += kTileColumns) {
      const Index i = needed == Needed::Lower ? j : 0, height = target.rows - i;
      const Index width = std::min(kTileColumns, first + count - j);
      add_tiled_product(target.block(i, j, height, width), scale, a.some_rows(i, height),
                        b.some_columns(j, width));
    }
  });
}

}  // namespace

void add_blocked_product(const View& target, double scale, const View& a, const View& b,
                         Needed needed) {
  if (a.columns == 0) return;
  if (a.columns <= kFewTerms && a.row_stride == 1)
    return add_few_terms(target, scale, a, b, needed);
  const Index batch = even_step(a.columns, kMostTerms);
  for (Index k = 0; k < a.columns; k += batch) {
    const Index terms = std::min(batch, a.columns - k);
    add_batch(target, scale, a.some_columns(k, terms), b.some_rows(k, terms), needed);
  }
}

void add_lower_product(const View& target, double scale, const View& a, const View& b) {
  if (is_worth_blocking(target, a.columns))
    return add_blocked_product(target, scale, a, b, Needed::Lower);
  for (Index i = 0; i < target.rows; i += kStrip) {
    const Index height = std::min(kStrip, target.rows - i);
    add_product(target.block(i, 0, height, i + height), scale, a.some_rows(i, height),
                b.some_columns(0, i + height));
  }
}

}  // namespace mixwell::runtime
