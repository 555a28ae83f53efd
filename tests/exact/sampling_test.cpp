#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "exact/awkward_densities.hpp"
#include "inference/exact/univariate_modes.hpp"
#include "mixwell/error.hpp"

namespace mixwell {
namespace {

using std::numbers::pi;

const Known two_modes = two_normals("", 0.3, 0, 10, std::sqrt(2.5));

SampleOptions rejection(std::optional<Proposal> proposal = {}, std::optional<double> bound = {}) {
  return {
      .method = Method::rejection, .seed = 1, .proposal = std::move(proposal), .envelope = bound};
}

Proposal normal_proposal(double mean, double sd) {
  const auto draw = [=](Values, Rng& rng, MutableValues x) {
    for (double& value : x) value = mean + sd * rng.normal();
  };
  const auto log_density = [=](Values x, Values) {
    double sum = 0;
    for (const double value : x)
      sum -= std::pow((value - mean) / sd, 2) / 2 + std::log(sd * std::sqrt(2 * pi));
    return sum;
  };
  return {.draw = draw, .log_density = log_density, .is_independent = true};
}

Proposal uniform_proposal(double lower, double upper) {
  const auto draw = [=](Values, Rng& rng, MutableValues x) {
    for (double& value : x) value = std::lerp(lower, upper, rng.uniform());
  };
  const auto log_density = [=](Values x, Values) {
    double sum = 0;
    for (const double value : x)
      sum += value >= lower && value <= upper ? -std::log(upper - lower) : -inf;
    return sum;
  };
  return {.draw = draw, .log_density = log_density, .is_independent = true};
}

void expect_evidence(const Fit& fit, double log_mass) {
  EXPECT_NEAR(fit.figures.at("log_evidence"), log_mass,
              5 * fit.figures.at("log_evidence_error") + 1e-9);
}

class Drawing : public testing::TestWithParam<Known> {};

TEST_P(Drawing, BothMethodsGiveTheDistribution) {
  const Known& known = GetParam();
  for (const Method method : {Method::inverse_cdf, Method::rejection}) {
    const Fit fit = sample(known.target(), {.method = method, .seed = 1, .draws = 2000});
    EXPECT_TRUE(follows(fit, "x", known.cdf)) << fit.method;
    EXPECT_NEAR(fit.figures.at("log_evidence"), known.log_mass, 5e-3) << fit.method;
    if (method == Method::rejection) {
      EXPECT_GT(fit.figures.at("acceptance_rate"), 0.9);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Drawing, testing::ValuesIn(awkward_densities()),
                         testing::PrintToStringParamName());

TEST(Default, AWrongDistributionIsCaught) {
  const Fit fit = sample(two_modes.target(), {.seed = 1, .draws = 2000});
  EXPECT_EQ(fit.method, "inverse-cdf");
  EXPECT_FALSE(follows(fit, "x", two_normals("", 0.35, 0, 10, std::sqrt(2.5)).cdf));
}

TEST(Default, TheDefaultTurnsToRejectionForEndlessRipples) {
  const Fit fit =
      sample([](double x) { return std::log(std::pow(std::sin(x) / x, 2)); }, {.seed = 1});
  EXPECT_EQ(fit.method, "rejection");
  EXPECT_NEAR(fit.figures.at("log_evidence"), std::log(pi), 0.01);
}

TEST(Modes, AreFoundWithTheirShares) {
  const auto modes = exact::find_univariate_modes(two_normals("", 0.2, -5e4, 3, 0.01).target());
  ASSERT_EQ(modes.size(), 2U);
  EXPECT_NEAR(modes[0].location, 3, 1e-3);
  EXPECT_NEAR(modes[1].location, -5e4, 1e-3);
  EXPECT_NEAR(modes[1].scale, 0.01, 1e-3);
  EXPECT_NEAR(modes[1].mass, 0.2, 0.01);
  for (const Known& known : awkward_densities()) {
    const std::string several = "TwoModes FarMode FarPair Tiny Huge JumpsAndGap Ripples";
    const bool has_several =
        (" " + several + " ").find(" " + known.name + " ") != std::string::npos;
    EXPECT_EQ(exact::find_univariate_modes(known.target()).size() > 1, has_several) << known.name;
  }
}

TEST(Rejection, UsesTheGivenProposalAndConstant) {
  const Fit fit = sample(two_modes.target(), rejection(normal_proposal(5, 6), 17));
  EXPECT_TRUE(follows(fit, "x", two_modes.cdf));
  expect_evidence(fit, two_modes.log_mass);
  const double rate = std::exp(two_modes.log_mass) / 17;
  EXPECT_NEAR(fit.figures.at("acceptance_rate"), rate, 4 * rate * std::sqrt((1 - rate) / 4000));
}

TEST(Rejection, FindsTheLeastConstant) {
  const Fit fit = sample([](double x) { return -x * x / 2; }, rejection(normal_proposal(0, 2)));
  EXPECT_NEAR(fit.figures.at("log_envelope"), std::log(2 * std::sqrt(2 * pi)) + 0.005, 0.005);
  EXPECT_TRUE(follows(fit, "x", normal_cdf));
}

TEST(Rejection, RefusesWhatWouldBiasOrHang) {
  const Density plane(vector_of(2, {"x"}),
                      [](Values x) { return -(x[0] * x[0] + x[1] * x[1]) / 2; });
  const auto refusal = [](const Density& target, const SampleOptions& options) {
    return error_of([&] { sample(target, options); });
  };
  const Density line = two_modes.target();
  EXPECT_TRUE(has(refusal(line, rejection(normal_proposal(5, 6), 15.2)), "envelope is below"));
  EXPECT_TRUE(
      has(refusal(plane, rejection(normal_proposal(0, 2), 8 * pi * 0.99)), "envelope is below"));
  EXPECT_TRUE(has(refusal(line, rejection(uniform_proposal(-8, 17), 100)), "misses part"));
  EXPECT_TRUE(has(refusal(plane, rejection(uniform_proposal(-4, 4))), "misses part"));
  EXPECT_TRUE(has(refusal(line, rejection(normal_proposal(0, 1))), "too low"));
  EXPECT_TRUE(has(refusal(line, rejection(normal_proposal(5, 6), 1e9)), "Lower M"));
  EXPECT_TRUE(has(refusal(line, rejection({}, 17)), "give both"));
  EXPECT_TRUE(has(refusal(line, rejection(normal_proposal(5, 6), -1)), "positive"));
}

// The proposal's density has a notch too thin for the search to see, which its draws aim at.
TEST(Rejection, RaisesASearchedConstantAndStartsAfresh) {
  const auto in_notch = [](double x) { return x == 0.123456789; };
  const Proposal proposal{
      .draw = [](Values, Rng& rng,
                 MutableValues x) { x[0] = rng.uniform() < 0.002 ? 0.123456789 : rng.uniform(); },
      .log_density = [=](Values x, Values) { return in_notch(x[0]) ? -1.0 : 0.0; },
      .is_independent = true};
  const Density flat({"x", 0, 1}, [](double) { return 0.0; });
  const Fit fit = sample(flat, rejection(proposal));
  EXPECT_TRUE(has(fit.notes.front(), "started afresh"));
  EXPECT_GE(fit.figures.at("log_envelope"), 1);
  EXPECT_LT(fit.figures.at("acceptance_rate"), 0.4);
  EXPECT_TRUE(has(error_of([&] { sample(flat, rejection(proposal, 2)); }), "envelope is below"));
}

TEST(Rejection, FitsItsOwnProposalInSeveralDimensions) {
  // A curved ridge, a far pair of modes, a heavy tail and a bound, all at once.
  const Known pair = two_normals("", 0.25, -20, 30, 1);
  const Density target({{"a"}, {"b"}, {"c"}, {"d"}, {"e", 0}}, [&](Values x) {
    const double ridge = -x[0] * x[0] / 2 - std::pow(x[1] - x[0] * x[0] / 4, 2) / 2;
    return ridge + pair.log_density(x[2]) - 2 * std::log1p(x[3] * x[3]) - x[4] / 1000;
  });
  const Fit fit = sample(target, rejection());
  EXPECT_TRUE(follows(fit, "a", normal_cdf));
  EXPECT_TRUE(follows(fit, "c", pair.cdf));
  EXPECT_TRUE(
      follows(fit, "d", [](double x) { return 0.5 + (std::atan(x) + x / (1 + x * x)) / pi; }));
  EXPECT_TRUE(follows(fit, "e", [](double x) { return 1 - std::exp(-x / 1000); }));
  expect_evidence(fit, std::log(2 * pi) + pair.log_mass + std::log(pi / 2 * 1000));
}

TEST(Rejection, ManyDimensionsNeedACloseProposal) {
  const Density wide(vector_of(60, {"x"}), [](Values x) {
    double sum = 0;
    for (const double value : x) sum -= value * value / 2;
    return sum;
  });
  EXPECT_TRUE(has(error_of([&] { sample(wide, rejection()); }), "too low"));
  EXPECT_TRUE(has(error_of([&] { sample(wide, rejection(normal_proposal(0, 2))); }), "too low"));
  SampleOptions options = rejection(normal_proposal(0, 1.005));
  options.draws = 1000;
  EXPECT_TRUE(follows(sample(wide, options), "x.7", normal_cdf));
}

TEST(Rejection, TheSeedFixesTheDrawsOnAnyNumberOfThreads) {
  const Density disc({{"x"}, {"y"}},
                     [](Values x) { return std::hypot(x[0], x[1]) < 1 ? 0 : -inf; });
  SampleOptions options = rejection();
  options.threads = 1;
  const Fit fit = sample(disc, options);
  expect_evidence(fit, std::log(pi));
  options.threads = 3;
  EXPECT_EQ(sample(disc, options).draws.chains, fit.draws.chains);
}

}  // namespace
}  // namespace mixwell
