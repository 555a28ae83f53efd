// Copies, sums and products of matrices.
// Kept over OpenBLAS: faster up to 100 rows, and sums keep one order whatever the threads.

#include "compiler/runtime/dense.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "compiler/runtime/blocked.hpp"
#include "numerics/lanes.hpp"

namespace mixwell::runtime {
namespace {

// c += scale * a * b, where the columns of a and c are contiguous. A tile of c stays in registers
// while the terms are summed.
struct TiledProduct {
  // A tile of `Height` vectors by `Columns`, at row i and column j. Where the rows run out, the
  // last vector is moved up to end with them, and its lanes that are already done are left alone.
  template <int Width, int Height, int Columns>
  MIXWELL_INLINE static void tile(const View& c, double scale, const View& a, const View& b,
                                  Index i, Index j) {
    const Index overlap = std::max<Index>(0, i + Height * Width - c.rows);
    const auto row = [&](Index r) { return i + r * Width - (r == Height - 1 ? overlap : 0); };
    numerics::Lanes<Width> sums[Columns][Height] = {};
    const double* left = a.data;
    const double* right = &b(0, j);
    for (Index k = a.columns; k > 0; --k, left += a.column_stride, right += b.row_stride) {
      numerics::Lanes<Width> column[Height];
#pragma GCC unroll 8
      for (int r = 0; r < Height; ++r) numerics::load(column[r], left + row(r));
#pragma GCC unroll 8
      for (int n = 0; n < Columns; ++n) {
#pragma GCC unroll 8
        for (int r = 0; r < Height; ++r) sums[n][r] += column[r] * right[n * b.column_stride];
      }
    }
    // The last vector is stored first, so that its stale lanes are then overwritten.
    double* out = &c(0, j);
    const Index stride = c.column_stride;
    numerics::Lanes<Width> lane;
    numerics::load(lane, numerics::kLaneNumbers);
    const auto is_new = lane >= static_cast<double>(overlap);
#pragma GCC unroll 8
    for (int n = 0; n < Columns; ++n, out += stride) {
      numerics::Lanes<Width> old[Height];
#pragma GCC unroll 8
      for (int r = 0; r < Height; ++r) numerics::load(old[r], out + row(r));
      const numerics::Lanes<Width>& last = old[Height - 1];
      numerics::store(out + row(Height - 1), is_new ? last + scale * sums[n][Height - 1] : last);
#pragma GCC unroll 8
      for (int r = 0; r < Height - 1; ++r)
        numerics::store(out + row(r), old[r] + scale * sums[n][r]);
    }
  }

  template <int Width, int Height, int Columns = numerics::kRegisters<Width> / 4>
  MIXWELL_INLINE static void strip(const View& c, double scale, const View& a, const View& b,
                                   Index i, Index j = 0) {
    for (; j + Columns <= c.columns; j += Columns)
      tile<Width, Height, Columns>(c, scale, a, b, i, j);
    if constexpr (Columns > 1) strip<Width, Height, Columns / 2>(c, scale, a, b, i, j);
  }

  template <int Width>
  MIXWELL_INLINE static void few_rows(const View& c, double scale, const View& a, const View& b) {
    if (c.rows == Width) return strip<Width, 1>(c, scale, a, b, 0);
    if constexpr (Width > 1) {
      if (c.rows > Width) return strip<Width, 2>(c, scale, a, b, 0);
      few_rows<Width / 2>(c, scale, a, b);
    }
  }

  template <int Width>
  MIXWELL_INLINE static void run(const View& c, double scale, const View& a, const View& b) {
    if (c.rows < Width) return few_rows<Width / 2>(c, scale, a, b);
    Index i = 0;
    for (; c.rows - i > 2 * Width; i += kTileVectors * Width)
      strip<Width, kTileVectors>(c, scale, a, b, i);
    if (c.rows - i > Width) return strip<Width, 2>(c, scale, a, b, i);
    if (c.rows > i) strip<Width, 1>(c, scale, a, b, i);
  }
};

// The same, where the rows of a and the columns of b are contiguous: each element is a dot product.
struct DottedProduct {
  template <int Width, int Rows>
  MIXWELL_INLINE static void add_terms(double (&totals)[Rows], const View& a, const double* b,
                                       Index k) {
    if (k + Width <= a.columns) {
      numerics::Lanes<Width> sums[Rows] = {}, left, right;
      for (; k + Width <= a.columns; k += Width) {
        numerics::load(right, b + k);
#pragma GCC unroll 8
        for (int r = 0; r < Rows; ++r) {
          numerics::load(left, a.data + r * a.row_stride + k);
          sums[r] += left * right;
        }
      }
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) totals[r] += numerics::sum_of_lanes<Width>(sums[r]);
    }
    if constexpr (Width > 1) add_terms<1>(totals, a, b, k);
  }

