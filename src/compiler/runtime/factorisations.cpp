// Triangular solves and the Cholesky and LU factorisations. Each halves a large matrix, works on
// narrow panels of a small one, and leaves the bulk of its arithmetic to add_product.
// Kept over OpenBLAS: as fast or faster, and sums keep one order.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "compiler/runtime/blocked.hpp"
#include "compiler/runtime/dense.hpp"
#include "numerics/lanes.hpp"

namespace mixwell::runtime {
namespace {

constexpr Index kPanel = 8;
// A larger triangle is halved, since each panel reads much of it.
constexpr Index kLargestWhole = 8 * kStrip;
// The right-hand sides that a thread takes at a time, and can keep in its cache.
constexpr Index kPartElements = kLargestWhole * 2 * kStrip;

Index first_half(Index n) { return (n / 2 + kStrip / 2) / kStrip * kStrip; }

// Overwrites each row of x with inverse(t) times it, for a lower triangle t no wider than a panel.
// The columns of x are contiguous, so each lane takes a row.
struct PanelSolve {
  template <int Width>
  MIXWELL_INLINE static void rows_from(Index i, const View& t, const View& x,
                                       const double* reciprocals) {
    for (; i + Width <= x.rows; i += Width) {
      numerics::Lanes<Width> solved[kPanel];
      double* place = x.data + i;
#pragma GCC unroll 8
      for (Index j = 0; j < kPanel; ++j, place += x.column_stride) {
        if (j == t.rows) break;
        numerics::load(solved[j], place);
#pragma GCC unroll 8
        for (Index k = 0; k < j; ++k) solved[j] -= t(j, k) * solved[k];
        solved[j] *= reciprocals[j];
        numerics::store(place, solved[j]);
      }
    }
    if constexpr (Width > 1) rows_from<Width / 2>(i, t, x, reciprocals);
  }

  template <int Width>
  MIXWELL_INLINE static void run(View t, View x, Diagonal diagonal) {
    double reciprocals[kPanel];
    for (Index j = 0; j < t.rows; ++j)
      reciprocals[j] = diagonal == Diagonal::Unit ? 1 : 1 / t(j, j);
    rows_from<Width>(0, t, x, reciprocals);
  }
};

// Overwrites x with x * inverse(t'), for a lower triangle t and contiguous columns of x.
void solve_rows(const View& t, const View& x, Diagonal diagonal) {
  for (Index j = 0; j < t.rows; j += kPanel) {
    const Index width = std::min(kPanel, t.rows - j);
    const View panel = x.some_columns(j, width);
    if (j > 0) add_product(panel, -1, x.some_columns(0, j), t.block(j, 0, width, j).transposed());
    numerics::run_widest<PanelSolve>(t.block(j, j, width, width), panel, diagonal);
  }
}

// Overwrites one column x with inverse(t) * x, reading t along whichever way is contiguous.
void solve_column(const View& t, const View& x, Diagonal diagonal) {
  const bool by_columns = std::abs(t.row_stride) == 1;
  for (Index j = 0; j < t.rows; j += kPanel) {
    const Index width = std::min(kPanel, t.rows - j);
    const Index below = t.rows - j - width;
    const View part = x.some_rows(j, width);
    if (!by_columns) add_product(part, -1, t.block(j, 0, width, j), x.some_rows(0, j));
    numerics::run_widest<PanelSolve>(t.block(j, j, width, width), part.transposed(), diagonal);
    if (by_columns) {
      add_product(x.some_rows(j + width, below), -1, t.block(j + width, j, below, width), part);
    }
  }
}

// The same for several columns, which are turned into rows.
MIXWELL_INLINE void solve_columns(const View& t, const View& x, Diagonal diagonal) {
  thread_local Scratch scratch;
  const View rows = scratch.copy_of(x.transposed());
  solve_rows(t, rows, diagonal);
  copy(rows.transposed(), x);
}

MIXWELL_INLINE void clear_above_diagonal(const View& a) {
  share_columns(a, [a](Index first, Index count) {
    for (Index j = std::max<Index>(first, 1); j < first + count; ++j) std::fill_n(&a(0, j), j, 0.0);
  });
}

// The diagonal block of a panel is worked on in a local copy, by loops that unroll completely.
template <Index N>
struct Triangle {
  double at[N][N];

