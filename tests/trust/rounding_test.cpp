// Mass that lies where a parameter has rounded to its bound.

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "compiler/evaluation.hpp"
#include "core/support.hpp"

namespace mixwell::testing {
namespace {

std::unique_ptr<StanModel> model_of(const std::string& text, const CompileOptions& options = {}) {
  return compile({"model.stan", text}, {}, options);
}

Fit sound_fit(const std::string& text) {
  Fit fit = sample(*model_of(text), {.threads = 1, .seed = 1});
  EXPECT_EQ(fit.ending, Ending::converged);
  EXPECT_EQ(fit.verdict().problems, std::vector<std::string>{});
  return fit;
}

// A term that is `constant + slope * u` at the given coordinate u, to the last digit.
struct FarTerm {
  std::string declaration, statements;
  double u, constant, slope;
};

TEST(ExactLogs, ComeFromTheCoordinateHoweverTheyAreWritten) {
  const std::string unit = "real<lower=0, upper=1> p;";
  const std::string positive = "real<lower=0> p;";
  const std::string units = "vector<lower=0, upper=1>[12] p;";
  const double ln2 = std::numbers::ln2;
  const FarTerm terms[] = {
      {unit, "target += log(p);", -900, 0, 1},
      {unit, "target += log1m(p);", 900, 0, -1},
      {unit, "target += log(1 - p);", 50, 0, -1},
      {unit, "target += log(2 - 2 * p);", 900, ln2, -1},
      {unit, "target += logit(p);", 900, 0, 1},
      {unit, "target += log(p * (1 - p));", -900, 0, 1},
      {unit, "target += log((1 - p) ^ 0.3);", 9000, 0, -0.3},
      {unit, "target += log(0.25 * (1 - p) + 0.25 * (1 - p));", 100, -ln2, -1},
      {unit, "target += log(1 - p + 1e-300);", 900, -300 * std::numbers::ln10, 0},
      {unit, "p ~ beta(1, 0.5);", 900, -ln2, 0.5},
      {unit, "0 ~ bernoulli(p);", 900, 0, -1},
      {unit, "{0, 1, 0} ~ bernoulli(p);", 900, 0, -2},
      {unit, "1 ~ binomial(2, p);", 900, ln2, -1},
      {unit, "target += log_mix(p, -300, 0);", 100, 0, -1},
      {unit, "target += complement_log(p);", 900, 0, -1},
      {unit, "real rest = 1; for (k in 1:20) rest *= 1 - p; target += log(rest);", 900, 0, -20},
      {"real<lower=-1, upper=1> p;", "target += log1m(square(p));", 900, 2 * ln2, -1},
      {"real<lower=0.1, upper=0.6> p;", "target += log1m((p - 0.1) / (0.6 - 0.1));", 900, 0, -1},
      {"real<lower=3> p;", "target += log(p - 3);", -900, 0, 1},
      {"real<upper=1> p;", "target += log1m(p);", -900, 0, 1},
      {positive, "p ~ gamma(0.5, 1);", -2000, -std::lgamma(0.5), -0.5},
      {positive, "2 ~ poisson(2 * p);", -900, ln2, 2},
      {positive, "target += log(sqrt(p));", 2000, 0, 0.5},
      {units, "target += log1m(p[3]);", 900, 0, -1},
      {units, "target += log1m(p[{2, 2, 7}]);", 900, 0, -3},
      {units, "vector[12] q; for (k in 1:12) q[k] = 1 - p[13 - k]; target += log(q) + log1m(q);",
       900, 0, -12},
      {"array[2, 6] real<lower=0> p;", "for (row in p) target += log(row);", -900, 0, 12},
      // The coordinate of a simplex of two is the log of its odds, over root two.
      {"simplex[2] p;", "p ~ dirichlet([1, 2]');", 900, ln2, -std::numbers::sqrt2},
      {"array[6] simplex[2] p;", "2 ~ categorical(p[4]);", 900, 0, -std::numbers::sqrt2},
      {"simplex[2] p;", "{1, 1} ~ multinomial(p);", 900, ln2, -std::numbers::sqrt2},
      {"simplex[2] p;", "target += log(p[2] * p[2] ^ 2);", 900, 0, -3 * std::numbers::sqrt2},
  };
  for (const FarTerm& term : terms) {
    const auto model = model_of(
        "functions { real complement_log(real x) { if (x > 2) return 0; return log1m(x); } }"
        "parameters {" +
            term.declaration + "} model {" + term.statements + "}",
        {.jacobian = false, .interpret = true});
    const Evaluation got = evaluate(*model, std::vector(model->dimension(), term.u));
    double slope = 0;
    for (const double partial : got.gradient) slope += partial;
    EXPECT_NEAR(got.log_density, term.constant + term.slope * term.u, 1e-9) << term.statements;
    EXPECT_NEAR(slope, term.slope, 1e-12) << term.statements;
  }
}

// Random products, differences, choices and copies, of values of either sign.
std::string random_expression(Rng& rng, int depth) {
  static const std::vector<std::string> leaves{"p",    "r",    "s",   "x",    "w[2]", "t[1]",
                                               "t[k]", "c[k]", "0.5", "-2.0", "0.0"};
  if (depth == 0) return leaves[rng.below(leaves.size())];
  const std::string a = "(" + random_expression(rng, depth - 1) + ")";
  const std::string b = "(" + random_expression(rng, static_cast<int>(rng.below(depth))) + ")";
  const std::vector<std::string> forms{a + " * " + b,
                                       a + " / " + b,
                                       "1 - " + a,
                                       a + " + 1",
                                       "-" + a,
                                       "square" + a,
                                       "sqrt" + a,
                                       "abs" + a,
                                       a + " ^ x",
                                       a + " + " + b,
                                       "x > 0 ? " + a + " : " + b};
  return forms[rng.below(forms.size())];
}

TEST(ExactLogs, ChangeNothingAwayFromTheBounds) {
  Rng rng(1);
  int finite = 0;
  for (int trial = 0; trial < 150; ++trial) {
    const std::string text =
        "parameters { real<lower=0, upper=1> p; real<lower=-1, upper=1> r; real<lower=0> s; real x;"
        "simplex[3] w; vector<lower=0, upper=1>[12] t; } model { vector[12] c = rep_vector(p, 12);"
        "for (k in 1:12) c[k] = " +
        random_expression(rng, 1) + "; for (k in 1:12) target += log(" +
        random_expression(rng, 1 + trial % 3) + "); }";
    const auto plain = model_of(text, {.disabled_passes = {"exact_logs"}, .interpret = true});
    const std::vector<double> point = random_point(*plain, trial);
    const Evaluation wanted = evaluate(*plain, point);
    const Evaluation got = evaluate(*model_of(text, {.interpret = true}), point);
    if (std::isfinite(wanted.log_density)) {
      ++finite;
      EXPECT_TRUE(agree(got, wanted)) << text;
    } else {
      EXPECT_FALSE(std::isfinite(got.log_density)) << text;
    }
  }
  EXPECT_GT(finite, 50);
}

TEST(Rounding, ABetaWithMostOfItsMassAtTheBounds) {
  const Fit fit =
      sound_fit("parameters { real<lower=0, upper=1> p; } model { p ~ beta(0.02, 0.02); }");
  EXPECT_TRUE(has_moments(fit.draws, "p", 0.5, 0.4902903378454601));
}

TEST(Rounding, ADirichletWhoseElementsUnderflow) {
  const Fit fit =
      sound_fit("parameters { simplex[3] p; } model { p ~ dirichlet(rep_vector(0.01, 3)); }");
  EXPECT_TRUE(has_moments(fit.draws, "p.1", 1.0 / 3, 0.46448867619441175));
}

// The answer is by quadrature, with the rates integrated out.
TEST(Rounding, AHierarchyOfRatesThatRoundToZeroOrOne) {
  const Fit fit = sound_fit(R"(
    transformed data {
      array[40] int k = append_array(append_array(rep_array(0, 19), rep_array(10, 19)), {3, 7});
    }
    parameters { real<lower=0> a; real<lower=0> b; vector<lower=0, upper=1>[40] p; }
    model { a ~ exponential(1); b ~ exponential(1); p ~ beta(a, b); k ~ binomial(10, p); })");
  EXPECT_TRUE(has_moments(fit.draws, "b", 0.03809647325132522, 0.02076058730627496));
}

}  // namespace
}  // namespace mixwell::testing
