#include <fmt/format.h>

#include <bit>

#include "core/support.hpp"
#include "inference/diagnostics/ranking.hpp"
#include "inference/diagnostics/trajectories.hpp"

namespace mixwell::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// Stationary chains with unit variance, whose ESS is (1 - r) / (1 + r) for each draw.
std::vector<double> autoregression(std::size_t chains, std::size_t length, double r) {
  Rng rng(1);
  std::vector<double> values(chains * length);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] =
        i % length == 0 ? rng.normal() : r * values[i - 1] + std::sqrt(1 - r * r) * rng.normal();
  }
  return values;
}

Draws draws_of(const std::vector<double>& values, std::size_t chains) {
  Draws draws{.names = {"x"}};
  const std::size_t length = values.size() / chains;
  for (std::size_t i = 0; i < chains; ++i) {
    draws.chains.emplace_back(&values[i * length], &values[i * length] + length);
  }
  return draws;
}

std::string verdict_of(const Draws& draws) {
  return format_verdict(judge(draws, summarize(draws)));
}

// The slowest case needs more lags than are summed directly.
TEST(Diagnostics, EssFollowsTheAutocorrelation) {
  for (const double r : {-0.5, 0.0, 0.9, 0.997}) {
    const Summary summary = summarize(autoregression(4, 60'000, r), 4);
    const double expected = 240'000 * (1 - r) / (1 + r);
    EXPECT_NEAR(summary.ess_bulk / expected, 1, 0.02 + 8 / std::sqrt(expected)) << r;
    EXPECT_NEAR(summary.mcse_mean * std::sqrt(expected), 1, 0.02 + 8 / std::sqrt(expected)) << r;
  }
}

// Draws that need no random numbers, with the figures that CmdStan 2.39's stansummary gives.
TEST(Diagnostics, AgreeWithStansummary) {
  std::vector<double> values;
  for (int i = 0, x = 0; i < 3 * 101; ++i) {
    x = x * 3 / 4 + i * i * 37 % 101 + i / 101 * 2;
    values.push_back(x);
  }
  const Summary summary = summarize(values, 3);
  EXPECT_NEAR(summary.mean, 204.603960396, 1e-8);
  EXPECT_NEAR(summary.mcse_mean, 6.76996309088, 1e-8);
  EXPECT_NEAR(summary.sd, 48.7908930287, 1e-8);
  EXPECT_NEAR(summary.q5, 129.1, 1e-8);
  EXPECT_NEAR(summary.q50, 203, 1e-8);
  EXPECT_NEAR(summary.q95, 284, 1e-8);
  EXPECT_NEAR(summary.ess_bulk, 52.2714066350, 1e-8);
  EXPECT_NEAR(summary.ess_tail, 94.1593210209, 1e-8);
  EXPECT_NEAR(summary.r_hat, 1.01628666634, 1e-8);
}

TEST(Diagnostics, CatchChainsThatDifferInPlaceSpreadOrTrend) {
  const std::vector<double> sound = autoregression(4, 1000, 0.3);
  EXPECT_TRUE(mentions(verdict_of(draws_of(sound, 4)), "look sound"));
  const auto altered = [&](auto change) {
    std::vector<double> values = sound;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = change(values[i], i);
    return verdict_of(draws_of(values, 4));
  };
  EXPECT_TRUE(mentions(altered([](double x, std::size_t i) { return x + (i < 1000); }),
                       "disagree about x"));
  EXPECT_TRUE(
      mentions(altered([](double x, std::size_t i) { return i < 1000 ? x / 3 : x; }), "disagree"));
  EXPECT_TRUE(
      mentions(altered([](double x, std::size_t i) { return x + (i % 1000 < 500); }), "disagree"));
  EXPECT_TRUE(
      mentions(altered([](double, std::size_t i) { return i < 1000 ? 0.1 : 0.3; }), "frozen"));
}

TEST(Diagnostics, ReportConstantAndBrokenColumnsAsSuch) {
  const Summary constant = summarize(std::vector(400, 0.1), 4);
  EXPECT_TRUE(constant.is_constant);
  EXPECT_EQ(constant.mean, 0.1);
  EXPECT_EQ(constant.sd, 0);
  EXPECT_TRUE(mentions(format_table({constant}), "constant"));
  for (const double odd : {infinity, std::nan("")}) {
    std::vector<double> values = autoregression(4, 1000, 0);
    values[7] = odd;
    EXPECT_TRUE(mentions(verdict_of(draws_of(values, 4)), "NaN or infinite"));
  }
}

TEST(Diagnostics, KeepTheirPrecisionFarFromZero) {
  std::vector<double> values = autoregression(4, 1000, 0.5);
  const Summary near = summarize(values, 4);
  for (double& value : values) value += 1e9;
  const Summary far = summarize(values, 4);
  EXPECT_NEAR(far.sd, near.sd, 1e-6);
  EXPECT_NEAR(far.ess_mean, near.ess_mean, 0.1);
  EXPECT_TRUE(mentions(format_table({far}), fmt::format("{:.3f}", far.q95)));
}

TEST(Diagnostics, ReadTheSamplersColumns) {
  Draws draws{.names = {"treedepth__", "divergent__", "energy__", "x"}, .chains = {{}}};
  const std::vector<double> energy = autoregression(1, 1000, 0.95);
  for (std::size_t i = 0; const double x : autoregression(1, 1000, 0)) {
    draws.chains[0].insert(draws.chains[0].end(),
                           {i < 30 ? 10.0 : 3.0, i < 5 ? 1.0 : 0.0, energy[i], x});
    ++i;
  }
  for (const char* words :
       {"Do not rely", "5 of 1000 draws diverged", "30 of 1000 trajectories", "E-BFMI"}) {
    EXPECT_TRUE(mentions(verdict_of(draws), words));
  }
}

// A funnel whose neck is never entered diverges only about this often.
TEST(Diagnostics, DoNotExcuseDivergencesInALongRun) {
  EXPECT_FALSE(diagnostics::divergences_could_bias(2, 4000));
  EXPECT_TRUE(diagnostics::divergences_could_bias(8, 32'000));
}

TEST(Ranking, SortsAnyValues) {
  Rng rng(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<double> values(rng.below(600));
    const double tail = 100 * rng.uniform() * (trial % 3);
    for (double& value : values) {
      value =
          trial % 5 == 0 ? std::round(rng.normal()) : rng.normal() * std::exp(tail * rng.normal());
      if (trial % 7 == 0 && rng.uniform() < 0.1) value *= infinity;
      if (std::isnan(value)) value = 0;
    }
    std::vector<diagnostics::Ranked> sorted;
    diagnostics::sort_with_indices(values, sorted);
    std::vector<double> order;
    for (const auto& entry : sorted) order.push_back(values[entry.index]);
    std::ranges::sort(values);
    ASSERT_EQ(order, values);
  }
}

}  // namespace
}  // namespace mixwell::testing