  MIXWELL_INLINE explicit Triangle(const View& a) {
    each([&](Index i, Index j) { at[i][j] = a.data[i + j * a.column_stride]; });
  }
  MIXWELL_INLINE void write_to(const View& a) {
    each([&](Index i, Index j) { a.data[i + j * a.column_stride] = at[i][j]; });
  }

  template <class Visit>
  MIXWELL_INLINE static void each(Visit visit) {
#pragma GCC unroll 8
    for (Index j = 0; j < N; ++j) {
#pragma GCC unroll 8
      for (Index i = j; i < N; ++i) visit(i, j);
    }
  }
};

// Square roots are left out of the chain of dependent operations.
template <Index N = kPanel>
void factor_block(const View& block) {
  if constexpr (N > 1) {
    if (block.rows < N) return factor_block<N - 1>(block);
  }
  Triangle<N> a(block);
#pragma GCC unroll 8
  for (Index j = 0; j < N; ++j) {
    const double pivot = a.at[j][j];
    // NaN spreads from here to the last element.
    const double reciprocal = pivot > 0 ? 1 / pivot : std::numeric_limits<double>::quiet_NaN();
#pragma GCC unroll 8
    for (Index k = j + 1; k < N; ++k) {
      const double factor = a.at[k][j] * reciprocal;
#pragma GCC unroll 8
      for (Index i = k; i < N; ++i) a.at[i][k] -= factor * a.at[i][j];
    }
    a.at[j][j] = std::sqrt(pivot);
    const double scale = a.at[j][j] * reciprocal;
#pragma GCC unroll 8
    for (Index i = j + 1; i < N; ++i) a.at[i][j] *= scale;
  }
  a.write_to(block);
}

template <Index N = kPanel>
void reverse_block(const View& factor, const View& adjoint) {
  if constexpr (N > 1) {
    if (factor.rows < N) return reverse_block<N - 1>(factor, adjoint);
  }
  const Triangle<N> l(factor);
  Triangle<N> g(adjoint);
#pragma GCC unroll 8
  for (Index j = N - 1; j >= 0; --j) {
    const double reciprocal = 1 / l.at[j][j];
#pragma GCC unroll 8
    for (Index i = N - 1; i > j; --i) {
      g.at[i][j] *= reciprocal;
      g.at[j][j] -= g.at[i][j] * l.at[i][j];
    }
    g.at[j][j] *= 0.5 * reciprocal;
#pragma GCC unroll 8
    for (Index k = 0; k < j; ++k) {
#pragma GCC unroll 8
      for (Index i = N - 1; i >= j; --i) {
        g.at[j][k] -= g.at[i][j] * l.at[i][k];
        g.at[i][k] -= g.at[i][j] * l.at[j][k];
      }
    }
  }
  g.write_to(adjoint);
}

void factor_panels(const View& a) {
  for (Index j = 0; j < a.rows; j += kPanel) {
    const Index width = std::min(kPanel, a.rows - j), height = a.rows - j;
    const View diagonal = a.block(j, j, width, width);
    if (j > 0) {
      add_product(a.block(j, j, height, width), -1, a.block(j, 0, height, j),
                  a.block(j, 0, width, j).transposed());
    }
    factor_block(diagonal);
    if (height > width) {
      numerics::run_widest<PanelSolve>(diagonal, a.block(j + width, j, height - width, width),
                                       Diagonal::Stored);
    }
  }
}

// The steps of factor_panels, backwards (Murray 2016, arXiv 1602.07527).
void reverse_panels(const View& factor, const View& adjoint) {
  const Index n = factor.rows;
  for (Index j = (n + kPanel - 1) / kPanel * kPanel - kPanel; j >= 0; j -= kPanel) {
    const Index width = std::min(kPanel, n - j), height = n - j, below = height - width;
    const View diagonal = factor.block(j, j, width, width);
    const View of_diagonal = adjoint.block(j, j, width, width);
    const View of_below = adjoint.block(j + width, j, below, width);
    if (below > 0) {
      solve_upper(diagonal.transposed(), of_below.transposed());
      add_product(of_diagonal, -1, of_below.transposed(), factor.block(j + width, j, below, width));
    }
    reverse_block(diagonal, of_diagonal);
    if (j == 0) break;
    clear_above_diagonal(of_diagonal);
    const View of_panel = adjoint.block(j, j, height, width);
    add_product(adjoint.block(j, 0, height, j), -1, of_panel, factor.block(j, 0, width, j));
    add_product(adjoint.block(j, 0, width, j), -1, of_panel.transposed(),
                factor.block(j, 0, height, j));
  }
}

struct Quarters {
  View first, below, above, last;

