// The dense routines at every vector width, and at sizes on both sides of their tiles and panels.

#include "compiler/runtime/dense.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <deque>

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
        const auto laid_out = [&](const View& x, int bit) {
          return (layout & bit) != 0 ? clone(x.transposed()).transposed() : clone(x);
        };
        const View c = laid_out(expected, 1);
        add_product(c, -2, laid_out(a, 2), laid_out(b, 4));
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

INSTANTIATE_TEST_SUITE_P(Widths, Dense, ::testing::Values(2, 4, 8));

}  // namespace
}  // namespace mixwell::runtime
