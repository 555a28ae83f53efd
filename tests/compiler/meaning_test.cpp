// Programs that tempt a compiler into a mistake, against answers worked out by hand.

#include <fmt/core.h>

#include <algorithm>
#include <complex>
#include <functional>
#include <numbers>
#include <numeric>

#include "compiler/evaluation.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::testing {
namespace {

using Point = std::vector<double>;
using Formula = std::function<double(const Point&)>;
using std::exp, std::log, std::sin;

constexpr int rows = 43;
double x(int n) { return sin(n); }
int group(int n) { return n * n % 7 % 4 + 1; }
double square(double value) { return value * value; }
double log_normal(double y, double mean, double scale) {
  return -0.5 * square((y - mean) / scale) - log(scale) - 0.5 * log(2 * std::numbers::pi);
}

double over_rows(const std::function<double(int)>& term) {
  double sum = 0;
  for (int n = 1; n <= rows; ++n) sum += term(n);
  return sum;
}

std::unique_ptr<StanModel> build(const std::string& blocks, const CompileOptions& options = {}) {
  constexpr const char* data = R"(transformed data {
    int N = 43; int none = 0; vector[N] x; array[N] int group;
    for (n in 1:N) { x[n] = sin(n); group[n] = n * n % 7 % 4 + 1; }
  })";
  return compile({.text = data + blocks}, {}, options);
}

std::string model_of(const std::string& body) {
  return "parameters { real a, b; vector[4] e; } model {" + body + "}";
}

const Point usual{0.4, -0.7, 0.3, -1.1, 0.8, 0.2};

void expect_blocks(const std::string& blocks, const Point& point, const Formula& formula) {
  Evaluation wanted{formula(point), {}};
  for (std::size_t k = 0; k < point.size(); ++k) {
    Point above = point;
    Point below = point;
    above[k] += 1e-5;
    below[k] -= 1e-5;
    wanted.gradient.push_back((formula(above) - formula(below)) / 2e-5);
  }
  for (const CompileOptions& options : {CompileOptions{}, {.interpret = true}, reference}) {
    EXPECT_TRUE(agree(evaluate(*build(blocks, options), point), wanted, 1e-6)) << blocks;
  }
}

// The formula takes a, b, and e counted from 1.
void expect_density(const std::string& body,
                    const std::function<double(double, double, const double*)>& formula) {
  expect_blocks(model_of(body), usual, [&](const Point& p) { return formula(p[0], p[1], &p[1]); });
}

double density_of(const std::string& body) {
  return build(model_of(body))->workspace()->log_density(usual);
}

#define FORMULA [&]([[maybe_unused]] double a, [[maybe_unused]] double b, [[maybe_unused]] auto* e)

TEST(Meaning, AnAssignmentReadsItsOwnVariableAsItWas) {
  expect_density(
      "vector[4] v = e; v[2:] = v[:3]; target += v[4] * v[2];", FORMULA { return e[3] * e[1]; });
  expect_density(
      "vector[4] v = e; v += reverse(v); v /= v[2]; target += v[4];",
      FORMULA { return (e[4] + e[1]) / (e[2] + e[3]); });
  expect_density(
      "vector[4] v = e; v[{1, 1, 2}] += v[{2, 3, 1}]; target += v[1] * v[2];",
      FORMULA { return (e[1] + e[3]) * (e[2] + e[1]); });
  expect_density(
      "matrix[2, 2] m = to_matrix(e, 2, 2); m = m' * m; m = m'; target += m[1, 2];",
      FORMULA { return e[1] * e[3] + e[2] * e[4]; });
}

double largest_row(const std::function<double(int)>& value) {
  double largest = value(1);
  for (int n = 2; n <= rows; ++n) largest = std::max(largest, value(n));
  return largest;
}