  explicit Quarters(const View& a) {
    const Index half = first_half(a.rows), rest = a.rows - half;
    first = a.block(0, 0, half, half);
    below = a.block(half, 0, rest, half);
    above = a.block(0, half, half, rest);
    last = a.block(half, half, rest, rest);
  }
};

// Out of line, so that small systems do not pay for its frame.
[[gnu::noinline]] void solve_large(const View& t, const View& x, Diagonal diagonal) {
  if (t.rows <= kLargestWhole) {
    const Index step = kPartElements / x.rows / kStrip * kStrip;
    return share_stretches(x.columns, step, [&](Index first, Index count) {
      solve_columns(t, x.some_columns(first, count), diagonal);
    });
  }
  const Quarters part(t);
  const View top = x.some_rows(0, part.first.rows), rest = x.some_rows(top.rows, part.last.rows);
  solve_lower(part.first, top, diagonal);
  add_product(rest, -1, part.below, top);
  solve_lower(part.last, rest, diagonal);
}

void factor_halves(const View& whole) {
  // These panels only read what lies to their left, and so stay fast for longer.
  if (whole.rows <= 2 * kLargestWhole) return factor_panels(whole);
  const Quarters a(whole);
  factor_halves(a.first);
  solve_lower(a.first, a.below.transposed());
  add_lower_product(a.last, -1, a.below, a.below.transposed());
  factor_halves(a.last);
}

// Those steps backwards. It leaves the sum of the lower triangle's adjoint and its transpose.
void reverse_halves(const View& factor, const View& adjoint) {
  if (factor.rows <= kLargestWhole) {
    reverse_panels(factor, adjoint);
    for (Index j = 0; j < factor.rows; ++j) {
      for (Index i = 0; i < j; ++i) adjoint(i, j) = adjoint(j, i);
      adjoint(j, j) *= 2;
    }
    return;
  }
  const Quarters l(factor), of(adjoint);
  reverse_halves(l.last, of.last);
  add_product(of.below, -1, of.last, l.below);
  solve_upper(l.first.transposed(), of.below.transposed());
  share_columns(of.above, [&](Index first, Index count) {
    copy(of.below.some_rows(first, count).transposed(), of.above.some_columns(first, count));
  });
  add_lower_product(of.first, -1, of.above, l.below);
  reverse_halves(l.first, of.first);
}

void swap_rows(const View& a, Index first, Index second) {
  if (first == second) return;
  for (Index j = 0; j < a.columns; ++j) std::swap(a(first, j), a(second, j));
}

// Makes the exchanges of `count` pivots from `first` on, in a few columns at a time.
void exchange_rows(const Lu& lu, Index first, Index count, const View& a) {
  share_columns(a, [&](Index j, Index width) {
    const View columns = a.some_columns(j, width);
    for (Index i = first; i < first + count; ++i)
      swap_rows(columns, i, static_cast<Index>(lu.pivots[i]));
  });
}

// Takes the `half` columns from j on, which are factored, out of the next `rest`.
MIXWELL_INLINE void eliminate(const View& a, Index j, Index half, Index rest) {
  const Index middle = j + half, below = a.rows - middle;
  const View upper = a.block(j, middle, half, rest);
  if (half > 1) solve_lower(a.block(j, j, half, half), upper, Diagonal::Unit);
  add_product(a.block(middle, middle, below, rest), -1, a.block(middle, j, below, half), upper);
}

// Factors `width` columns from j on, by halves (Toledo 1997). Rows are exchanged within `panel`,
// which holds those columns.
void factor_narrow(const Lu& lu, Index j, Index width, const View& panel) {
  const View& a = lu.factors;
  if (width == 1) {
    double* column = &a(0, j);
    const auto by_magnitude = [](double x, double y) { return std::abs(x) < std::abs(y); };
    const Index pivot = std::max_element(column + j, column + a.rows, by_magnitude) - column;
    lu.pivots[j] = static_cast<double>(pivot);
    swap_rows(panel, j, pivot);
    const double reciprocal = column[j] == 0 ? 0 : 1 / column[j];
    for (Index i = j + 1; i < a.rows; ++i) column[i] *= reciprocal;
    return;
  }
  const Index half = width / 2;
  factor_narrow(lu, j, half, panel);
  eliminate(a, j, half, width - half);
  factor_narrow(lu, j + half, width - half, panel);
}

// The same within those columns alone. Each half makes the other's exchanges all at once, since a
// long row has a cache line for every element.
void factor_columns(const Lu& lu, Index j, Index width) {
  const View& a = lu.factors;
  if (width <= 4 * kStrip) return factor_narrow(lu, j, width, a.some_columns(j, width));
  const Index half = first_half(width), middle = j + half, rest = width - half;
  factor_columns(lu, j, half);
  exchange_rows(lu, j, half, a.some_columns(middle, rest));
  eliminate(a, j, half, rest);
  factor_columns(lu, middle, rest);
  exchange_rows(lu, middle, rest, a.some_columns(j, half));
}

}  // namespace

void solve_lower(const View& t, const View& x, Diagonal diagonal) {
  if (x.empty()) return;
  if (x.columns == 1) return solve_column(t, x, diagonal);
  if (t.rows > kLargestWhole || x.rows * x.columns > kPartElements)
    return solve_large(t, x, diagonal);
  if (x.column_stride == 1) return solve_rows(t, x.transposed(), diagonal);
  solve_columns(t, x, diagonal);
}

void solve_upper(const View& t, const View& x, Diagonal diagonal) {
  if (!x.empty()) solve_lower(t.upside_down().mirrored(), x.upside_down(), diagonal);
}

void factor_cholesky(const View& a) {
  factor_halves(a);
  clear_above_diagonal(a);
}

void reverse_cholesky(const View& factor, const View& adjoint) {
  if (factor.rows <= kLargestWhole) {
    reverse_panels(factor, adjoint);
  } else {
    reverse_halves(factor, adjoint);
    for (Index j = 0; j < factor.rows; ++j) adjoint(j, j) /= 2;
  }
  clear_above_diagonal(adjoint);
}

void Lu::factor() const {
  if (!factors.empty()) factor_columns(*this, 0, factors.columns);
}

void Lu::solve(const View& x) const {
  exchange_rows(*this, 0, x.rows, x);
  solve_lower(factors, x, Diagonal::Unit);
  solve_upper(factors, x);
}

void Lu::solve_transposed(const View& x) const {
  solve_lower(factors.transposed(), x);
  solve_upper(factors.transposed(), x, Diagonal::Unit);
  share_columns(x, [&](Index j, Index width) {
    const View columns = x.some_columns(j, width);
    for (Index i = x.rows - 1; i >= 0; --i) swap_rows(columns, i, static_cast<Index>(pivots[i]));
  });
}

}  // namespace mixwell::runtime
