#include "compiler/runtime/data_products.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <tuple>
#include <utility>
#include <vector>

#include "base/cohort.hpp"
#include "compiler/runtime/kernels.hpp"
#include "numerics/lanes.hpp"

namespace mixwell::runtime {
namespace {

using numerics::Lanes;
using Products = std::span<const VectorProduct>;

// The matrix is read as a band of this many runs of memory at a time, each a whole number of cache
// lines long. What is left over goes to add_product.
constexpr Index kBand = 8;
constexpr int kMostAtOnce = 4;

// How many runs fit in the registers beside the values of `count` products.
template <int Width>
constexpr int runs_at_once(int count) {
  const int registers = numerics::kRegisters<Width> / 2;
  return static_cast<int>(std::bit_floor<unsigned>(std::min<int>(kBand, registers / count)));
}

// The processor does not see the next runs coming.
MIXWELL_INLINE void fetch_to_second_cache(const double* address) {
  __builtin_prefetch(address, 0, 2);
}

// For a matrix whose columns are runs: adds multiples of the band from column `first`.
struct ScaledColumns {
  static constexpr bool kGoesBackward = false;

  template <int Width, int Count>
  MIXWELL_INLINE static void add(const View& runs, Index first, const VectorProduct* products) {
    constexpr int kRuns = runs_at_once<Width>(Count);
    const Index stride = runs.column_stride, length = runs.rows;
    double* sums[Count];
    for (int n = 0; n < Count; ++n) sums[n] = products[n].sum;
    for (Index j = first; j < first + kBand; j += kRuns) {
      double factors[kRuns][Count];
#pragma GCC unroll 16
      for (int k = 0; k < kRuns * Count; ++k)
        factors[k / Count][k % Count] = products[k % Count].factor[j + k / Count];
      const double* start = &runs(0, j);
      for (Index i = 0; i < length; i += Width) {
        Lanes<Width> totals[Count], terms;
#pragma GCC unroll 4
        for (int n = 0; n < Count; ++n) numerics::load(totals[n], sums[n] + i);
#pragma GCC unroll 8
        for (int k = 0; k < kRuns; ++k) {
          numerics::load(terms, start + k * stride + i);
          fetch_to_second_cache(start + (k + kRuns) * stride + i);
#pragma GCC unroll 4
          for (int n = 0; n < Count; ++n) totals[n] += terms * factors[k][n];
        }
#pragma GCC unroll 4
        for (int n = 0; n < Count; ++n) numerics::store(sums[n] + i, totals[n]);
      }
    }
  }
};

// The sums of neighbouring lanes: those of `a`, and then those of `b`.
template <class Vector, int... Lane>
MIXWELL_INLINE void add_neighbours(Vector& sums, const Vector& a, const Vector& b,
                                   std::integer_sequence<int, Lane...> /*lanes*/) {
  sums = __builtin_shufflevector(a, b, (2 * Lane)...) +
         __builtin_shufflevector(a, b, (2 * Lane + 1)...);
}

// Several at once take few more instructions than one, and each adds its lanes in the same order.
template <int Width, int Count>
MIXWELL_INLINE void add_sums_of_lanes(Lanes<Width> (&vectors)[Count], double* to) {
  constexpr int kSteps = std::countr_zero<unsigned>(Width);
#pragma GCC unroll 3
  for (int step = 0; step < kSteps; ++step) {
    const int left = std::max(Count >> step, 1);
#pragma GCC unroll 4
    for (int k = 0; k < left; k += 2) {
      add_neighbours(vectors[k / 2], vectors[k], vectors[std::min(k + 1, left - 1)],
                     std::make_integer_sequence<int, Width>());
    }
  }
  Lanes<Count> sums, old;
  std::memcpy(&sums, vectors, sizeof sums);
  numerics::load(old, to);
  numerics::store(to, old + sums);
}

// For a matrix whose rows are runs: a dot product with each of the band from row `first`.
struct DottedRows {
  // The end is still in the cache, if this undoes a product with the transpose.
  static constexpr bool kGoesBackward = true;