// Each comparison is between values that a second evaluation could round differently.
TEST(Meaning, ADecisionIsTakenOnce) {
  expect_density(
      "target += -square(sum(fmax(a + b * x, e[1] + b * x)));",
      FORMULA { return -square(over_rows([&](int n) { return a + b * x(n); })); });
  expect_density(
      "target += -square(sum(fmin(e[3] + b * x, a + b * x)));",
      FORMULA { return -square(over_rows([&](int n) { return a + b * x(n); })); });
  expect_density(
      "vector[N] f = b * x; real top = max(f); for (n in 1:N) target += sqrt(top - f[n]);",
      FORMULA {
        const double top = largest_row([&](int n) { return b * x(n); });
        return over_rows([&](int n) { return std::sqrt(top - b * x(n)); });
      });
  expect_density(
      "vector[N] f; real top = 0; for (n in 1:N) { f[n] = exp(a * x[n] + b); top = fmax(top, "
      "f[n]); } for (n in 1:N) target += (f[n] == top) * f[n];",
      FORMULA { return largest_row([&](int n) { return exp(a * x(n) + b); }); });
  expect_density(
      "vector[N] f; real top = -9; for (n in 1:N) { f[n] = b * x[n]; top = fmax(top, f[n]); } for "
      "(n in 1:N) target += a * (top - f[n] == 0);",
      FORMULA { return a; });
  expect_density(
      "for (n in 1:N) { real f = exp(b * x[n]); target += a * (f / fmax(f, 0.01) == 1); }",
      FORMULA { return a * rows; });
  expect_density(
      "for (n in 1:N) target += a * rank(exp(b * x), n);",
      FORMULA { return a * rows * (rows - 1) / 2; });
}

// Group 1 is a placebo arm.
TEST(Meaning, ZerosInTheDataLeaveTheGradientFinite) {
  const auto expect_response = [](const std::string& response,
                                  const std::function<double(double, double, double)>& formula) {
    expect_density(
        "for (n in 1:N) { real d = group[n] - 1; real h = exp(b); target += -square(x[n] - " +
            response + "); }",
        FORMULA {
          return over_rows([&](int n) { return -square(x(n) - formula(group(n) - 1, a, exp(b))); });
        });
  };
  const auto hill = [](double d, double a, double h) { return 1 / (1 + std::pow(d / a, h)); };
  expect_response("1 / (1 + (d / a) ^ h)", hill);
  expect_response("1 / (1 + (a / d) ^ -h)", hill);
  expect_response("inv_logit(h * (log(a) - log(d)))", hill);
  expect_response("1 / (1 + exp(h * log(d / a)))", hill);
  expect_response("exp(-a * h / d)", [](double d, double a, double h) { return exp(-a * h / d); });
  expect_response("cbrt(d * a)", [](double d, double a, double) { return std::cbrt(d * a); });
  expect_response("(1 - exp(-a * d)) ^ h",
                  [](double d, double a, double h) { return std::pow(1 - exp(-a * d), h); });
  expect_response("hypot(a * d, h * d)",
                  [](double d, double a, double h) { return d * std::hypot(a, h); });
  expect_density(
      "for (i in 1:4) for (n in 1:N) target += exp(-abs(e[i] - e[group[n]]) ^ a);", FORMULA {
        return over_rows([&](int n) {
          double sum = 0;
          for (int i = 1; i <= 4; ++i) sum += exp(-std::pow(std::abs(e[i] - e[group(n)]), a));
          return sum;
        });
      });
  expect_density(
      "for (i in 1:N) for (n in 1:N) target += abs(x[i] / b - x[n] / b) ^ (a / 4) / N;", FORMULA {
        return over_rows([&](int i) {
          return over_rows(
              [&](int n) { return std::pow(std::abs((x(i) - x(n)) / b), a / 4) / rows; });
        });
      });
  expect_density(
      "real t = 0; for (n in 1:N) { int is_open = group[n] > 1; t += poisson_lpmf(is_open * (n % "
      "3) | is_open * exp(x[n]) * a); } target += b * t;",
      FORMULA {
        return b * over_rows([&](int n) {
                 return group(n) == 1
                            ? 0
                            : n % 3 * (x(n) + log(a)) - exp(x(n)) * a - std::lgamma(n % 3 + 1);
               });
      });
}

