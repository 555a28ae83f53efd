// Mass that chains do not find by themselves: far modes, heavy tails and extreme scales.

#include <fmt/format.h>

#include <mixwell/stan.hpp>

#include "core/support.hpp"

namespace mixwell::testing {
namespace {

Fit run(const std::string& program, SampleOptions options = {}) {
  options.seed = options.seed.value_or(1);
  return sample(*compile({.text = program}), options);
}

bool is_sound(const Fit& fit) {
  return fit.ending != Ending::gave_up && fit.verdict().problems.empty();
}

::testing::AssertionResult has_probability(const Fit& fit, const std::string& name, double p) {
  if (!is_sound(fit)) return ::testing::AssertionFailure() << fit.report();
  const Summary summary = fit.summary(name);
  if (summary.ess_mean > 200 && std::abs(summary.mean - p) < 4 * summary.mcse_mean)
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << p << " is right:\n" << fit.report();
}

std::string two_normals(double weight, double place) {
  return fmt::format(R"(
      parameters {{ vector[2] x; }}
      model {{ target += log_mix({}, normal_lpdf(x | {}, 1), normal_lpdf(x | 0, 1)); }}
      generated quantities {{ int far = abs(x[1]) > 5; }})",
                     weight, place);
}

TEST(FarModes, GetTheirRightWeights) {
  for (const auto& [weight, place] : {std::pair(0.5, 10.0), {0.1, -400.0}}) {
    const Fit fit = run(two_normals(weight, place));
    EXPECT_TRUE(has_probability(fit, "far", weight));
    EXPECT_FALSE(has_probability(fit, "far", weight + 0.1));
  }
  for (const Method method : {Method::metropolis, Method::ensemble})
    EXPECT_TRUE(has_probability(run(two_normals(0.3, 40), {.method = method}), "far", 0.3));
  EXPECT_TRUE(has_probability(run(two_normals(0.3, 40), {.draws = 1000}), "far", 0.3));
}

TEST(FarModes, AreReportedWhereTheDrawsCannotBeTakenBack) {
  const Fit fit = run(two_normals(0.5, 10), {.draws = 1000, .on_row = [](const DrawnRow&) {}});
  EXPECT_FALSE(is_sound(fit));
  EXPECT_TRUE(mentions(fit.report(), "a mode that no chain has visited, near x[1] = "));
}

TEST(FarModes, OfNegligibleMassChangeNothing) {
  const Fit fit = run(two_normals(1e-12, 30));
  EXPECT_TRUE(is_sound(fit));
  EXPECT_TRUE(fit.notes.empty());
}

TEST(FarModes, ALowerButWiderOneIsKept) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    const Fit fit = run(R"(
        parameters { real k; vector[30] x; }
        model {
          target += log_mix(0.5, normal_lpdf(k | -1, 0.05) + normal_lpdf(x | 0, 1),
                                 normal_lpdf(k | 1, 0.05) + normal_lpdf(x | 0, 3));
        }
        generated quantities { int wide = k > 0; })",
                        {.seed = seed});
    EXPECT_FALSE(mentions(fit.report(), "negligible"));
    EXPECT_TRUE(has_probability(fit, "wide", 0.5));
  }
}

TEST(FarModes, ALabellingThatTheUserChoseIsKept) {
  const Fit fit = run(R"(
      parameters { vector[2] mu; }
      model {
        mu ~ normal(0, 10);
        for (y in {-5.2, -4.9, -5.1, 3.1, 2.8, 3.0})
          target += log_mix(0.5, normal_lpdf(y | mu[1], 0.5), normal_lpdf(y | mu[2], 0.5));
      })",
                      {.init = {{{"mu", {{2}, {-5, 3}}}}}});
  EXPECT_TRUE(is_sound(fit));
  EXPECT_LT(fit.summary("mu.1").q95, 0);
  EXPECT_TRUE(mentions(fit.report(), "one labelling"));
}

constexpr auto heavy_tail = R"(
    parameters { real x; real z; }
    model { x ~ student_t(0.3, 0, 1); z ~ std_normal(); }
    generated quantities { int far = abs(x) > 650; })";

TEST(HeavyTails, AreReached) {
  for (const std::uint64_t seed : {1, 2, 3})
    EXPECT_TRUE(has_probability(run(heavy_tail, {.seed = seed}), "far", 0.100139));
}

TEST(HeavyTails, AreReportedWhereTheyAreNotReached) {
  const Fit fit = run(heavy_tail, {.warmup = 0, .draws = 300, .max_depth = 5});
  EXPECT_TRUE(mentions(fit.report(), "far out in a tail of x"));
  EXPECT_TRUE(mentions(fit.report(), "even the quantiles are off"));
}

std::string normal_beside_another(double mean, double sd) {
  return fmt::format(R"(
      parameters {{ real a; real z; }}
      model {{ a ~ normal({0:e}, {1:e}); z ~ std_normal(); }}
      generated quantities {{ real standard = (a - {0:e}) / {1:e}; }})",
                     mean, sd);
}

TEST(ExtremeScales, AreSampledRightly) {
  for (const auto& [mean, sd] :
       {std::pair(2e30, 1e28), {0, 1e30}, {0, 1e-30}, {3e-28, 1e-30}, {1e9, 1}}) {
    const Fit fit = run(normal_beside_another(mean, sd));
    EXPECT_TRUE(is_sound(fit)) << fit.report();
    EXPECT_TRUE(has_moments(fit.draws, "standard", 0, 1)) << sd;
    EXPECT_TRUE(has_moments(fit.draws, "z", 0, 1)) << sd;
  }
}

TEST(ExtremeScales, AreDeclinedWhereDoublesCannotHoldThem) {
  for (const auto& [mean, sd] : {std::pair(4e15, 1.0), {1, 1e-30}}) {
    const Fit fit = run(normal_beside_another(mean, sd));
    EXPECT_EQ(fit.ending, Ending::gave_up);
    EXPECT_TRUE(mentions(fit.report(), "The draws of a are only a few doubles apart"));
  }
}

}  // namespace
}  // namespace mixwell::testing