  template <int Width, int Count>
  MIXWELL_INLINE static void add(const View& runs, Index first, const VectorProduct* products) {
    constexpr int kRuns = runs_at_once<Width>(Count);
    const Index stride = runs.column_stride, length = runs.rows;
    for (Index j = first + kBand - kRuns; j >= first; j -= kRuns) {
      Lanes<Width> totals[Count][kRuns] = {};
      const double* start = &runs(0, j);
      for (Index i = 0; i < length; i += Width) {
        Lanes<Width> factors[Count], terms;
#pragma GCC unroll 4
        for (int n = 0; n < Count; ++n) numerics::load(factors[n], products[n].factor + i);
#pragma GCC unroll 8
        for (int k = 0; k < kRuns; ++k) {
          numerics::load(terms, start + k * stride + i);
          fetch_to_second_cache(start + (k - kRuns) * stride + i);
#pragma GCC unroll 4
          for (int n = 0; n < Count; ++n) totals[n][k] += terms * factors[n];
        }
      }
#pragma GCC unroll 4
      for (int n = 0; n < Count; ++n) add_sums_of_lanes<Width>(totals[n], products[n].sum + j);
    }
  }
};

template <class Form>
struct BandByBand {
  template <int Width, int Count = kMostAtOnce>
  MIXWELL_INLINE static void add_band(const View& runs, Index first, Products products) {
    for (; products.size() >= Count; products = products.subspan(Count))
      Form::template add<Width, Count>(runs, first, products.data());
    if constexpr (Count > 1) add_band<Width, Count - 1>(runs, first, products);
  }

  template <int Width>
  MIXWELL_INLINE static void run(const View& runs, Products products) {
    for (Index j = 0; j < runs.columns; j += kBand)
      add_band<Width>(runs, Form::kGoesBackward ? runs.columns - kBand - j : j, products);
  }
};

View as_column(const double* values, Index size) {
  return column_major(const_cast<double*>(values), size, 1);
}

// target += a * b
struct LargeProduct {
  View target, a, b;

  [[nodiscard]] bool has_vector() const {
    return b.columns == 1 && b.row_stride == 1 && target.row_stride == 1;
  }
  // Threads share the rows of a tall matrix, or else its columns.
  [[nodiscard]] bool is_cut_by_rows() const { return a.rows >= a.columns; }

