#include "compiler/lang/lint/lint.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "lang/support.hpp"

namespace mixwell::lang {
namespace {

struct Case {
  std::string model;
  std::string functions{}, transformed{};
};

// The model block is on line 5.
Warnings warnings_of(const Case& c) {
  return lint(check_program("model.stan", "functions {" + c.functions + R"(}
data { int N, K; vector[N] y, x; array[N] int n; matrix[N, K] X; array[K] vector[N] Y; real top; vector[2] sd; }
parameters { real a, b; real<lower=0> s, t; real<lower=0, upper=1> p; real<lower=-1> low; real<lower=0, upper=top> u; vector[K] beta; vector[N] z; simplex[K] w; vector<lower=0>[K] v; cov_matrix[K] S; }
transformed parameters {)" + c.transformed + "}\nmodel {" +
                                              c.model + "}"));
}

void expect_one(const std::vector<Case>& cases, const std::string& words) {
  for (const Case& c : cases) {
    const Warnings found = warnings_of(c);
    EXPECT_TRUE(found.size() == 1 && has(found[0], words)) << c.model << "\n"
                                                           << testing::PrintToString(found);
  }
}

void expect_none(const std::vector<Case>& cases) {
  for (const Case& c : cases) EXPECT_EQ(warnings_of(c), Warnings{}) << c.model;
}

TEST(Lint, AWholeVectorInALoopOverItsElements) {
  expect_one(
      {{"for (i in 1:N) y ~ normal(a + b * x[i], s);"},
       {"for (i in 2:N) target += normal_lpdf(y | y[i - 1], s);"},
       {"for (i in 1:size(x)) { real m = x[i]; if (m > 0) y ~ normal(m, s); }"},
       {"int M = rows(y); for (i in 1:M) log(y) ~ normal(a, s);"},
       {"for (value in y) y ~ normal(a, s);"},
       {"for (i in 1:N) y ~ normal(a, s) T[0, ];"},
       {"for (k in 1:K) beta ~ normal(0, v[k]);"},
       {"for (k in 1:K) for (i in 1:N) Y[k] ~ normal(X[i, k], s);"},
       {"for (i in 1:N) target += log_mix(p, normal_lpdf(y | a, s), normal_lpdf(y | b, s));"},
       {"each_lp(y, a);",
        "void each_lp(vector y, real a) { for (i in 1:rows(y)) y ~ normal(a, 1); }"}},
      "each element counts many times");
  expect_none({{"for (i in 1:N) y[i] ~ normal(a, s);"},
               {"for (k in 1:K) Y[k] ~ normal(beta[k], s);"},
               {"for (k in 1:K) X[:, k] ~ normal(beta[k], s);"},
               {"for (k in 1:K) y ~ normal(beta[k], s);"},
               {"for (i in 1:N) if (i == 1) y ~ normal(a, s);"},
               {"for (k in 1:K) { vector[K] d = beta - k; d ~ normal(0, s); }"},
               {"vector[K] d; for (k in 1:K) { d = beta - k; d ~ normal(0, s); }"},
               {"vector[K] lp; for (k in 1:K) lp[k] = normal_lpdf(beta | k, s); target += "
                "log_sum_exp(lp);"}});
}

TEST(Lint, ATransformedParameterWithNoJacobian) {
  expect_one({{"log(s) ~ normal(0, 1);"},
              {"target += normal_lpdf(log(v) | top, 1);"},
              {"precision ~ gamma(1, 1);", "", "real precision = 1 / square(s);"},
              {"logit(p) ~ normal(0, 1); target += -log(s);"},
              {"real r = s; r = sqrt(r); r ~ exponential(1);"},
              {"vector[K] e; for (k in 1:K) e[k] = exp(beta[k]) + 1; e ~ gamma(2, 2);"},
              {"theta ~ normal(a, s);", "", "vector[N] theta = a + s * z;"},
              {"(y - a) / s ~ std_normal();"},
              {"inverse(S) ~ wishart(K + 1, identity_matrix(K));"},
              {"log(s) ~ normal(0, 1) T[-3, ];"},
              {"log(s) ~ mine();", "real mine_lpdf(real x) { return -x^2; }"},
              {"odds(p) ~ exponential(1);", "real odds(real p) { return p / (1 - p); }"}},
             "Jacobian");
  expect_none(
      {{"log(s) ~ normal(0, 1); target += -log(s);"},
       {"target += normal_lpdf(log(s) | 0, 1) - log(s);"},
       {"l ~ normal(0, 1);", "", "real l = log(s); jacobian += -l;"},
       {"e ~ exponential(1);", "", "real e = lower_bound_jacobian(a, 0);"},
       {"s ~ mine();", "real mine_lpdf(real x) { return normal_lpdf(log(x) | 0, 1) - log(x); }"},
       {"2 * a - b / top ~ normal(0, 1); X * beta ~ normal(0, s); mean(z) ~ normal(0, 0.01);"},
       {"append_row(cumulative_sum(z), -sum(z)) ~ normal(0, s); head(reverse(z), 2) ~ normal(0, "
        "1);"},
       {"diag_pre_multiply(x, X) * beta ~ std_normal(); diagonal(S) ~ exponential(1);"},
       {"mdivide_left_tri_low(X, z) ~ std_normal(); abs(a) ~ exponential(1);"},
       {"log(y) ~ normal(a, s); y - a * exp(b * x) ~ normal(0, s);"},
       {"z[2:N] - p * z[1:N - 1] ~ normal(0, s); a - b * t ~ normal(0, s);"},
       {"a * exp(b * x) ~ normal(y, s);"}});
}

TEST(Lint, AScaleWithNoLowerBound) {
  expect_one(
      {{"y ~ normal(0, a);"},
       {"y ~ student_t(3, b, a); z ~ cauchy(0, a);"},
       {"for (i in 1:N) target += lognormal_lpdf(y[i] | 0, beta[n[i]]);"},
       {"y ~ normal(0, sqrt(a));"},
       {"y ~ logistic(0, 1 / a);"},
       {"y ~ normal(0, spread);", "", "real spread = 2 * a * s;"},
       {"y ~ normal_id_glm(X, b, beta, a);"},
       {"y ~ weibull(s, low);"},
       {"y ~ gamma(s, a);"},
       {"n ~ neg_binomial_2(s, a);"},
       {"y ~ mine(a);", "real mine_lpdf(vector y, real c) { return normal_lpdf(y | 0, c); }"}},
      "lets it be negative");
  expect_none({{"y ~ normal(a, s); y ~ normal(a, u); beta ~ normal(0, w); beta ~ normal(0, "
                "sqrt(diagonal(S)));"},
               {"y ~ normal(0, exp(a)); y ~ normal(0, abs(a)); y ~ normal(0, a * a); y ~ normal(0, "
                "low + 1);"},
               {"if (a > 0) target += normal_lpdf(y | 0, a);"},
               {"vector[2] both; both[1] = a; both[2] = s; y ~ normal(both[1], both[2]);"},
               {"y ~ skew_normal(a, s, b); n ~ poisson_log(a);"}});
}

TEST(Lint, APriorNarrowerThanTheDeclaration) {
  expect_one({{"a ~ exponential(1);"},
              {"target += gamma_lpdf(beta | 2, 2);"},
              {"for (k in 1:K) v[k] ~ beta(2, 2);"},
              {"s ~ uniform(0, 100);"},
              {"s ~ uniform(0, top);"},
              {"p ~ uniform(0.2, 1);"},
              {"low ~ lognormal(0, 1);"},
              {"s ~ pareto(1, 2);"},
              {"a ~ normal(0, 1) T[0, ];"},
              {"v ~ dirichlet(ones_vector(K));"},
              {"target += lp;", "", "real lp = 0; lp += inv_gamma_lpdf(a | 2, 2);"},
              {"prior_lp(a);", "void prior_lp(real x) { x ~ chi_square(2); }"}},
             "rules out values");
  expect_none({{"s ~ exponential(1); p ~ beta(2, 2); p ~ uniform(-1, 2); u ~ uniform(0, top); u ~ "
                "beta(2, 2);"},
               {"w ~ dirichlet(v); w[1] ~ beta(2, 2); S[1, 1] ~ gamma(2, 2); S ~ wishart(K, S);"},
               {"s ~ normal(0, 1) T[0, ]; low + 1 ~ exponential(1); y ~ uniform(a, b);"},
               {"target += log_mix(p, uniform_lpdf(a | 0, 1), normal_lpdf(a | 0, 1));"},
               {"if (a > 0) target += exponential_lpdf(a | 1);"}});
}

TEST(Lint, ConstantsThatCmdStanWouldDropUnevenly) {
  const std::string mixture =
      "for (i in 1:N) { vector[2] lp = log(head(w, 2)); for (k in 1:2) lp[k] += ";
  const std::string summed = "; target += log_sum_exp(lp); }";
  expect_one(
      {{"if (a > 0) b ~ normal(0, 1);"},
       {"if (a > 0) a ~ normal(0, 2); else a ~ normal(0, 10);"},
       {"int is_high = a > 0; if (is_high) y ~ normal(a, s); else y ~ cauchy(a, s);"},
       {"target += a > 0 ? normal_lupdf(b | 0, 2) : 0;"},
       {"for (i in 1:N) { if (x[i] > a) continue; y[i] ~ normal(b, s); }"},
       {"for (i in 1:N) { n[i] ~ poisson(s); if (x[i] > a) break; }"},
       {"int i = 1; while (x[i] < a) { y[i] ~ normal(b, s); i += 1; }"},
       {"b ~ normal(0, sd[1 + (a > 0)]);"},
       {"target += log_mix(p, normal_lupdf(a | 0, 2), normal_lupdf(a | 0, 10));"},
       {"target += log_mix(p, normal_lupdf(y[1] | a, s), normal_lpdf(y[1] | b, s));"},
       {"target += log_sum_exp({log(p) + poisson_lupmf(n[1] | s), log1m(p)});"},
       {"vector[2] lp; lp[1] = log(p); lp[2] = normal_lupdf(b | a, s); target += log_sum_exp(lp);"},
       {mixture + "normal_lupdf(y[i] | beta[k], sd[k])" + summed},
       {"target += p * normal_lupdf(y | a, s);"},
       {"if (a > 0) prior_lp(b);", "void prior_lp(real x) { x ~ normal(0, 1); }"},
       {"a ~ mine();",
        "real mine_lpdf(real x) { if (x > 0) return normal_lupdf(x | 0, 2); return normal_lupdf(x "
        "| 0, 3); }"},
       {"target += reduce_sum(part_lupdf, to_array_1d(y), 1, p, a);",
        "real part_lpdf(array[] real y, int i, int j, real p, real a) { return log_mix(p, "
        "normal_lupdf(y | a, 2), cauchy_lupdf(y | a, 2)); }"}},
      "CmdStan would give another posterior");
  expect_none({{"for (i in 1:N) if (n[i] == 0) 1 ~ bernoulli(p); else n[i] ~ poisson(s) T[1, ];"},
               {"if (a > 0) target += normal_lpdf(b | 0, 1);"},
               {"for (i in 1:N) if (x[i] > a) y[i] ~ normal(b, s); else y[i] ~ normal(0, t);"},
               {"if (a > 0) n ~ poisson(s); else n ~ poisson(t);"},
               {"if (a > 0) n ~ bernoulli(p);"},
               {"if (a > b) reject(a); else y ~ normal(a, s);"},
               {"if (a > b) target += negative_infinity(); else y ~ normal(a, s);"},
               {"real m = a; if (a > 0) m = b; y ~ normal(m, s); y ~ normal(a, s) T[b, ];"},
               {"for (i in 1:N) if (x[i] > a) break; y ~ normal(a, s);"},
               {"y ~ normal(larger(a, b), s);",
                "real larger(real a, real b) { if (a > b) return a; return b; }"},
               {"for (i in 1:N) target += x[i] * normal_lupdf(y[i] | a, s);"},
               {"target += log_mix(p, normal_lupdf(y[1] | a, s), normal_lupdf(y[1] | b, t));"},
               {mixture + "normal_lupdf(y[i] | beta[k], v[k])" + summed},
               {mixture + "poisson_lupmf(n[i] | v[k])" + summed},
               {"target += mine_lpdf(a | p);",
                "real mine_lpdf(real x, real p) { return log_mix(p, normal_lupdf(x | 0, 2), "
                "normal_lupdf(x | 0, 3)); }"}});
}

TEST(Lint, SaysWhere) {
  const Warnings found = warnings_of({"y ~ normal(0, a);"});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_TRUE(found[0].starts_with(
      "model.stan:5:22: warning: the scale must be positive, but the declaration of a on line 3"))
      << found[0];
}

}  // namespace
}  // namespace mixwell::lang
