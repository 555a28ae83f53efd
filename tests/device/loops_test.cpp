#include <fmt/format.h>

#include <functional>
#include <set>

#include "compiler/device/segments.hpp"
#include "device/on_device.hpp"
#include "mixwell/side_by_side.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::testing {
namespace {

constexpr std::size_t groups = 300;

// Half of the rows are in the first group, whose sum then takes two launches.
Data rows_of(std::size_t rows, std::size_t columns = 3) {
  Rng rng(1);
  const auto drawn = [&](std::vector<std::size_t> dims, const std::function<double()>& draw) {
    DataValue value{dims, std::vector<double>(dims[0] * (dims.size() > 1 ? dims[1] : 1))};
    std::ranges::generate(value.values, draw);
    return value;
  };
  const auto below = [&](double count) { return std::floor(rng.uniform() * count); };
  const auto number = [](std::size_t n) { return DataValue{{}, {static_cast<double>(n)}}; };
  return {{"N", number(rows)},
          {"K", number(columns)},
          {"J", number(groups)},
          {"X", drawn({rows, columns}, [&] { return rng.normal() / std::sqrt(columns); })},
          {"x", drawn({rows}, [&] { return rng.normal(); })},
          {"g", drawn({rows}, [&] { return 1 + below(2) * below(groups); })},
          {"h", drawn({rows}, [&] { return 1 + below(groups); })},
          {"flag", drawn({rows}, [&] { return below(2); })},
          {"count", drawn({rows}, [&] { return below(200); })}};
}

StanSource program_of(const std::string& model) {
  return {.text =
              R"(data { int N, K, J; matrix[N, K] X; vector[N] x; array[N] int g, h, flag, count; }
parameters { real a; real<lower=0> s; vector[K] b; vector[J] u, v; }
model {
)" + model + "\n}"};
}

struct Placed {
  Placed(const std::string& text, const Data& data, const CompileOptions& options)
      : model(compile(program_of(text), data, options)), plain(compile(program_of(text), data)) {}

  [[nodiscard]] ::testing::AssertionResult agrees() const {
    const std::vector<double> point = random_point(*plain, 1);
    return agree(evaluate(*model, point), evaluate(*plain, point), 1e-11);
  }
  // Of the loops that read data; zero stands for the processor.
  [[nodiscard]] std::set<int> trips() const {
    std::set<int> found;
    for (const LoopPlace& place : loop_places(*model)) {
      if (place.reads_data) found.insert(place.trip);
    }
    return found;
  }