  // They follow from the sizes alone.
  [[nodiscard]] Index parts() const {
    constexpr Index kPartTerms = 1 << 16;
    constexpr Index kLeastParts = 4;
    constexpr Index kMostParts = 256;
    // Shorter runs would waste what the processor fetches ahead.
    constexpr Index kLeastLength = 512;
    // add_product shares out a target that is this long both ways.
    constexpr Index kWide = 128;
    const Index wanted = a.rows * a.columns * b.columns / kPartTerms;
    if (wanted < kLeastParts || std::min(target.rows, target.columns) >= kWide) return 1;
    // Each part's sum is a copy of the target, and all of them are to be smaller than a.
    const Index most = is_cut_by_rows() ? a.rows / kLeastLength
                                        : a.columns / std::max(kLeastLength, 8 * b.columns);
    return static_cast<Index>(
        std::bit_floor<std::uint64_t>(std::clamp<Index>(std::min(wanted, most), 1, kMostParts)));
  }
};
using LargeProducts = std::span<LargeProduct* const>;

bool have_same_matrix(const LargeProduct& one, const LargeProduct& other) {
  const auto fields = [](const View& a) {
    return std::tuple(a.data, a.rows, a.columns, a.row_stride, a.column_stride);
  };
  return fields(one.a) == fields(other.a);
}

// They have the same matrix, and one shape.
void add_in_parts(LargeProducts all) {
  const LargeProduct& like = *all[0];
  const bool by_rows = like.is_cut_by_rows();
  const Index parts = like.parts(), length = std::max(like.a.rows, like.a.columns);
  const Index width = like.b.columns;
  thread_local Scratch scratch;
  const View sums = scratch.zeros(like.a.rows, by_rows ? 0 : std::ssize(all) * parts * width);
  const auto sum_of = [&](Index n, Index part) {
    return sums.some_columns((n * parts + part) * width, width);
  };
  const auto start = [&](Index part) {
    return part == parts ? length : part * (length / 32) / parts * 32;
  };
  const auto add_part = [&](LargeProducts some, std::size_t number, std::size_t /*seat*/) {
    const auto part = static_cast<Index>(number);
    const Index first = start(part), count = start(part + 1) - first;
    const View a = by_rows ? like.a.some_rows(first, count) : like.a.some_columns(first, count);
    std::vector<VectorProduct> vectors;
    for (LargeProduct* const& one : some) {
      const View b = by_rows ? one->b : one->b.some_rows(first, count);
      const View target =
          by_rows ? one->target.some_rows(first, count) : sum_of(&one - all.data(), part);
      like.has_vector() ? vectors.push_back({b.data, target.data}) : add_product(target, 1, a, b);
    }
    if (!vectors.empty()) add_products(a, vectors);
  };
  base::share_out_requests(all, parts, add_part);
  for (Index k = 0; !by_rows && k < std::ssize(all) * parts; ++k)
    add_scaled(all[k / parts]->target, 1, sum_of(k / parts, k % parts));
}

enum JoinedBlock : std::uint8_t { kJoinedRequest, kJoinedAdjoints, kJoinedBlocks };

}  // namespace

void add_products(const View& matrix, Products products) {
  const Index rows = matrix.rows / kBand * kBand, columns = matrix.columns / kBand * kBand;
  const View bands = matrix.block(0, 0, rows, columns);
  if (matrix.row_stride == 1) {
    numerics::run_widest<BandByBand<ScaledColumns>>(bands, products);
  } else {
    numerics::run_widest<BandByBand<DottedRows>>(bands.transposed(), products);
  }
  for (const auto& [factor, sum] : products) {
    add_product(as_column(sum, rows), 1, matrix.block(0, columns, rows, matrix.columns - columns),
                as_column(factor + columns, matrix.columns - columns));
    add_product(as_column(sum + rows, matrix.rows - rows), 1,
                matrix.some_rows(rows, matrix.rows - rows), as_column(factor, matrix.columns));
  }
}

void add_large_product(const View& target, const View& a, const View& b) {
  LargeProduct product{target, a, b};
  // The key tells a matrix from its transpose, so that chains which are out of step catch up.
  if (product.has_vector() && a.rows * a.columns >= kLargeMatrix)
    return base::meet(a.data + a.row_stride, product, have_same_matrix, add_in_parts);
  if (product.parts() == 1) return add_product(target, 1, a, b);
  LargeProduct* const alone = &product;
  add_in_parts({&alone, 1});
}

Status JoinedProduct::forward(Machine& machine, std::span<const Array> arguments) const {
  const View matrix = is_transposed_ ? values(arguments[0]).transposed() : values(arguments[0]);
  std::vector<Block>& blocks = machine.callee(this).blocks;
  blocks.resize(kJoinedBlocks);
  if (!blocks[kJoinedRequest].reserve(sizeof(Request) / sizeof(Word)) ||
      !blocks[kJoinedAdjoints].reserve(matrix.columns * parts_))
    throw std::bad_alloc();
  auto* adjoints = reinterpret_cast<double*>(blocks[kJoinedAdjoints].words);
  new (blocks[kJoinedRequest].words) Request{matrix,
                                             {arguments[1].values, arguments[2].values},
                                             column_major(adjoints, matrix.columns, parts_)};
  return Status::Done;
}

Status JoinedProduct::reverse(Machine& machine, std::span<const Array> arguments) const {
  const View by_part = request(machine).adjoints;
  for (Index part = 0; part < parts_; ++part)
    add_scaled(as_column(arguments[1].adjoint, by_part.rows), 1, by_part.some_columns(part, 1));
  return Status::Done;
}

JoinedProduct::Request JoinedProduct::request(Machine& machine) const {
  return *std::launder(
      reinterpret_cast<const Request*>(machine.callee(this).blocks[kJoinedRequest].words));
}

}  // namespace mixwell::runtime