TEST(Meaning, RepeatedIndicesAllCount) {
  expect_density(
      "vector[4] sums = e; for (n in 1:N) sums[group[n]] += exp(a * x[n]); "
      "target += dot_product(sums[group], x);",
      FORMULA {
        return over_rows([&](int row) {
          const auto term = [&](int n) { return group(n) == group(row) ? exp(a * x(n)) : 0; };
          return x(row) * (e[group(row)] + over_rows(term));
        });
      });
}

TEST(Meaning, ARecurrenceReadsTheRightSteps) {
  expect_density(
      "vector[N] f = x; for (n in 3:N) f[n] += a * f[n - 2] + b * sin(f[n - 1]); "
      "for (n in 2:N) f[n - 1] *= f[n]; target += sum(f);",
      FORMULA {
        Point f{0, x(1), x(2)};
        for (int n = 3; n <= rows; ++n) f.push_back(x(n) + a * f[n - 2] + b * sin(f[n - 1]));
        return over_rows([&](int n) { return f[n] * (n < rows ? f[n + 1] : 1); });
      });
}

TEST(Meaning, ParametersMayDecideHowLongALoopRuns) {
  expect_density(
      "real left = 9 * a; while (left > 1) left /= 2; target += left; "
      "for (k in 1:4) { if (e[k] < 0) continue; if (e[k] > 0.5) break; target += square(e[k]); }",
      FORMULA { return 9 * a / 4 + square(e[1]); });
}

TEST(Meaning, EveryLengthReducesCorrectly) {
  for (const int length : {0, 1, 3, 7, 9, 17, 33}) {
    expect_density(
        fmt::format("vector[{0}] v = a * head(x, {0}); target += sum(exp(v)) + prod(1 + v);",
                    length),
        FORMULA {
          return over_rows([&](int n) { return n <= length ? exp(a * x(n)) : 0; }) +
                 exp(over_rows([&](int n) { return n <= length ? log(1 + a * x(n)) : 0; }));
        });
  }
}

TEST(Meaning, RaggedRowsKeepTheirOwnLengths) {
  expect_density(
      "for (n in 1:N) { vector[group[n] - 1] v = x[n] * head(e, group[n] - 1); "
      "if (rows(v) > 0) target += log_sum_exp(v); }",
      FORMULA {
        return over_rows([&](int n) {
          double sum = 0;
          for (int k = 1; k < group(n); ++k) sum += exp(x(n) * e[k]);
          return sum > 0 ? log(sum) : 0;
        });
      });
}

TEST(Meaning, AnIndexThatCountsBackFromALoopsEndStaysInBounds) {
  expect_density(
      "for (t in 1:N) for (n in 1:N) for (j in 1:t) "
      "target += sin(x[n] * exp(a * x[t - j + 1] * x[j])) / 100;",
      FORMULA {
        double sum = 0;
        for (int t = 1; t <= rows; ++t) {
          for (int j = 1; j <= t; ++j)
            sum += over_rows([&](int n) { return sin(x(n) * exp(a * x(t - j + 1) * x(j))); });
        }
        return sum / 100;
      });
}

TEST(Meaning, ABranchThatIsNotTakenLeavesNoTrace) {
  expect_density(
      "for (n in 1:N) target += x[n] > a ? sqrt(x[n] - a) : b;",
      FORMULA { return over_rows([&](int n) { return x(n) > a ? std::sqrt(x(n) - a) : b; }); });
  expect_density(
      "for (n in 1:N) if (b > x[n] + 5) target += x[n] * sqrt(b); target += b;",
      FORMULA { return b; });
  expect_density(
      "real t = 0; for (n in 1:N) if (x[n] > 5 + a) t += sqrt(b); target += a * t + b;",
      FORMULA { return b; });
  expect_density(
      "for (k in 1:none) target += e[9] * (N %/% none); target += a;", FORMULA { return a; });
  expect_density("real unused = log(none * a); target += b;", FORMULA { return b; });
}

