// Chains that read the data together.

#include <atomic>

#include "compiler/runtime/data_products.hpp"
#include "compiler/splitting.hpp"
#include "mixwell/sample.hpp"
#include "mixwell/target_parts.hpp"
#include "numerics/lanes.hpp"

namespace mixwell::testing {
namespace {

std::vector<std::vector<double>> some_points(const Target& model, std::size_t count) {
  std::vector<std::vector<double>> points;
  while (points.size() < count) points.push_back(random_point(model, points.size()));
  return points;
}

void expect_same_as_alone(const Target& model) {
  for (const auto& [chains, threads] : {std::pair(2, 1), {3, 5}, {7, 2}, {4, 40}}) {
    const auto points = some_points(model, chains);
    const std::vector<Evaluation> together = evaluate_together(threads, model, points);
    for (int k = 0; k < chains; ++k) EXPECT_TRUE(agree(together[k], evaluate(model, points[k]), 0));
  }
}

// How many products join their loops.
void expect_joined(const std::string& blocks, int products, std::size_t rows = 301) {
  SCOPED_TRACE(blocks);
  CompileOptions options = split_everywhere;
  options.print_after = {"split_loops"};
  const auto model = over_rows(blocks, rows, 53, 4, options);
  ::testing::internal::CaptureStderr();
  model->prepare_gradient();
  const std::string code = ::testing::internal::GetCapturedStderr();
  const std::size_t at = code.find(".products");
  EXPECT_EQ(at == std::string::npos ? 0 : code[at + 9] - '0', products) << code;
  const std::vector<double> point = random_point(*model, 1);
  EXPECT_TRUE(
      agree(evaluate(*model, point), evaluate(*over_rows(blocks, rows, 53, 4, reference), point)));
  expect_same_as_alone(*model);
}

TEST(SharedPasses, AWideProductJoinsTheLoopThatReadsIt) {
  expect_joined("model { y ~ bernoulli_logit(X * b); }", 1);
  expect_joined("model { y ~ bernoulli_logit(X * b + a[2]); b ~ normal(a[1], 2); }", 1, 1'027);
  expect_joined("model { to_vector(y) ~ student_t(4, X * b, exp(X * (b / 50))); }", 2);
  expect_joined("model { y ~ bernoulli_logit(b' * X'); }", 1);
}

TEST(SharedPasses, AProductThatOthersNeedFirstStandsAlone) {
  expect_joined("model { vector[N] m = X * b; y ~ bernoulli_logit(m - mean(m)); }", 0);
  expect_joined("model { vector[N] m = X * b; y ~ bernoulli_logit(m + m[1]); }", 0);
  // These rows are taken group by group.
  expect_joined("model { y ~ bernoulli_logit(X * b + a[mixed]); }", 0, 1'027);
  expect_joined("model { y ~ bernoulli_logit(reverse(X * b)); }", 0);
  expect_joined("model { vector[N] m = X * b; y ~ bernoulli_logit(m); target += m[mixed] .* m; }",
                0);
}

// Chains that are at different turns of an outer loop meet in the same way.
TEST(SharedPasses, ChainsMayBringDifferentMatricesToOneLoop) {
  const auto model = compile({.text = R"(
    transformed data {
      array[2] matrix[300, 50] X;
      for (t in 1:2) for (j in 1:50) for (i in 1:300) X[t, i, j] = sin(t * i * j);
    }
    parameters { vector[50] b; }
    model { target += -log1p_exp(X[1 + (b[1] > 0)] * b); })"},
                             {}, split_everywhere);
  expect_same_as_alone(*model);
}

// Compiling them computes X * w, while the other chains wait for the code.
TEST(SharedPasses, AChainCanCompileWhileOthersHoldEveryCore) {
  const auto model = over_rows(
      "generated quantities { vector[N] m = X * linspaced_vector(K, 1, 2) + a[1]; }", 600, 450, 1);
  const std::vector<double> point = random_point(*model, 1);
  std::vector<std::vector<double>> draws(2);
  base::run_cohort(draws.size(), 1, base::Patience::Brief,
                   [&](std::size_t k) { draws[k] = draw_at(*model, point); });
  EXPECT_EQ(draws[0], draws[1]);
}

TEST(SharedPasses, LargeProductsOfAnyShapeRoundAsTheyDoAlone) {
  const std::string blocks = "model { target += log_sum_exp(X * b / 10); }";
  for (const auto& [rows, columns] : {std::pair(4'501, 61), {131, 2'051}}) {
    const auto model = over_rows(blocks, rows, columns, 1);
    const std::vector<double> point = random_point(*model, 1);
    EXPECT_TRUE(agree(evaluate(*model, point), by_differences(*model, point, 9), 1e-6));
    expect_same_as_alone(*model);
  }
}

TEST(SharedPasses, ProductsAreRightAtEveryWidthAndCount) {
  constexpr runtime::Index rows = 37, columns = 27;
  Rng rng(1);
  std::vector<double> elements(rows * columns), factors(5 * rows);
  for (std::vector<double>* values : {&elements, &factors})
    std::ranges::generate(*values, [&] { return rng.normal(); });
  const runtime::View tall = runtime::column_major(elements.data(), rows, columns);
  const int widest = numerics::vector_width;
  for (int& width = numerics::vector_width = 2; width <= widest; width *= 2) {
    for (const runtime::View& matrix : {tall, tall.transposed()}) {
      std::vector<double> first_alone;
      for (int count = 1; count <= 5; ++count) {
        std::vector<double> sums(count * rows, 1.0);
        std::vector<runtime::VectorProduct> products;
        products.reserve(count);
        for (int n = 0; n < count; ++n) products.push_back({&factors[n * rows], &sums[n * rows]});
        runtime::add_products(matrix, products);
        for (const auto& [factor, sum] : products) {
          for (runtime::Index i = 0; i < matrix.rows; ++i) {
            double wanted = 1;
            for (runtime::Index j = 0; j < matrix.columns; ++j) wanted += matrix(i, j) * factor[j];
            EXPECT_NEAR(sum[i], wanted, 1e-12);
          }
        }
        sums.resize(rows);
        if (count == 1) first_alone = sums;
        EXPECT_EQ(sums, first_alone);
      }
    }
  }
  numerics::vector_width = widest;
}

TEST(SharedPasses, EachPointHasAStatusOfItsOwn) {
  const auto model = over_rows(R"(model {
      vector[N] m = X * b;
      for (n in 1:N) {
        if (a[1] * X[n, 1] > 100) reject("too large");
        if (a[2] * X[n, 1] > 100) fatal_error("far too large");
        y[n] ~ bernoulli_logit(m[n]);
      }
    })",
                               400, 50, 2, split_everywhere);
  auto points = some_points(*model, 4);
  points[0][50] = 50;
  points[2][51] = 50;
  std::vector<Evaluation> results(points.size());
  std::atomic<int> faults = 0;
  base::run_cohort(points.size(), 2, base::Patience::Endless, [&](std::size_t k) {
    try {
      results[k] = evaluate(*model, points[k]);
    } catch (const std::exception& error) {
      faults +=
          k == 2 && std::string_view(error.what()).find("far too") != std::string::npos ? 1 : 2;
    }
  });
  EXPECT_EQ(results[0].log_density, -INFINITY);
  EXPECT_EQ(faults, 1);
  for (const int k : {1, 3}) EXPECT_TRUE(agree(results[k], evaluate(*model, points[k]), 0));
}

TEST(SharedPasses, ChainsWithLargeArraysOfTheirOwnKeepApart) {
  const auto shares = [](const std::string& matrix, std::size_t effects) {
    const std::string blocks = "model { y ~ bernoulli_logit(" + matrix + " * b); }";
    return over_rows(blocks, 2'400, 450, effects)->compilation().shares_passes();
  };
  EXPECT_TRUE(shares("X", 1));
  EXPECT_FALSE(shares("tanh(X * a[1])", 1));
  EXPECT_FALSE(shares("X", 400'000));
}

TEST(SharedPasses, AChainsDrawsDoNotDependOnThreadsOrCompany) {
  const std::string blocks = "model { a ~ normal(0, 1); y ~ bernoulli_logit(X * b); }";
  EXPECT_FALSE(over_rows(blocks, 20'000, 20, 1)->compilation().shares_passes());
  const auto model = over_rows(blocks, 53'000, 20, 1);
  ASSERT_TRUE(model->compilation().shares_passes());
  const auto first_chain = [&](std::size_t chains, std::size_t threads) {
    SampleOptions options;
    options.chains = chains;
    options.threads = threads;
    options.seed = 4;
    options.warmup = 0;
    options.draws = 5;
    options.adaptation = {{.step_size = 0.005}};
    options.adapts = Adapts::nothing;
    options.init_radius = 0.01;
    std::vector<double> rows;
    options.on_row = [&](const DrawnRow& row) {
      if (row.chain == 0) rows.insert(rows.end(), row.values.begin(), row.values.end());
    };
    sample(*model, options);
    return rows;
  };
  const std::vector<double> alone = first_chain(1, 1);
  ASSERT_FALSE(alone.empty());
  EXPECT_EQ(first_chain(3, 2), alone);
  EXPECT_EQ(first_chain(2, 5), alone);
}

}  // namespace
}  // namespace mixwell::testing
