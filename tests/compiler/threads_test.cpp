// Loops that threads share.

#include <fmt/core.h>

#include "base/work_meter.hpp"
#include "compiler/splitting.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/optimize.hpp"
#include "mixwell/sample.hpp"
#include "mixwell/variational.hpp"

namespace mixwell::testing {
namespace {

const CompileOptions unsplit{.disabled_passes = {"split_loops"}};

struct Case {
  std::string blocks;
  std::size_t rows, columns, groups;
  // How many loops of the gradient are split.
  int splits;
  std::string functions{};
};

void expect_shared(const Case& c) {
  SCOPED_TRACE(c.blocks);
  const auto model = over_rows(c.blocks, c.rows, c.columns, c.groups,
                               {.print_after = {"split_loops"}}, c.functions);
  ::testing::internal::CaptureStderr();
  model->prepare_gradient();
  const std::vector<double> point = random_point(*model, 1);
  const Evaluation alone = evaluate(*model, point);
  const std::string code = ::testing::internal::GetCapturedStderr();
  int splits = 0;
  for (std::size_t at = 0; (at = code.find(".parts", at + 1)) != std::string::npos;) ++splits;
  EXPECT_EQ(splits, c.splits) << code;
  EXPECT_TRUE(agree(
      alone,
      evaluate(*over_rows(c.blocks, c.rows, c.columns, c.groups, unsplit, c.functions), point)));
  for (const std::size_t threads : {2, 3})
    EXPECT_TRUE(agree(evaluate_on(threads, *model, point), alone, 0));
}

TEST(SplitLoops, LargeLikelihoodsAreSharedAndSmallOnesAreNot) {
  const std::string regression = "model { y ~ bernoulli_logit(X * b); }";
  expect_shared({regression, 30'011, 3, 1, 1});
  expect_shared({regression, 3'000, 3, 1, 0});
  // A wide product counts as part of its loop's work, or with few rows splits itself.
  expect_shared({regression, 5'003, 60, 1, 1});
  expect_shared({regression, 203, 1'500, 1, 0});
}

TEST(SplitLoops, GradientsOfIndexedParametersAreAddedUp) {
  expect_shared({"model { y ~ bernoulli_logit(X * b + a[sorted]); }", 30'011, 2, 9'000, 1});
  expect_shared({"model { y ~ bernoulli_logit(X * b + a[mixed]); }", 30'011, 2, 3'000, 1});
  expect_shared({"model { y ~ bernoulli_logit(X * b + a[mixed]); }", 30'011, 2, 40, 1});
}

TEST(SplitLoops, ALoopAndItsReverseShareTheirTapes) {
  expect_shared({R"(model {
      vector[N] m;
      for (n in 1:N) m[n] = tanh(sin(X[n] * b) * erf(a[mixed[n]] + X[n, 1]));
      target += log_sum_exp(m) + m[N] * m[1];
    })",
                 14'011, 2, 40, 2});
}

const std::string subjects = R"(
  vector decay(real t, vector y, real rate) { return -rate * y; }
  vector subject(vector b, vector a, data array[] real x, data array[] int unused) {
    return ode_rk45(decay, rep_vector(x[1], 2), 0, {1.0}, exp(b[1] + a[1]))[1];
  }
  real some(array[] int y, int first, int last, vector b, vector a) {
    real total = 0;
    for (j in first:last)
      total += ode_rk45(decay, [1]', 0, {1.0}, exp(b[1] + a[j]))[1, 1] * y[j - first + 1];
    return total;
  })";

TEST(SplitLoops, AFewCostlyJobsAreShared) {
  expect_shared({"model { target += reduce_sum(some, y, 1, b, a); }", 20, 1, 20, 1, subjects});
  expect_shared({R"(model {
      array[J] vector[1] own;
      for (j in 1:J) own[j, 1] = a[j];
      target += dot_self(map_rect(subject, b, own, to_array_2d(X), rep_array(0, J, 1)));
    })",
                 20, 1, 20, 3, subjects});
}

TEST(SplitLoops, MeteredWorkDoesNotDependOnThreads) {
  const auto model = over_rows("model { target += reduce_sum(some, y, 1, b, a); }", 60, 1, 60,
                               split_everywhere, subjects);
  const std::vector<double> point = random_point(*model, 1);
  const auto meter_on = [&](std::size_t threads, std::int64_t allowance) {
    std::pair<double, std::int64_t> result;
    base::parallel_for(1, threads, [&](std::size_t) {
      const base::WorkMeter meter(allowance);
      result.first = model->workspace()->log_density(point);
      result.second = meter.spent();
    });
    return result;
  };
  const auto [value, work] = meter_on(1, base::WorkMeter::unlimited);
  ASSERT_TRUE(std::isfinite(value));
  EXPECT_EQ(meter_on(1, work).first, value);
  EXPECT_EQ(meter_on(1, work / 100).first, -HUGE_VAL);
  for (const std::int64_t allowance : {work, work / 6, work / 7, work / 8, work / 100})
    EXPECT_EQ(meter_on(3, allowance), meter_on(1, allowance));
}

TEST(ManyRows, SquaresAreCollapsedABlockAtATime) {
  const std::string blocks = "model { y ~ normal(a[sorted] + X * b, 2); }";
  const auto model = over_rows(blocks, 20'011, 3, 2);
  const std::vector<double> point = random_point(*model, 1);
  EXPECT_LT(model->gradient_operations(), 2'000);
  EXPECT_TRUE(
      agree(evaluate(*model, point),
            evaluate(*over_rows(blocks, 20'011, 3, 2, {.disabled_passes = {"collapse_squares"}}),
                     point)));
}

TEST(SplitLoops, TheFirstRowToFailDecides) {
  const auto model = over_rows(R"(model {
      for (n in 1:N) {
        real m = tanh(X[n] * b);
        if (n > a[1] + m && n < a[1] + 4) reject("row ", n);
        if (n > a[2] + m) fatal_error("row ", n);
        target += m;
      }
    })",
                               60'000, 1, 2);
  for (const std::size_t threads : {1, 2, 3}) {
    base::parallel_for(1, threads, [&](std::size_t) {
      const auto workspace = model->workspace();
      std::vector<double> gradient(3);
      const auto at = [&](double rejects, double fails) {
        return workspace->log_density_gradient(std::vector{0.0, rejects, fails}, gradient);
      };
      EXPECT_EQ(at(29'000, 29'500), -HUGE_VAL);
      EXPECT_THROW(at(29'500, 29'000), InputError);
      EXPECT_EQ(at(1e6, 1e6), 0);
    });
  }
}

TEST(SplitLoops, LoopsThatPrintKeepTheirOrder) {
  const std::string functions = R"(
    vector decay(real t, vector y, real rate, int j) { if (t == 0) print(j); return -rate * y; })";
  static std::vector<int> printed;
  redirect_print([](std::string_view line) { printed.push_back(std::stoi(std::string(line))); });
  for (const char* body : {"print(j); target += tanh(a[j]);",
                           "target += ode_rk45(decay, [1]', 0, {1.0}, exp(a[j]), j)[1, 1];"}) {
    const auto model = over_rows(fmt::format("model {{ for (j in 1:J) {{ {} }} }}", body), 1, 1, 40,
                                 split_everywhere, functions);
    printed.clear();
    base::parallel_for(
        1, 3, [&](std::size_t) { model->workspace()->log_density(random_point(*model, 1)); });
    EXPECT_TRUE(std::ranges::is_sorted(printed));
    EXPECT_EQ(std::set(printed.begin(), printed.end()).size(), 40);
  }
  redirect_print(nullptr);
}

TEST(SplitLoops, AnEndlessPartCanBeStopped) {
  const auto model = over_rows(R"(model {
      for (j in 1:J) { real x = a[j]; while (x < 2) x = sin(x); target += x; }
    })",
                               1, 1, 8, split_everywhere);
  const std::vector<double> point = random_point(*model, 1);
  const auto work = [&] {
    base::parallel_for(1, 3, [&](std::size_t) { model->workspace()->log_density(point); });
  };
  int looks = 0;
  EXPECT_THROW(watch(work, [&] { return ++looks < 4; }), Stopped);
}

TEST(SplitLoops, DrawsDoNotDependOnThreads) {
  const auto model = over_rows(
      "model { a ~ std_normal(); b ~ std_normal(); y ~ bernoulli_logit(X * b + a[mixed]); }",
      30'011, 2, 10);
  const auto draws_on = [&](std::size_t threads) {
    SampleOptions options;
    options.chains = 2;
    options.threads = threads;
    options.seed = 1;
    options.warmup = 30;
    options.draws = 20;
    return sample(*model, options).draws.chains;
  };
  const auto alone = draws_on(1);
  EXPECT_EQ(draws_on(2), alone);
  EXPECT_EQ(draws_on(5), alone);
}

TEST(SplitLoops, EstimatesDoNotDependOnThreads) {
  const auto model = over_rows(
      "model { a ~ std_normal(); b ~ std_normal(); y ~ bernoulli_logit(X * b + a[mixed]); }", 301,
      2, 3, split_everywhere);
  const auto mode_on = [&](std::size_t threads) {
    return optimize(*model, {.threads = threads}).point;
  };
  EXPECT_EQ(mode_on(3), mode_on(1));
  const auto draws_on = [&](std::size_t threads) {
    return approximate(*model, {.family = Family::laplace, .threads = threads}).draws.chains;
  };
  EXPECT_EQ(draws_on(3), draws_on(1));
}

}  // namespace
}  // namespace mixwell::testing
