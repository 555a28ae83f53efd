// The dense routines at every vector width, and at sizes on both sides of their tiles and panels.

#include "compiler/runtime/dense.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <deque>

#include "compiler/runtime/blocked.hpp"
#include "numerics/lanes.hpp"

namespace mixwell::runtime {
namespace {

class Dense : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (GetParam() > widest_) GTEST_SKIP() << "this processor has no such vectors";
    numerics::vector_width = GetParam();
  }
  void TearDown() override { numerics::vector_width = widest_; }

  View zeros(Index rows, Index columns) { return storage_.emplace_back().zeros(rows, columns); }
  View clone(const View& a) { return storage_.emplace_back().copy_of(a); }
  View arbitrary(Index rows, Index columns) {
    const View a = zeros(rows, columns);
    for (Index k = 0; k < rows * columns; ++k, ++count_) a.data[k] = std::sin(count_ * count_);
    return a;
  }
  View product(const View& a, const View& b) {
    const View c = zeros(a.rows, b.columns);
    for (Index i = 0; i < a.rows; ++i) {
      for (Index j = 0; j < b.columns; ++j) {
        for (Index k = 0; k < a.columns; ++k) c(i, j) += a(i, k) * b(k, j);
      }
    }
    return c;
  }
  View positive_definite(Index n) {
    const View a = arbitrary(n, n), s = product(a, a.transposed());
    for (Index i = 0; i < n; ++i) s(i, i) += 1;
    return s;
  }
  // Cheaper to make, for large sizes.
  View diagonally_dominant(Index n) {
    const View s = arbitrary(n, n);
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < j; ++i) s(i, j) = s(j, i);
      s(j, j) = static_cast<double>(n);
    }
    return s;
  }
  View laid_out(const View& a, bool by_rows) {
    return by_rows ? clone(a.transposed()).transposed() : clone(a);
  }

  // Whether a * b is c, by their products with one vector.
  ::testing::AssertionResult multiply_to(const View& a, const View& b, const View& c) {
    const View v = arbitrary(b.columns, 1);
    return agree(product(a, product(b, v)), product(c, v));
  }

  static ::testing::AssertionResult agree(const View& a, const View& b) {
    for (Index i = 0; i < a.rows; ++i) {
      for (Index j = 0; j < a.columns; ++j) {
        if (std::abs(a(i, j) - b(i, j)) < 1e-9) continue;
        return ::testing::AssertionFailure() << a.rows << " x " << a.columns << " at " << i << ", "
                                             << j << ": " << a(i, j) << " against " << b(i, j);
      }
    }
    return ::testing::AssertionSuccess();
  }

 private:
  int widest_ = numerics::vector_width;
  std::deque<Scratch> storage_;
  double count_ = 1;
};

constexpr Index sizes[] = {0, 1, 2, 3, 5, 8, 9, 13, 17, 24, 25, 35};

TEST_P(Dense, MultipliesInEveryLayout) {
  for (const Index m : sizes) {
    for (const auto& [terms, n] :
         {std::pair<Index, Index>{1, 3}, {7, 1}, {19, 4}, {130, 1}, {9, 15}}) {
      const View a = arbitrary(m, terms), b = arbitrary(terms, n), expected = product(a, b);
      for (int layout = 0; layout < 8; ++layout) {
        const View c = laid_out(expected, (layout & 1) != 0);
        add_product(c, -2, laid_out(a, (layout & 2) != 0), laid_out(b, (layout & 4) != 0));
        add_scaled(c, 2, expected);
        EXPECT_TRUE(agree(c, expected)) << "layout " << layout;
      }
    }
  }
}

TEST_P(Dense, FactorsAndSolves) {
  for (const Index n : sizes) {
    const View s = positive_definite(n), l = clone(s), a = arbitrary(n, n);
    factor_cholesky(l);
    EXPECT_TRUE(agree(product(l, l.transposed()), s));
    const Lu lu{clone(a), zeros(n, 1).data};
    lu.factor();
    for (const Index sides : {1, 2, 11}) {
      const View b = arbitrary(n, sides);
      const View x[] = {clone(b), clone(b), clone(b), clone(b)};
      solve_lower(l, x[0]);
      EXPECT_TRUE(agree(product(l, x[0]), b));
      solve_upper(l.transposed(), x[1]);
      EXPECT_TRUE(agree(product(l.transposed(), x[1]), b));
      lu.solve(x[2]);
      EXPECT_TRUE(agree(product(a, x[2]), b));
      lu.solve_transposed(x[3]);
      EXPECT_TRUE(agree(product(a.transposed(), x[3]), b));
    }
  }
}