  std::unique_ptr<StanModel> model, plain;
};

CompileOptions by_choice() { return {.device = test_device()}; }

TEST(Segments, AddEachTermOnceToItsTarget) {
  Rng rng(1);
  constexpr std::int64_t first = 50;
  std::vector<device::Position> targets(20'000);
  std::vector<double> wanted(first, 1);
  std::int64_t spare = first + std::ssize(targets);
  std::vector<double> words(2 * spare, 1);
  for (std::size_t k = 0; k < targets.size(); ++k) {
    const auto target = static_cast<device::Position>(60 * std::pow(rng.uniform(), 8));
    targets[k] = target < first ? target : device::nowhere;
    words[first + k] = static_cast<double>(k);
    if (target < first) wanted[target] += static_cast<double>(k);
  }
  const std::vector<device::Segments> launches = device::plan_segments(targets, first, spare);
  EXPECT_EQ(launches.size(), 2U);
  for (const auto& [shares, order] : launches) {
    ASSERT_EQ(shares.size() % device::group_items, 0U);
    for (std::size_t item = 0; item < shares.size(); ++item) {
      const device::Share& share = shares[item];
      if (share.first >= share.end) continue;
      ASSERT_EQ(shares[item / share.team * share.team].first + item % share.team, share.first);
      if (item % share.team == 0 && share.adds == 0) words[share.target] = 0;
      for (auto k = share.first; k < share.end; k += share.team)
        words[share.target] += words[order[k]];
    }
  }
  words.resize(first);
  EXPECT_EQ(words, wanted);
}

TEST_F(OnDevice, CrossedGroupsTakeOneTripAndNoChainDependsOnTheOthers) {
  const Placed placed(R"(u ~ std_normal();
    for (n in 1:N) {
      if (a * x[n] > 30) reject("too large");
      flag[n] ~ bernoulli_logit(a + X[n] * b + u[g[n]] * v[h[n]]);
    })",
                      rows_of(20'001), by_choice());
  EXPECT_TRUE(placed.agrees());
  EXPECT_EQ(placed.trips(), std::set{1});

  std::vector<std::vector<double>> points;
  std::vector<Evaluation> alone;
  for (int chain = 0; chain < 6; ++chain) {
    points.push_back(random_point(*placed.model, chain));
    if (chain == 1) points.back()[0] = 20;
    alone.push_back(evaluate(*placed.model, points.back()));
  }
  EXPECT_EQ(alone[1].log_density, -INFINITY);
  for (const std::size_t chains : {2, 3, 5, 6}) {
    side_by_side(*placed.model, chains, 1, [&](std::size_t chain) {
      const Evaluation got = evaluate(*placed.model, points[chain]);
      EXPECT_EQ(got.log_density, alone[chain].log_density);
      EXPECT_TRUE(chain == 1 || got.gradient == alone[chain].gradient) << chains << " chains";
    });
  }
  const double value = placed.model->workspace()->log_density(points[0]);
  EXPECT_NEAR(value, alone[0].log_density, 1e-12 * std::abs(value));
}

TEST_F(OnDevice, AWideProductAndItsLikelihoodTakeOneTrip) {
  const Placed placed("b ~ std_normal(); flag ~ bernoulli_logit(X * (s * b));", rows_of(1'501, 203),
                      by_choice());
  EXPECT_TRUE(placed.agrees());
  EXPECT_EQ(placed.trips(), std::set{1});
}

TEST_F(OnDevice, ProductsOfEitherSideHaveBothDerivatives) {
  const Placed placed(R"(matrix[N, K] A = s * X;
    target += -dot_self((a * x)' * A) - sum(square(A * to_matrix(u, K, J %/% K)));)",
                      rows_of(70, 60), forced_to_device());
  EXPECT_TRUE(placed.agrees());
  for (const LoopPlace& place : loop_places(*placed.model)) EXPECT_EQ(place.reason, "");
}

TEST_F(OnDevice, MixturesInnerLoopsAndSpecialFunctionsRunThere) {
  const Placed placed(R"(for (n in 1:N) {
      vector[40] terms;
      for (k in 1:40) terms[k] = normal_lpdf(x[n] | u[k], s) + v[(h[n] + k) % J + 1];
      target += log_sum_exp(terms) + neg_binomial_2_log_lpmf(count[n] | a + x[n], exp(b[1] * x[n]));
      real z = a * x[n] + b[2];
      if (flag[n]) target += normal_lccdf(x[n] | z, s) + lgamma(z) + hypot(z, s) + tgamma(2 + sin(z));
      else target += atan(trigamma(z)) + atan(digamma(z)) + student_t_lpdf(x[n] | 1 + exp(z), a, s);
    })",
                      rows_of(3'000), by_choice());
  EXPECT_TRUE(placed.agrees());
  EXPECT_EQ(placed.trips(), std::set{1});
}

TEST_F(OnDevice, LabelsAreSummedOutThere) {
  const StanSource source{.text = R"(data { int N; vector[N] x; }
    parameters { vector[3] centre; array[N] int<lower=1, upper=3> label; }
    model { x ~ cauchy(centre[label], 1); })"};
  const Data data = rows_of(20'000);
  std::string note;
  const auto placed = compile(source, data, by_choice())->discrete().summed_out(note, {});
  const auto plain = compile(source, data)->discrete().summed_out(note, {});
  const std::vector<double> point = random_point(*plain, 1);
  EXPECT_TRUE(agree(evaluate(*placed, point), evaluate(*plain, point), 1e-11));
  EXPECT_EQ(placed->compilation().notes().size(), 1U);
}

// The factor magnifies the last bit of each covariance, wherever that is computed.
TEST_F(OnDevice, MagnifiedRoundingIsNoDisagreementAtWholeOrTinyCoordinates) {
  const StanSource source{.text = R"(data { int N; vector[N] x; }
    parameters { real<lower=0> length; int<lower=1, upper=3> noise; }
    model {
      matrix[N, N] K;
      for (j in 1:N) for (i in 1:N) K[i, j] = exp(-square((x[i] - x[j]) / length)) + cos((x[i] - x[j]) / length);
      sin(99 * x) ~ multi_normal_cholesky(0 * x, cholesky_decompose(add_diag(K, noise * 1e-11)));
    })"};
  const Data data = rows_of(40);
  const auto placed = compile(source, data, forced_to_device());
  const auto plain = compile(source, data);
  const auto got = placed->workspace(), wanted = plain->workspace();
  for (const double log_length : {0.0, 1e-9, 1.0}) {
    const std::vector<double> point{log_length, 2};
    const double value = wanted->log_density(point);
    EXPECT_NEAR(got->log_density(point), value, 1e-3 * std::abs(value));
  }
  EXPECT_EQ(placed->compilation().notes().size(), 1U);
}

TEST_F(OnDevice, TheComparisonPrintsNothing) {
  const auto model =
      compile(program_of("print(a); x ~ cauchy(a, s);"), rows_of(40), forced_to_device());
  static int lines;
  lines = 0;
  redirect_print([](std::string_view /*line*/) { ++lines; });
  model->workspace()->log_density(random_point(*model, 1));
  redirect_print(nullptr);
  EXPECT_EQ(lines, 1);
  EXPECT_EQ(model->compilation().notes().size(), 1U);
}

TEST_F(OnDevice, WhatStaysOnTheProcessorSaysWhy) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"target += gamma_lccdf(exp(x) | s, exp(a));", "it calls incomplete_gamma"},
      {"real z = 0; for (n in 1:N) { z = sin(s * z + x[n]); target += z; }",
       "its rows depend on each other"},
      {R"(for (n in 1:N) { target += sin(a * x[n]); if (a > 9) print(n); })", "it prints"},
      {"for (n in 1:N) { real z = s; while (z < 9 + x[n]) z *= 2; target += z; }",
       "it holds a loop of unknown length"},
      {"u ~ cauchy(a, s);", "it is too small to gain"}};
  const Data data = rows_of(50'000);
  for (const auto& [text, reason] : cases) {
    std::vector<std::string> reasons;
    for (const LoopPlace& place : loop_places(*compile(program_of(text), data, by_choice()))) {
      if (place.line == 4) reasons.push_back(place.reason);
    }
    EXPECT_TRUE(std::ranges::count(reasons, reason) > 0)
        << fmt::format("{}: {}", text, fmt::join(reasons, "; "));
  }
}

}  // namespace
}  // namespace mixwell::testing