TEST(Meaning, TargetIsTheSumSoFar) {
  expect_density(
      "target += a * x; real so_far = target(); target += b; target += so_far * target();",
      FORMULA {
        const double first = a * over_rows(x);
        return first + b + first * (first + b);
      });
}

TEST(Meaning, RowsThatDifferSlightlyAreNotMerged) {
  expect_density(
      "for (n in 1:N) target += exp(a * 1e12 * ((1 + group[n] * 2.0 ^ -40) - 1));",
      FORMULA { return over_rows([&](int n) { return exp(a * 1e12 * group(n) * 0x1p-40); }); });
}

TEST(Meaning, ADesignWithoutFullRankCollapsesExactly) {
  expect_density(
      "square(x) ~ normal(a + b * x + e[1] * (2 * x - 1) + e[2] * none, exp(e[3]));", FORMULA {
        return over_rows([&](int n) {
          return log_normal(square(x(n)), a + b * x(n) + e[1] * (2 * x(n) - 1), exp(e[3]));
        });
      });
}

TEST(Meaning, AHugeMeanDoesNotSwampASmallSpread) {
  const auto model =
      build("parameters { real mu; } model { 2.0 ^ 33 + to_vector(group) ~ normal(mu, 1); }");
  EXPECT_TRUE(agree(evaluate(*model, {0x1p33 + 2}),
                    {over_rows([](int n) { return log_normal(group(n), 2, 1); }),
                     {over_rows([](int n) { return group(n) - 2; })}},
                    1e-5));
}

TEST(Meaning, DataOnATinyScaleKeepsItsSpread) {
  expect_density(
      "1e-190 * x ~ normal(1e-190 * a, 1e-190);",
      FORMULA { return over_rows([&](int n) { return log_normal(x(n), a, 1) + 190 * log(10); }); });
}

TEST(Meaning, WholeQuotientsAndPowersRoundToThemselves) {
  expect_density(
      "for (n in 1:N) { int k = group[n] + (a > 0); "
      "target += floor(49 * k / (b < 0 ? 49.0 : 1)) + (49 * k / 49.0 == k) + (floor(10.0 ^ k) - "
      "10.0 ^ k > -0.5); }",
      FORMULA { return over_rows([](int n) { return group(n) + 3; }); });
}

TEST(Meaning, ASumOfLogsSurvivesExtremeFactors) {
  expect_density(
      "for (k in 1:4) for (n in 1:N) target += log(10.0 ^ (305 * x[n]) * (2 + k + a * x[n])) / "
      "100;",
      FORMULA {
        return over_rows([&](int n) {
          double sum = 0;
          for (int k = 1; k <= 4; ++k) sum += 305 * x(n) * log(10) + log(2 + k + a * x(n));
          return sum / 100;
        });
      });
}

TEST(Meaning, TruncationAndTailsAreNormalised) {
  expect_density(
      "9.5 ~ exponential(exp(a)) T[9, 10]; target += exponential_lccdf(900 | exp(b));",
      FORMULA { return a - 0.5 * exp(a) - log(1 - exp(-exp(a))) - 900 * exp(b); });
  expect_density("2 ~ poisson(exp(a)) T[2, 3];", FORMULA { return -log(1 + exp(a) / 3); });
}

TEST(Meaning, TuplesAndComplexNumbersCarryGradients) {
  expect_density(
      "tuple(complex, real) t = (to_complex(a, b), e[1]); t = (t.1 * t.1 + t.2, get_imag(t.1)); "
      "target += abs(t.1) * t.2;",
      FORMULA { return std::abs(std::pow(std::complex(a, b), 2) + e[1]) * b; });
}