// The sum of squares of the factor is the trace, whose gradient is the identity.
TEST_P(Dense, ReversesCholesky) {
  for (const Index n : sizes) {
    const View l = positive_definite(n), adjoint = zeros(n, n), identity = zeros(n, n);
    factor_cholesky(l);
    add_scaled(adjoint, 2, l);
    reverse_cholesky(l, adjoint);
    for (Index i = 0; i < n; ++i) identity(i, i) = 1;
    EXPECT_TRUE(agree(adjoint, identity));
  }
}

TEST_P(Dense, CopiesInEveryLayoutAndDirection) {
  for (const Index m : sizes) {
    const View a = arbitrary(m, 43 - m);
    for (int layout = 0; layout < 64; ++layout) {
      const auto turned = [&](const View& x, int bits) {
        const View laid = laid_out(x, (bits & 1) != 0);
        const View flipped = (bits & 2) != 0 && m > 0 ? laid.upside_down() : laid;
        return (bits & 4) != 0 ? flipped.mirrored() : flipped;
      };
      const View source = turned(a, layout), target = turned(zeros(m, a.columns), layout / 8);
      copy(source, target);
      EXPECT_TRUE(agree(target, source)) << "layout " << layout;
    }
  }
}

TEST_P(Dense, MultipliesLargeMatricesInEveryLayout) {
  constexpr Index shapes[][3] = {{49, 701, 51}, {263, 1, 257}, {61, 17, 1051}, {241, 90, 199}};
  for (const auto& [m, terms, n] : shapes) {
    const View a = arbitrary(m, terms), b = arbitrary(terms, n), start = arbitrary(m, n);
    ASSERT_TRUE(is_worth_blocking(start, terms));
    for (int layout = 0; layout < 8; ++layout) {
      const View c = laid_out(start, (layout & 1) != 0);
      add_product(c, -1, laid_out(a, (layout & 2) != 0), laid_out(b, (layout & 4) != 0));
      const View change = clone(start);
      add_scaled(change, -1, c);
      EXPECT_TRUE(multiply_to(a, b, change)) << "layout " << layout;
    }
  }
}

// The largest takes its columns in two blocks.
TEST_P(Dense, MultipliesALowerTriangle) {
  for (const auto& [n, terms] : {std::pair<Index, Index>{35, 9}, {259, 3}, {131, 270}, {529, 17}}) {
    const View a = arbitrary(n, terms), b = arbitrary(terms, n), c = zeros(n, n);
    add_product(c, 1, a, b);
    add_lower_product(c, -1, a, b);
    for (Index j = 0; j < n; ++j) set_zero(c.block(0, j, j, 1));
    EXPECT_TRUE(agree(c, zeros(n, n)));
  }
}

TEST_P(Dense, FactorsAndSolvesLargeSystems) {
  for (const Index n : {97, 193, 413}) {
    const View s = diagonally_dominant(n), l = clone(s), a = arbitrary(n, n);
    factor_cholesky(l);
    EXPECT_TRUE(multiply_to(l, l.transposed(), s));
    const Lu lu{clone(a), zeros(n, 1).data};
    lu.factor();
    for (const auto& [sides, by_rows] :
         {std::pair<Index, bool>{1, false}, {3, true}, {171, false}, {171, true}}) {
      const View b = arbitrary(n, sides);
      View x[4];
      for (View& each : x) each = laid_out(b, by_rows);
      solve_lower(l, x[0]);
      EXPECT_TRUE(multiply_to(l, x[0], b));
      solve_upper(l.transposed(), x[1]);
      EXPECT_TRUE(multiply_to(l.transposed(), x[1], b));
      lu.solve(x[2]);
      EXPECT_TRUE(multiply_to(a, x[2], b));
      lu.solve_transposed(x[3]);
      EXPECT_TRUE(multiply_to(a.transposed(), x[3], b));
    }
  }
}

TEST_P(Dense, FindsALargeMatrixIndefiniteWhereverItFails) {
  constexpr Index n = 389;
  const View s = diagonally_dominant(n);
  for (const Index place : {0, 191, 192, 388}) {
    const View l = clone(s);
    l(place, place) = -1;
    factor_cholesky(l);
    EXPECT_FALSE(l(n - 1, n - 1) > 0) << place;
  }
}

// If A = L L' has the adjoint G, that of L is the lower triangle of (G + G') L.
TEST_P(Dense, ReversesALargeCholeskyFactor) {
  for (const Index n : {193, 413}) {
    const View l = diagonally_dominant(n), of_l = arbitrary(n, n), g = clone(of_l);
    factor_cholesky(l);
    reverse_cholesky(l, g);
    add_product(of_l, -1, g, l);
    add_product(of_l, -1, g.transposed(), l);
    for (Index j = 0; j < n; ++j) set_zero(of_l.block(0, j, j, 1));
    EXPECT_TRUE(agree(of_l, zeros(n, n)));
  }
}

INSTANTIATE_TEST_SUITE_P(Widths, Dense, ::testing::Values(2, 4, 8));

}  // namespace
}  // namespace mixwell::runtime
