// Scalar functions and distributions against the mpmath values in reference/.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <sstream>

#include "base/text.hpp"
#include "library/harness.hpp"

namespace mixwell::testing {
namespace {

constexpr std::string_view variables = "abcdfghijk";

struct Row {
  std::vector<double> point;
  Evaluation expected;
};

struct Case {
  std::string expression;
  std::vector<Row> rows;

  [[nodiscard]] std::size_t arity() const { return rows.front().point.size(); }
  [[nodiscard]] std::string function() const { return expression.substr(0, expression.find('(')); }
};

Row parse_row(const std::string& line) {
  std::vector<double> numbers;
  std::istringstream words(line);
  for (std::string word; words >> word;) numbers.push_back(std::strtod(word.c_str(), nullptr));
  const auto value = numbers.begin() + std::ssize(numbers) / 2;
  return {{numbers.begin(), value}, {*value, {value + 1, numbers.end()}}};
}

std::vector<Case> read_table(std::string_view name) {
  std::istringstream lines(
      base::read_file(fmt::format("{}/tests/library/reference/{}.txt", MIXWELL_SOURCE_DIR, name)));
  std::vector<Case> cases;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('>')) {
      cases.push_back({line.substr(2)});
    } else if (!line.starts_with('#')) {
      cases.back().rows.push_back(parse_row(line));
    }
  }
  return cases;
}

bool is_close(double found, double expected, double tolerance) {
  return found == expected ||
         (std::isfinite(expected) && std::abs(found - expected) <= tolerance + 1e-300);
}

// A partial may be the small difference of terms as large as the value.
void expect_gradient(const Case& tested, const Row& row, std::span<const double> found) {
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double expected = row.expected.gradient[i];
    const double tolerance = 1e-8 * std::abs(expected) + 1e-12 * std::abs(row.expected.value) /
                                                             std::max(std::abs(row.point[i]), 1.0);
    EXPECT_TRUE(std::isnan(expected) || is_close(found[i], expected, tolerance))
        << fmt::format("{} at {}: d/d{} is {}, not {}", tested.expression, row.point, variables[i],
                       found[i], expected);
  }
}

// `pattern` once for each of the case's variables, given its name and its number.
std::string for_each_variable(const Case& tested, std::string_view pattern) {
  std::string text;
  for (std::size_t i = 0; i < tested.arity(); ++i) {
    text += fmt::format(fmt::runtime(pattern), variables[i], i + 1);
  }
  return text;
}

std::unique_ptr<StanModel> compile_case(const Case& tested) {
  return compile_text(fmt::format("parameters {{ {} }} model {{ target += {}; }}",
                                  for_each_variable(tested, "real {0};"), tested.expression));
}

void check_each_row(const Case& tested) {
  const auto model = compile_case(tested);
  for (const Row& row : tested.rows) {
    const Evaluation found = evaluate(*model, row.point);
    EXPECT_TRUE(is_close(found.value, row.expected.value, 1e-10 * std::abs(row.expected.value)))
        << fmt::format("{} at {} is {}, not {}", tested.expression, row.point, found.value,
                       row.expected.value);
    expect_gradient(tested, row, found.gradient);
  }
}

// Enough to fill vector lanes with rows that take different branches, and to leave a remainder.
constexpr std::size_t batch_size = 19;

// `body` adds the expression to the target for every row of `array[batch_size] vector[arity] x`.
void check_batch(Case tested, const std::string& body) {
  std::erase_if(tested.rows, [](const Row& row) { return !std::isfinite(row.expected.value); });
  if (tested.rows.empty()) return;
  const std::size_t arity = tested.arity();
  std::vector<double> point;
  double total = 0;
  double magnitude = 0;
  for (std::size_t n = 0; n < batch_size; ++n) {
    const Row& row = tested.rows[n % tested.rows.size()];
    point.insert(point.end(), row.point.begin(), row.point.end());
    total += row.expected.value;
    magnitude += std::abs(row.expected.value);
  }
  const auto model =
      compile_text(fmt::format("parameters {{ array[{}] vector[{}] x; }} model {{ {} }}",
                               batch_size, arity, body),
                   Backend::machine_code);
  const Evaluation found = evaluate(*model, point);
  EXPECT_TRUE(is_close(found.value, total, 1e-10 * magnitude))
      << fmt::format("{} sums to {}, not {}", tested.expression, found.value, total);
  for (std::size_t n = 0; n < tested.rows.size(); ++n) {
    expect_gradient(tested, tested.rows[n], std::span(found.gradient).subspan(n * arity, arity));
  }
}

void check_loop(const Case& tested) {
  check_batch(tested,
              fmt::format("for (n in 1:size(x)) {{ {} target += {}; }}",
                          for_each_variable(tested, "real {0} = x[n, {1}];"), tested.expression));
}

// A vectorised CDF is a product, so its log is what adds up.
Case on_log_scale(Case tested) {
  tested.expression = fmt::format("log({})", tested.expression);
  std::erase_if(tested.rows, [](const Row& row) {
    return row.expected.value < 1e-10 || row.expected.value > 0.999;
  });
  for (Row& row : tested.rows) {
    for (double& partial : row.expected.gradient) partial /= row.expected.value;
    row.expected.value = std::log(row.expected.value);
  }
  return tested;
}

void check_vectorised(const Case& plain) {
  const Case tested = plain.function().ends_with("_cdf") ? on_log_scale(plain) : plain;
  check_batch(tested, fmt::format("{} target += {};",
                                  for_each_variable(plain, "array[size(x)] real {0} = x[:, {1}];"),
                                  tested.expression));
}

void check_nan_is_never_absorbed(const Case& tested) {
  const auto model = compile_case(tested);
  for (std::size_t i = 0; i < tested.arity(); ++i) {
    std::vector<double> point = tested.rows.front().point;
    point[i] = std::numeric_limits<double>::quiet_NaN();
    EXPECT_FALSE(std::isfinite(evaluate(*model, point).value))
        << tested.expression << " ignores NaN in " << variables[i];
  }
}

void check_all(std::string_view table, void (*check)(const Case&)) {
  for (const Case& tested : read_table(table)) EXPECT_NO_THROW(check(tested)) << tested.expression;
}

// Machine code takes time to make, so this takes one case of each function.
void check_one_of_each(std::string_view table, void (*check)(const Case&)) {
  std::set<std::string> seen;
  for (const Case& tested : read_table(table)) {
    if (tested.arity() > 0 && seen.insert(tested.function()).second) {
      EXPECT_NO_THROW(check(tested)) << tested.expression;
    }
  }
}

TEST(Reference, Functions) { check_all("functions", check_each_row); }
TEST(Reference, Univariate) { check_all("univariate", check_each_row); }
TEST(Reference, Multivariate) { check_all("multivariate", check_each_row); }
TEST(Reference, Wiener) { check_all("wiener", check_each_row); }

TEST(Reference, FunctionsInCompiledLoops) { check_one_of_each("functions", check_loop); }
TEST(Reference, MultivariateInCompiledLoops) { check_one_of_each("multivariate", check_loop); }
TEST(Reference, UnivariateVectorised) { check_one_of_each("univariate", check_vectorised); }

TEST(Reference, DistributionsNeverAbsorbNaN) {
  check_one_of_each("univariate", check_nan_is_never_absorbed);
  check_one_of_each("multivariate", check_nan_is_never_absorbed);
  check_one_of_each("wiener", check_nan_is_never_absorbed);
}

}  // namespace
}  // namespace mixwell::testing