  template <int Width, int Rows = 8>
  MIXWELL_INLINE static void run(const View& c, double scale, const View& a, const View& b,
                                 Index i = 0) {
    for (; i + Rows <= c.rows; i += Rows) {
      for (Index j = 0; j < c.columns; ++j) {
        double totals[Rows] = {};
        add_terms<Width>(totals, a.some_rows(i, Rows), &b(0, j), 0);
#pragma GCC unroll 8
        for (int r = 0; r < Rows; ++r) c(i + r, j) += scale * totals[r];
      }
    }
    if constexpr (Rows > 1) run<Width, Rows / 2>(c, scale, a, b, i);
  }
};

bool is_one_run(const View& a) {
  return a.row_stride == 1 && (a.column_stride == a.rows || a.columns == 1);
}

struct ScaledSum {
  template <int Width>
  MIXWELL_INLINE static void column(double* to, double scale, const double* from, Index n) {
    numerics::Lanes<Width> sum, term;
    for (; n >= Width; n -= Width, to += Width, from += Width) {
      numerics::load(sum, to);
      numerics::load(term, from);
      numerics::store(to, sum + scale * term);
    }
    if constexpr (Width > 1) column<Width / 2>(to, scale, from, n);
  }

  template <int Width>
  MIXWELL_INLINE static void run(const View& target, double scale, const View& source) {
    if (is_one_run(target) && is_one_run(source)) {
      return column<Width>(target.data, scale, source.data, target.rows * target.columns);
    }
    for (Index j = 0; j < target.columns; ++j) {
      column<Width>(&target(0, j), scale, &source(0, j), target.rows);
    }
  }
};

// Visits a few columns together, so that a transposed view is read by whole cache lines.
template <class Visit>
void for_each_pair(const View& a, const View& b, Visit visit) {
  constexpr Index kTogether = 4;
  Index j = 0;
  for (; j + kTogether <= a.columns; j += kTogether) {
    for (Index i = 0; i < a.rows; ++i) {
#pragma GCC unroll 4
      for (Index k = 0; k < kTogether; ++k) visit(a(i, j + k), b(i, j + k));
    }
  }
  for (; j < a.columns; ++j) {
    for (Index i = 0; i < a.rows; ++i) visit(a(i, j), b(i, j));
  }
}

// Copies to contiguous columns, from contiguous columns or rows. Both sides are at least a vector
// long, and the last vector along each is moved back to end with it.
struct WideCopy {
  static constexpr Index kLeastSide = 8;

  // Interleaves two vectors.
  template <class Vector, int... Lane>
  MIXWELL_INLINE static void zip(const Vector& a, const Vector& b, Vector* both,
                                 std::integer_sequence<int, Lane...> /*lanes*/) {
    constexpr int width = sizeof...(Lane);
    both[0] = __builtin_shufflevector(a, b, (Lane / 2 + Lane % 2 * width)...);
    both[1] = __builtin_shufflevector(a, b, ((Lane + width) / 2 + Lane % 2 * width)...);
  }

  template <int Width>
  MIXWELL_INLINE static void turn_square(const View& source, const View& target, Index i, Index j) {
    numerics::Lanes<Width> lines[Width], zipped[Width];
#pragma GCC unroll 8
    for (int k = 0; k < Width; ++k)
      numerics::load(lines[k], source.data + (i + k) * source.row_stride + j);
#pragma GCC unroll 8
    for (int done = 1; done < Width; done *= 2) {
#pragma GCC unroll 8
      for (Index k = 0; k < Width / 2; ++k)
        zip(lines[k], lines[k + Width / 2], &zipped[2 * k],
            std::make_integer_sequence<int, Width>{});
#pragma GCC unroll 8
      for (int k = 0; k < Width; ++k) lines[k] = zipped[k];
    }
#pragma GCC unroll 8
    for (int k = 0; k < Width; ++k)
      numerics::store(target.data + i + (j + k) * target.column_stride, lines[k]);
  }