TEST(Meaning, BoundsMayDependOnEarlierParameters) {
  expect_blocks(
      "parameters { real low; real<lower=low> high; real<lower=low, upper=high> inside; } "
      "model { target += inside; }",
      {0.3, -0.2, 0.9}, [](const Point& p) {
        const double share = 1 / (1 + exp(-p[2]));
        return p[0] + exp(p[1]) * share + 2 * p[1] + log(share * (1 - share));
      });
}

TEST(Meaning, ArraysOfMatricesHaveStansOrders) {
  const std::string blocks =
      "parameters { array[2] matrix[2, 3] m; } model { target += m[2, 1, 2]; }";
  Point point(12);
  std::iota(point.begin(), point.end(), 0);
  expect_blocks(blocks, point, [](const Point& p) { return p[8]; });
  EXPECT_EQ(build(blocks)->column_names()[5], "m.2.1.2");
  EXPECT_EQ(draw_at(*build(blocks), point), (Point{0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11}));
}

TEST(Meaning, ArithmeticKeepsItsCorners) {
  const Point draw = draw_at(*build(R"(parameters { real a; } generated quantities {
    array[4] int whole = {-N %/% 5, -N % 5, N % -5, to_int(-3.9 * a)};
    real power = -a ^ 2;
    real larger = fmax(log(-a), 2);
    real logs = sum(log(a * x));
    real product = none * (a / none);
    real apart = normal_rng(0, 1) != normal_rng(0, 1);
  })"),
                             {1});
  EXPECT_EQ(Point(draw.begin(), draw.begin() + 7), (Point{1, -8, -3, 3, -3, -1, 2}));
  EXPECT_TRUE(std::isnan(draw[7]) && std::isnan(draw[8]));
  EXPECT_EQ(draw[9], 1);
}

TEST(Meaning, TermsThatCancelStillRefuseABadScale) {
  EXPECT_FALSE(std::isfinite(
      density_of("for (n in 1:N) target += normal_lpdf(x[n] | a, b) - normal_lpdf(x[n] | 0, b);")));
}

TEST(Meaning, ARejectionComesBeforeALaterFault) {
  EXPECT_EQ(density_of("int k = b > 0 ? 1 : N + 1; "
                       "for (n in 1:N) { if (b < x[n]) reject(\"no\"); target += a * x[k]; }"),
            -INFINITY);
  EXPECT_EQ(density_of("x ~ normal(0, b); target += x[b > 0];"), -INFINITY);
}

