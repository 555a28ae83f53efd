// The dense kernels, at a size where threads share them.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>
#include <vector>

#include "base/worker_group.hpp"
#include "compiler/runtime/kernels.hpp"

namespace mixwell::runtime {
namespace {

constexpr Index n = 419;

using Numbers = std::vector<double>;
using Matrices = std::vector<Numbers>;

Numbers arbitrary(std::size_t size, std::uint64_t seed) {
  Numbers numbers(size);
  Rng rng(seed);
  for (double& x : numbers) x = 2 * rng.uniform() - 1;
  return numbers;
}

// One call, whose first input is symmetric and positive definite.
struct Call {
  Call(std::string_view name, std::vector<std::pair<Index, Index>> sizes)
      : kernel(*std::ranges::find(kernels(), name, &Kernel::name)), shapes(std::move(sizes)) {
    for (const auto& [rows, columns] : shapes)
      values.push_back(arbitrary(rows * columns, values.size()));
    adjoints = values;
    const View a = column_major(values[0].data(), n, n);
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < j; ++i) a(i, j) = a(j, i);
      a(j, j) = 50;
    }
  }

  void run(void (*direction)(const Array*)) {
    std::vector<Array> arrays;
    for (std::size_t k = 0; k < shapes.size(); ++k)
      arrays.push_back({values[k].data(), adjoints[k].data(), shapes[k].first, shapes[k].second});
    direction(arrays.data());
  }

  Kernel kernel;
  std::vector<std::pair<Index, Index>> shapes;
  Matrices values, adjoints;
};

std::vector<Call> calls() {
  constexpr Index m = 150;
  return {{"cholesky_kernel", {{n, n}, {n, n}, {1, 1}}},
          {"lower_solve_kernel", {{n, n}, {n, 1}, {n, 1}}},
          {"lower_solve_kernel", {{n, n}, {n, 3}, {n, 3}}},
          {"transposed_lower_solve_kernel", {{n, n}, {n, m}, {n, m}}},
          {"solve_kernel", {{n, n}, {n, m}, {n, m}, {n, n}, {n, 1}}},
          {"multiply_kernel", {{n, n}, {n, 1}, {n, 1}}},
          {"transposed_multiply_kernel", {{n, n}, {n, m}, {n, m}}},
          {"self_multiply_kernel", {{n, n}, {n, n}}}};
}

TEST(LargeKernels, GiveTheSameBitsOnAnyNumberOfThreads) {
  for (const Call& start : calls()) {
    const auto on = [&](std::size_t threads) {
      Call call = start;
      base::with_helpers(threads, [&] {
        call.run(call.kernel.forward);
        call.run(call.kernel.reverse);
      });
      return std::pair(call.values, call.adjoints);
    };
    const auto alone = on(1);
    EXPECT_TRUE(on(2) == alone) << start.kernel.name;
    EXPECT_TRUE(on(3) == alone) << start.kernel.name;
  }
}

double dot(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The first output, weighed by its adjoint, along one direction of all the inputs.
TEST(LargeKernels, AddTheSlopesThatDifferencesShow) {
  constexpr double step = 1e-5;
  for (const Call& start : calls()) {
    const std::size_t inputs = start.shapes.size() - start.kernel.outputs;
    Call call = start, ahead = start, behind = start;
    call.run(call.kernel.forward);
    call.run(call.kernel.reverse);
    double slope = 0;
    for (std::size_t k = 0; k < inputs; ++k) {
      const Numbers direction = arbitrary(start.values[k].size(), 10 + k);
      slope += dot(direction, call.adjoints[k]) - dot(direction, start.adjoints[k]);
      for (std::size_t i = 0; i < direction.size(); ++i) {
        ahead.values[k][i] += step * direction[i];
        behind.values[k][i] -= step * direction[i];
      }
    }
    const auto height = [&](Call& moved) {
      moved.run(moved.kernel.forward);
      return dot(moved.values[inputs], start.adjoints[inputs]);
    };
    EXPECT_NEAR((height(ahead) - height(behind)) / (2 * step), slope, 1e-5 * std::abs(slope))
        << start.kernel.name;
  }
}

TEST(LargeKernels, MeasureAsymmetryWhereverItIs) {
  const Call start("cholesky_kernel", {{n, n}, {n, n}, {1, 1}});
  const auto with = [&](Index i, Index j, double change) {
    Call call = start;
    call.values[0][i + j * n] += change;
    call.values[0][70 + 200 * n] += 0.25;
    base::with_helpers(2, [&] { call.run(call.kernel.forward); });
    return call.values[2][0];
  };
  for (const auto& [i, j] : {std::pair<Index, Index>{0, 1}, {0, n - 1}, {32, 31}, {n - 2, n - 1}}) {
    EXPECT_NEAR(with(i, j, -1), 1, 1e-12) << i << ", " << j;
    EXPECT_TRUE(std::isnan(with(i, j, std::nan("")))) << i << ", " << j;
  }
}

}  // namespace
}  // namespace mixwell::runtime
