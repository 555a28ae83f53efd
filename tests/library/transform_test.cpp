#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "compiler/runtime/dense.hpp"
#include "library/gradient_check.hpp"
#include "library/harness.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::testing {
namespace {

struct Constraint {
  const char* declaration;
  // For each parameter column, whether it is one of those that fix the rest.
  std::string_view is_free;
};

constexpr Constraint constraints[] = {
    {"real<lower=-1> p;", "1"},
    {"vector<upper=2>[2] p;", "11"},
    {"matrix<lower=-1, upper=3>[2, 2] p;", "1111"},
    {"real<lower=0> a; real<lower=-a, upper=2 * a> p;", "11"},
    {"real<lower=0> a; real<offset=a, multiplier=a> p;", "11"},
    {"vector<lower=[0, negative_infinity(), negative_infinity()]',"
     " upper=[positive_infinity(), 1, positive_infinity()]'>[3] p;",
     "111"},
    {"ordered[4] p;", "1111"},
    {"array[2] positive_ordered[2] p;", "1111"},
    {"simplex[5] p;", "11110"},
    {"array[2] simplex[3] p;", "111100"},
    {"column_stochastic_matrix[3, 2] p;", "110110"},
    {"row_stochastic_matrix[2, 3] p;", "111100"},
    {"cholesky_factor_cov[3, 2] p;", "111011"},
    {"cov_matrix[3] p;", "111011001"},
    {"cholesky_factor_corr[4] p;", "0111001100010000"},
    {"corr_matrix[4] p;", "0111001100010000"},
    {"corr_matrix[6] p;", "011111001111000111000011000001000000"},
};

std::vector<double> some_point(std::size_t size) {
  std::vector<double> point(size);
  for (std::size_t k = 0; k < size; ++k)
    point[k] = std::sin(1.0 + 2.0 * static_cast<double>(k * k));
  return point;
}

std::unique_ptr<StanModel> declare(const char* declaration) {
  return compile_text(fmt::format("parameters {{ {} }}", declaration));
}

std::vector<double> constrained(const StanModel& model, const std::vector<double>& point) {
  std::vector<double> parameters(model.parameter_columns());
  model.workspace()->declared_scale().to_declared(point, parameters);
  return parameters;
}

double numerical_log_jacobian(const StanModel& model, std::vector<double> point,
                              std::string_view is_free) {
  constexpr double step = 1e-5;
  std::vector<double> jacobian, pivots(point.size());
  for (double& coordinate : point) {
    coordinate += step;
    const auto above = constrained(model, point);
    coordinate -= 2 * step;
    const auto below = constrained(model, point);
    coordinate += step;
    for (std::size_t i = 0; i < is_free.size(); ++i) {
      if (is_free[i] == '1') jacobian.push_back((above[i] - below[i]) / (2 * step));
    }
  }
  const runtime::Index n = std::ssize(point);
  EXPECT_EQ(std::ssize(jacobian), n * n);
  const runtime::Lu lu{runtime::column_major(jacobian.data(), n, n), pivots.data()};
  lu.factor();
  double total = 0;
  for (runtime::Index i = 0; i < n; ++i) total += std::log(std::abs(lu.factors(i, i)));
  return total;
}

void expect_round_trip(const StanModel& model, const std::vector<double>& point) {
  std::vector<double> back(point.size());
  ASSERT_TRUE(
      model.workspace()->declared_scale().to_unconstrained(constrained(model, point), back));
  for (std::size_t k = 0; k < point.size(); ++k) EXPECT_NEAR(back[k], point[k], 1e-11);
}

TEST(Transforms, RoundTripAndHaveTheRightJacobian) {
  for (const Constraint& constraint : constraints) {
    SCOPED_TRACE(constraint.declaration);
    const auto model = declare(constraint.declaration);
    for (const auto& point :
         {some_point(model->dimension()), std::vector<double>(model->dimension())}) {
      expect_round_trip(*model, point);
      EXPECT_NEAR(evaluate(*model, point).value,
                  numerical_log_jacobian(*model, point, constraint.is_free), 1e-7);
      expect_gradient_matches_differences(*model, point, 1e-8);
    }
  }
}

TEST(Transforms, SumToZeroKeepsLengths) {
  for (const char* declaration : {"sum_to_zero_vector[5] p;", "sum_to_zero_matrix[3, 4] p;"}) {
    const auto model = declare(declaration);
    const auto point = some_point(model->dimension());
    expect_round_trip(*model, point);
    EXPECT_EQ(evaluate(*model, point).value, 0);
    double excess = 0;
    for (const double x : constrained(*model, point)) excess += x * x;
    for (const double y : point) excess -= y * y;
    EXPECT_NEAR(excess, 0, 1e-13);
  }
}

TEST(Transforms, AUnitVectorHasANormalLength) {
  const auto model = declare("unit_vector[2] p;");
  EXPECT_DOUBLE_EQ(evaluate(*model, std::vector{3.0, 4.0}).value, -12.5);
  expect_round_trip(*model, {0.6, -0.8});
}

TEST(Transforms, JacobiansStayFiniteFarOut) {
  EXPECT_DOUBLE_EQ(evaluate(*declare("real<lower=0, upper=1> p;"), std::vector{-800.0}).value,
                   -800);
  EXPECT_NEAR(evaluate(*declare("cholesky_factor_corr[2] p;"), std::vector{100.0}).value,
              2 * (std::log(2) - 100), 1e-12);
  EXPECT_NEAR(evaluate(*declare("simplex[2] p;"), std::vector{1000.0}).value,
              0.5 * std::log(2) - 1000 * std::sqrt(2), 1e-10);
}

// The functions that a program may call itself, on arrays as well.
TEST(Transforms, FunctionsUndoEachOther) {
  for (const char* round_trip : {
           "lower_bound_unconstrain(lower_bound_jacobian(y, -1), -1)",
           "upper_bound_unconstrain(upper_bound_jacobian(y, 2), 2)",
           "lower_upper_bound_unconstrain(lower_upper_bound_jacobian(y, -1, 2), -1, 2)",
           "offset_multiplier_unconstrain(offset_multiplier_jacobian(y, -1, 2), -1, 2)",
           "ordered_unconstrain(ordered_jacobian(y))",
           "positive_ordered_unconstrain(positive_ordered_jacobian(y))",
           "{3 * unit_vector_unconstrain(unit_vector_jacobian(y))[1]}",
           "simplex_unconstrain(simplex_jacobian(y))",
           "sum_to_zero_unconstrain(sum_to_zero_jacobian(y))",
           "{stochastic_column_unconstrain(stochastic_column_jacobian({to_matrix(y[1])}))[1, :, "
           "1]}",
           "{stochastic_row_unconstrain(stochastic_row_jacobian({to_matrix(y[1]')}))[1, 1]'}",
           "cov_matrix_unconstrain(cov_matrix_jacobian(y, 2))",
           "corr_matrix_unconstrain(corr_matrix_jacobian(y, 3))",
           "cholesky_factor_corr_unconstrain(cholesky_factor_corr_jacobian(y, 3))",
           "cholesky_factor_cov_unconstrain(cholesky_factor_cov_jacobian(y, 3, 1))",
       }) {
    const auto model =
        compile_text(fmt::format("parameters {{ array[1] vector[3] y; }} transformed parameters {{ "
                                 "array[1] vector[3] z = {}; }}"
                                 "model {{ if (distance(y[1], z[1]) > 1e-12) reject(z); }}",
                                 round_trip));
    EXPECT_TRUE(std::isfinite(evaluate(*model, std::vector{1.0, -2.0, 2.0}).value)) << round_trip;
  }
}

TEST(Transforms, ValuesThatBreakAConstraintAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"simplex[2] p = [0.5, 0.6]';", "p must be a simplex, but sums to 1.1"},
      {"simplex[2] p = [1.5, -0.5]';", "element 2 is -0.5"},
      {"ordered[2] p = [1, 1]';", "p must increase"},
      {"positive_ordered[2] p = [-1, 1]';", "p must be positive"},
      {"unit_vector[2] p = [1, 1]';", "p must be a unit vector"},
      {"sum_to_zero_vector[2] p = [1, 1]';", "p must sum to zero"},
      {"sum_to_zero_matrix[2, 2] p = [[1, -1], [1, -1]];", "column 1 of p"},
      {"row_stochastic_matrix[2, 2] p = [[1, 0], [1, 1]];", "row 2 of p"},
      {"column_stochastic_matrix[2, 2] p = [[1, 0], [1, 1]];", "column 1 of p"},
      {"cov_matrix[2] p = [[1, 2], [2, 1]];", "p is not positive definite"},
      {"corr_matrix[2] p = [[1, 0], [0, 2]];", "p must have a unit diagonal"},
      {"cholesky_factor_cov[2] p = [[1, 1], [0, 1]];", "p must be lower triangular"},
      {"cholesky_factor_corr[2] p = [[1, 0], [1, 1]];", "row 2 of p must be a unit vector"},
  };
  for (const auto& [declaration, message] : cases) {
    std::string error;
    try {
      compile_text(fmt::format("transformed data {{ {} }}", declaration));
    } catch (const std::runtime_error& thrown) {
      error = thrown.what();
    }
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, message, error);
  }
}

}  // namespace
}  // namespace mixwell::testing
