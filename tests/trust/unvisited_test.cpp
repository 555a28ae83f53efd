// What lies where no chain went: modes along integers, plateaus, and overflow past the last draw.

#include <gtest/gtest.h>

#include <mixwell/stan.hpp>
#include <string>

#include "trust/support.hpp"

namespace mixwell::testing {
namespace {

Fit run_of(const std::string& text) { return default_run(*compile({"model.stan", text})); }

std::string verdict_on(const std::string& text) { return format_verdict(run_of(text).verdict()); }

TEST(ModesAlongIntegers, AreSampled) {
  for (const std::string text : {
           R"(parameters { int<lower=0> n; }
              model { target += log_mix(0.3, poisson_lpmf(n | 10), poisson_lpmf(n | 5000)); })",
           R"(parameters { int<lower=0> n; int<lower=0> m; }
              model { target += log_mix(0.3, poisson_lpmf({n, m} | 10), poisson_lpmf({n, m} | 100)); })",
           R"(parameters { int<lower=0> n; real x; }
              model { target += log_mix(0.3, normal_lpdf(x | 0, 1) + poisson_lpmf(n | 10),
                                        normal_lpdf(x | 40, 1) + poisson_lpmf(n | 100)); })",
       }) {
    const Fit fit = run_of(text);
    EXPECT_TRUE(is_called_sound(fit)) << text;
    EXPECT_TRUE(has_probability(fit.draws, "n", 40, 0.3)) << text;
  }
}

TEST(ModesAlongReals, AreFoundBesideTiedIntegers) {
  const Fit fit = run_of(R"(
    parameters { int<lower=0> a; int<lower=0> b; real x; }
    model { {a, b} ~ poisson(20); if (a + b != 40) reject("tied");
            target += log_mix(0.3, normal_lpdf(x | 0, 1), normal_lpdf(x | 40, 1)); })");
  EXPECT_TRUE(has_probability(fit.draws, "x", 20, 0.3));
}

TEST(Plateau, IsImproperThoughNoChainReachesIt) {
  for (const std::string text : {
           R"(parameters { real mu; }
              model { for (y in {3.1, 2.9, 3.3, 2.5, 3.4})
                        target += log_mix(0.9, normal_lpdf(y | mu, 1), normal_lpdf(y | 0, 10)); })",
           R"(parameters { int<lower=0, upper=1> z; real mu; }
              model { [3.1, 2.9, 3.3, 2.5, 3.4] ~ normal(z * mu, 1); })",
       }) {
    const std::string verdict = verdict_on(text);
    EXPECT_TRUE(mentions(verdict, "Do not rely"));
    EXPECT_TRUE(mentions(verdict, "improper: it does not fall away as 'mu'"));
  }
}

TEST(Plateau, IsNotSeenInAWideAndHeavyTail) {
  EXPECT_FALSE(mentions(verdict_on("parameters { real x; } model { x ~ student_t(0.2, 0, 1e20); }"),
                        "improper"));
}

TEST(OverflowAlongAnInteger, IsANumericalFailure) {
  const std::string poisson = "target += n * log(170) - log(tgamma(n + 1)); }";
  for (const std::string start :
       {"parameters { int<lower=0> n; } model {",
        "parameters { int<lower=0> n; real x; } model { x ~ normal(0, 1);"}) {
    EXPECT_TRUE(mentions(verdict_on(start + poisson), "numerical failure"));
  }
}

TEST(OverflowAlongAnInteger, IsNotSeenInTheLogOfZero) {
  EXPECT_TRUE(is_called_sound(
      run_of("parameters { int<lower=0> n; } model { n ~ poisson(2); target += log(n); }")));
}

}  // namespace
}  // namespace mixwell::testing