TEST(Meaning, ASparseDesignGivesTheDenseProduct) {
  // Two entries in most rows of 80 columns, one of them in the same column, and some empty rows.
  const auto model_with = [](const std::string& product) {
    return compile({.text = R"(
      transformed data {
        matrix[150, 80] X = rep_matrix(0, 150, 80);
        for (n in 1:140) { X[n, 1] = sin(n); X[n, 2 + n * n % 70] = 1; }
      }
      parameters { vector[80] b; }
      model { for (n in 1:150) target += sin(n + ()" +
                            product + ")); }"});
  };
  const auto sparse = model_with("(X * b)[n]");
  const std::vector<double> point = random_point(*sparse, 1);
  EXPECT_TRUE(agree(evaluate(*sparse, point), evaluate(*model_with("X[n] * b"), point)));
}

TEST(Meaning, ABadScaleRejectsEvenIfItsNanIsDiscarded) {
  for (const char* body :
       {"target += fmax(normal_lpdf(1 | 0, b), -5);", "real unused = normal_lpdf(x | a, b);",
        "target += normal_lpdf(1 | 0, b) > 0 ? a : b;",
        "for (n in 1:N) target += fmin(normal_lpdf(0 | a, b * x[n] ^ 2), 0);"}) {
    EXPECT_EQ(density_of(body), -INFINITY) << body;
  }
}

// The message of the mistake that a program has, at the point (0.5, 0.5, ...).
std::string complaint(const std::string& program, const std::string& json = "{}") {
  try {
    const auto model = compile({.text = program}, parse_json_data(json, "data.json"));
    const Point point(model->dimension(), 0.5);
    evaluate(*model, point);
    draw_at(*model, point);
    return model->workspace()->faults().explain(point);
  } catch (const InputError& error) {
    return error.what();
  }
}

void expect_says(const std::string& message, std::initializer_list<std::string> parts) {
  for (const std::string& part : parts)
    EXPECT_NE(message.find(part), std::string::npos) << message << "\nlacks: " << part;
}

TEST(Messages, BadDataNamesTheVariable) {
  const auto given = [](const std::string& json) {
    return complaint("data {\n array[2] int<upper=5> k;\n matrix[1, 2] X;\n}", json);
  };
  expect_says(given(R"({"X": [[1, 2]]})"), {"model.stan:2:", "no variable named k"});
  expect_says(given(R"({"k": [1, 2, 3]})"), {"k is declared of size 2", "data.json", "size 3"});
  expect_says(given(R"({"k": [1, 2], "X": []})"),
              {"model.stan:3:", "X is declared of size 1 by 2"});
  expect_says(given(R"({"k": [1, 2.5]})"), {"data.json", "k[2] is 2.5", "int"});
  expect_says(given(R"({"k": [-4e9, 1]})"), {"k[1] is -4000000000", "declare it real"});
  expect_says(given(R"({"k": [1, 6]})"), {"model.stan:2:", "k[2] is 6", "at most 5"});
}

TEST(Messages, AnIndexFarOutOfRangeIsReportedAndNeverRead) {
  for (const int index : {0, 4, 2000000000}) {
    expect_says(complaint("data { array[12] int g; } parameters { vector[3] e; } model {\n"
                          "for (n in 1:12) sin(n) ~ normal(e[g[n]], 1); }",
                          fmt::format(R"({{"g": [1,2,3,1,2,3,1,2,3,1,2,{}]}})", index)),
                {"model.stan:2:", fmt::format("index {} is out of range for e", index), "size 3"});
  }
}

TEST(Messages, FaultsGiveTheirPlaceInEveryBlock) {
  expect_says(complaint("data { int d; } transformed data {\n int q = 9 %/% d; }", R"({"d": 0})"),
              {"model.stan:2:", "9 is divided by zero"});
  expect_says(complaint("parameters { real a; } model {\n target += 2147483647 + (a > 0); }"),
              {"model.stan:2:", "2147483648 overflows"});
  expect_says(complaint("parameters { vector[2] v; } generated quantities {\n vector[3] w = v; }"),
              {"model.stan:2:", "w has size 3", "size 2"});
  expect_says(complaint("parameters { vector[2] v; } model {\n target += v * v; }"),
              {"model.stan:2:", "vector"});
}

TEST(Messages, AFailedPointNamesTheStatementAndTheValue) {
  const auto failing = [](const std::string& statement) {
    return complaint("parameters { real a; } model { a ~ std_normal();\n" + statement + "}");
  };
  expect_says(failing("1 ~ normal(0, -a);"), {"model.stan:2:", "the scale is -0.5"});
  expect_says(failing("7 ~ uniform(0, a);"), {"model.stan:2:", "uniform_lpdf(7 | 0, 0.5) is -inf"});
  expect_says(failing("target += log(-a);"), {"model.stan:2:", "adds nan"});
  expect_says(failing("reject(\"a is \", a);"), {"model.stan:2:", "a is 0.5"});
  expect_says(failing("target += cbrt(a - 0.5);"), {"gradient with respect to a is inf"});
}

}  // namespace
}  // namespace mixwell::testing