  template <int Width>
  MIXWELL_INLINE static void run(View source, View target) {
    const Index last_row = target.rows - Width, last_column = target.columns - Width;
    if (source.row_stride == 1) {
      numerics::Lanes<Width> lanes;
      for (Index j = 0; j < target.columns; ++j) {
        const double* from = &source(0, j);
        double* to = &target(0, j);
        for (Index i = 0; i < target.rows; i += Width) {
          numerics::load(lanes, from + std::min(i, last_row));
          numerics::store(to + std::min(i, last_row), lanes);
        }
      }
      return;
    }
    // A strip at a time, so that the processor can follow each row that it reads.
    for (Index top = 0; top < target.rows; top += kStrip) {
      for (Index j = 0; j < target.columns; j += Width) {
        for (Index i = top; i < std::min(top + kStrip, target.rows); i += Width)
          turn_square<Width>(source, target, std::min(i, last_row), std::min(j, last_column));
      }
    }
  }
};

// Out of line, so that small copies do not pay for its frame.
[[gnu::noinline]] void copy_wide(const View& source, const View& target) {
  if (source.row_stride < 0) return copy_wide(source.upside_down(), target.upside_down());
  if (source.column_stride < 0) return copy_wide(source.mirrored(), target.mirrored());
  if (target.row_stride == 1) return numerics::run_widest<WideCopy>(source, target);
  if (target.column_stride == 1)
    return numerics::run_widest<WideCopy>(source.transposed(), target.transposed());
  for_each_pair(source, target, [](double from, double& to) { to = from; });
}

}  // namespace

View Scratch::matrix(Index rows, Index columns) {
  constexpr std::size_t kLine = 64;
  const auto size = static_cast<std::size_t>(rows * columns) + kLine / sizeof(double);
  if (storage_.size() < size) storage_.resize(size);
  const std::size_t padding = -reinterpret_cast<std::uintptr_t>(storage_.data()) % kLine;
  const std::size_t skipped = padding / sizeof(double);
  return column_major(&storage_[skipped], rows, columns);
}

View Scratch::zeros(Index rows, Index columns) {
  const View result = matrix(rows, columns);
  std::fill_n(result.data, rows * columns, 0.0);
  return result;
}

View Scratch::copy_of(const View& source) {
  const View result = matrix(source.rows, source.columns);
  copy(source, result);
  return result;
}

void set_zero(const View& target) { std::fill_n(target.data, target.rows * target.columns, 0.0); }

void copy(const View& source, const View& target) {
  if (is_one_run(source) && is_one_run(target)) {
    std::copy_n(source.data, source.rows * source.columns, target.data);
  } else if (std::min(source.rows, source.columns) >= WideCopy::kLeastSide) {
    copy_wide(source, target);
  } else {
    for_each_pair(source, target, [](double from, double& to) { to = from; });
  }
}

void add_scaled(const View& target, double scale, const View& source) {
  if (target.row_stride == 1 && source.row_stride == 1) {
    numerics::run_widest<ScaledSum>(target, scale, source);
  } else {
    for_each_pair(source, target, [scale](double from, double& to) { to += scale * from; });
  }
}

void add_tiled_product(const View& target, double scale, const View& a, const View& b) {
  numerics::run_widest<TiledProduct>(target, scale, a, b);
}

void add_product(const View& target, double scale, const View& a, const View& b) {
  if (target.empty() || a.columns == 0) return;
  const bool is_row = target.rows == 1 && target.columns > 1 && std::abs(target.column_stride) == 1;
  if (is_row || std::abs(target.row_stride) != 1) {
    View flipped = target.transposed();
    if (is_row) flipped.column_stride = flipped.rows;
    return add_product(flipped, scale, b.transposed(), a.transposed());
  }
  if (target.row_stride < 0) return add_product(target.upside_down(), scale, a.upside_down(), b);
  if (a.column_stride < 0) return add_product(target, scale, a.mirrored(), b.upside_down());
  if (is_worth_blocking(target, a.columns)) {
    if (b.column_stride < 0) return add_product(target.mirrored(), scale, a, b.mirrored());
    return add_blocked_product(target, scale, a, b, Needed::All);
  }

  constexpr Index kFew = 4;
  const bool can_dot = a.column_stride == 1 && b.row_stride == 1 && a.columns > kFew;
  if (can_dot && (target.rows == 1 || (a.row_stride != 1 && target.columns <= kFew))) {
    // From the end, which is still in the cache if this undoes a product with the transpose.
    constexpr Index kBlock = 64;
    for (Index i = (target.rows - 1) / kBlock * kBlock; i >= 0; i -= kBlock) {
      const Index height = std::min(kBlock, target.rows - i);
      numerics::run_widest<DottedProduct>(target.some_rows(i, height), scale,
                                          a.some_rows(i, height), b);
    }
    return;
  }
  // Terms are taken in batches that fit the cache or, for one column, that the processor can
  // prefetch as separate streams.
  const Index batch = target.columns == 1 && target.rows > 256 ? 8 : 128;
  for (Index k = 0; k < a.columns; k += batch) {
    const Index terms = std::min(batch, a.columns - k);
    View left = a.some_columns(k, terms);
    if (left.row_stride != 1 && left.rows > 1) {
      thread_local Scratch packed;
      left = packed.copy_of(left);
    }
    add_tiled_product(target, scale, left, b.some_rows(k, terms));
  }
}

}  // namespace mixwell::runtime
