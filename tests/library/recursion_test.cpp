#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "library/harness.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::testing {
namespace {

constexpr const char* functions = R"(
functions {
  int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
  real halved(real x) { if (x < 1) return square(x); return x + halved(x / 2); }
  real total(vector v) {
    int n = size(v);
    return n == 1 ? v[1] : total(v[:n %/% 2]) + total(v[n %/% 2 + 1:]);
  }
  vector powers(real x, int n) { return n == 0 ? [1]' : append_row(1, x * powers(x, n - 1)); }
  real odd_steps(real x, int n) { return n == 0 ? x : 2 * even_steps(x, n - 1); }
  real even_steps(real x, int n) { return n == 0 ? x : 1 + odd_steps(x, n - 1); }
  tuple(matrix, array[] int) walk(matrix A, array[] int path) {
    if (size(path) == 3) return (A, path);
    return walk(A' * A[1, 2], append_array(path, {rows(A)}));
  }
  real counted(real x, int n) { return n == 0 ? 0 : x + counted(x, n - 1); }
  void add_lp(real x, int n) { if (n > 0) { target += n * x; add_lp(x, n - 1); } }
  void refuse(int n) { if (n == 0) reject("the bottom"); refuse(n - 1); }
  real endless(real x) { return endless(x + 1); }
  real sum_rng(int n) { return n == 0 ? 0 : normal_rng(0, 1) + sum_rng(n - 1); }
}
parameters { real x; }
)";

std::unique_ptr<StanModel> model_of(std::string_view blocks, Backend backend) {
  return compile_text(functions + std::string(blocks), backend);
}

class Recursion : public ::testing::TestWithParam<Backend> {
 protected:
  static void expect(std::string_view statement, double x, double value, double slope) {
    const auto model = model_of(fmt::format("model {{ {}; }}", statement), GetParam());
    const Evaluation found = evaluate(*model, std::vector{x});
    EXPECT_NEAR(found.value, value, 1e-12 * std::abs(value)) << statement;
    EXPECT_NEAR(found.gradient[0], slope, 1e-12 * std::abs(slope)) << statement;
  }
};

TEST_P(Recursion, GivesValuesAndGradients) {
  expect("vector[fibonacci(5)] v; target += size(v) + fibonacci(15) * x", 2, 1225, 610);
  expect("target += halved(x)", 5, 8.75 + 25.0 / 64, 1.75 + 10.0 / 64);
  expect("target += total(x * linspaced_vector(7, 1, 7))", 2, 56, 28);
  expect("target += sum(powers(x, 4))", 2, 31, 49);
  expect("target += odd_steps(x, 4)", 3, 18, 4);
  expect(
      "target += walk([[1, x, 3], [1, 1, 1]], {9}).1[1, 2] + sum(walk([[1, 1, 1], [1, 1, 1]], "
      "{9}).2)",
      2, 8 + 14, 12);
  expect("target += counted(x, 1000)", 2, 2000, 1000);
  expect("target += square(x); add_lp(x, 4); target += x", 3, 42, 17);
}

TEST_P(Recursion, ReportsFailures) {
  const std::vector point{1.0};
  const auto refusing = model_of("model { refuse(3); }", GetParam());
  EXPECT_FALSE(std::isfinite(evaluate(*refusing, point).value));
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "the bottom",
                      refusing->workspace()->faults().explain(point));
  try {
    evaluate(*model_of("model { target += endless(x); }", GetParam()), point);
    ADD_FAILURE();
  } catch (const std::runtime_error& error) {
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, "endless has called itself", error.what());
  }
}

TEST_P(Recursion, DrawsAsALoopWould) {
  const auto draws = [](const char* statements) {
    const auto model =
        model_of(fmt::format("generated quantities {{ real y = 0; {} }}", statements), GetParam());
    const auto workspace = model->workspace();
    Rng rng(1, 0);
    std::vector<double> draw(2);
    for (int k = 0; k < 2; ++k) workspace->write_draw(std::vector{0.0}, rng, draw);
    return draw[1];
  };
  EXPECT_NEAR(draws("for (k in 1:2) y += sum_rng(3);"),
              draws("for (k in 1:6) y += normal_rng(0, 1);"), 1e-14);
}

INSTANTIATE_TEST_SUITE_P(Backends, Recursion,
                         ::testing::Values(Backend::interpreter, Backend::machine_code));

}  // namespace
}  // namespace mixwell::testing
