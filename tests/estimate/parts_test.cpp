#include <cmath>
#include <numbers>
#include <numeric>

#include "estimate/support.hpp"

namespace mixwell::testing {
namespace {

using std::numbers::pi;
const std::string location = "real mu; real<lower=0> s;";

double normal_lpdf(double y, double mu, double sigma) {
  return -std::pow((y - mu) / sigma, 2) / 2 - std::log(sigma * std::sqrt(2 * pi));
}

double normal_likelihood(double mu, double sigma) {
  double sum = 0;
  for (const double y : {1, 2, 4, 7}) sum += normal_lpdf(y, mu, sigma);
  return sum;
}

const Draws candidate{{"mu", "s"}, {{2, 3}}};

TEST(Likelihood, LeavesOutPriorsHoweverTheyAreWritten) {
  const std::string data = "y ~ normal(mu, s);";
  for (const std::string& body : std::vector<std::string>{
           "mu ~ normal(0, scale); s ~ cauchy(0, 1) T[0, ];" + data,
           "target += -log(s); log(s) ~ normal(0, 1);" + data,
           "target += normal_lpdf(mu | 0, 1) + normal_lpdf(y | mu, s) - normal_lccdf(0 | 0, "
           "scale);",
           "real lp = 0; lp += normal_lpdf(mu | 0, 1); for (v in y) lp += normal_lpdf(v | mu, s); "
           "target += lp;",
           "vector[4] error = y - mu; mu ~ normal(0, 1); error ~ normal(0, s);"}) {
    SCOPED_TRACE(body);
    const auto model = small_model(location, body);
    EXPECT_TRUE(has_priors(*model));
    EXPECT_NEAR(log_densities(*without_priors(*model), candidate)[0], normal_likelihood(2, 3),
                1e-12);
  }
  EXPECT_FALSE(has_priors(*small_model(location, data)));
}

TEST(Likelihood, SeesIntoFunctions) {
  const auto model = model_of(R"(
    functions {
      void prior_lp(real x) { x ~ normal(0, 1); }
      real part_lpdf(array[] real y, int first, int last, real mu, real s) {
        return normal_lpdf(to_vector(y) - mu | 0, s);
      }
    }
    transformed data { array[4] real y = {1, 2, 4, 7}; }
    parameters { real mu; real<lower=0> s; }
    model { prior_lp(mu); target += reduce_sum(part_lpdf, y, 1, mu, s); })");
  EXPECT_NEAR(log_densities(*without_priors(*model), candidate)[0], normal_likelihood(2, 3), 1e-12);
}

TEST(Likelihood, RefusesWhatIsAmbiguous) {
  const auto refuses = [](const std::string& parameters, const std::string& body,
                          const char* words) {
    expect_refusal([&] { without_priors(*small_model(parameters, body)); }, words);
  };
  refuses(location + "vector[4] a;", "a ~ normal(mu, s); y ~ normal(a, 1);", "a depends on mu, s");
  refuses(location + "vector[4] z;", "z ~ std_normal(); y ~ normal(mu + s * z, 1);",
          "hierarchical");
  refuses(location, "mu ~ normal(mean(y), 9); y ~ normal(mu, s);", "uses observed data");
  refuses(location, "target += -dot_self(y - mu) / s^2 / 2; target += -4 * log(s);",
          "may be a prior");
  refuses(location, "y ~ normal(mu, s); target += -scale * abs(mu);", "`observed");
  refuses(location, "mu ~ normal(0, 1);", "no statement has observed data");
  const auto lasso = small_model(location, "y ~ normal(mu, s); target += -scale * abs(mu);");
  EXPECT_NEAR(log_densities(*without_priors(*lasso, {"y"}), candidate)[0], normal_likelihood(2, 3),
              1e-12);
  expect_refusal([&] { without_priors(*lasso, {"z"}); }, "the data are n, scale, y");
}

TEST(Likelihood, GridHasNoJacobianAndKeepsToBounds) {
  const Draws points = grid({{"s", -1, 3, 3}, {"mu", 0, 2, 2}});
  const std::vector<double> found =
      log_densities(*small_model(location, "y ~ normal(mu, s);"), points);
  ASSERT_EQ(found.size(), 6);
  EXPECT_EQ(found[1], -INFINITY);
  EXPECT_NEAR(found[2], normal_likelihood(0, 1), 1e-12);
  EXPECT_NEAR(found[5], normal_likelihood(2, 3), 1e-12);
}

std::vector<double> contributions(const StanModel& model) {
  const std::vector<double> row = generate(*pointwise_of(model).model, candidate).draws.chains[0];
  return {row.begin() + 2, row.end()};
}

TEST(Pointwise, FindsEachObservationAndSumsToTheLikelihood) {
  const std::vector<std::pair<std::string, std::size_t>> cases{
      {"y ~ normal(mu, s);", 4},
      {"for (i in 1:4) { y[i] ~ normal(mu, s); n[i] ~ poisson(s); }", 8},
      {"y ~ normal(mu * y / 9, s) T[0, 8];", 4},
      {"n ~ poisson(s) T[0, 5];", 4},
      {"y[1:3] ~ weibull(mu, s); target += weibull_lccdf(y[4:4] | mu, s);", 4},
      {"y ~ normal_id_glm(rep_matrix(y, 2), mu, [mu, s]', s);", 4},
      {"{y[1:2], y[3:4]} ~ multi_normal([mu, mu]', [[s, 1], [1, s]]);", 2},
      {"for (v in y) target += log_mix(0.3, normal_lpdf(v | mu, s), normal_lpdf(v | 0, 1));", 4},
      {"for (k in n) { if (k == 0) 1 ~ bernoulli(1 / s); "
       "else { 0 ~ bernoulli(1 / s); k ~ poisson(mu) T[1, ]; } }",
       4},
      {"for (i in 1:4) { if (n[i] == 0) continue; y[i] ~ normal(mu, s); }", 2}};
  for (const auto& [body, count] : cases) {
    SCOPED_TRACE(body);
    const auto model = small_model(location, "mu ~ normal(0, 1);" + body);
    const std::vector<double> terms = contributions(*model);
    EXPECT_EQ(terms.size(), count);
    EXPECT_NEAR(std::reduce(terms.begin(), terms.end()),
                log_densities(*likelihood_of(*model), candidate)[0], 1e-10);
  }
  const double mass = std::erfc(-2 / (3 * std::numbers::sqrt2)) / 2;
  EXPECT_NEAR(contributions(*small_model(location, "y ~ normal(mu, s) T[0, ];"))[2],
              normal_lpdf(4, 2, 3) - std::log(mass), 1e-12);
  expect_refusal([] { pointwise_of(*small_model(location, "target += -dot_self(y - mu);")); },
                 "cannot be split");
}

TEST(CrossValidation, EqualsArviZOnTheSameDraws) {
  const Data data = reference("cross_validation");
  Draws draws{{"mu", "sigma"}, std::vector<std::vector<double>>(4)};
  const std::vector<double>& mu = data.at("mu").values;
  for (std::size_t i = 0; i < mu.size(); ++i) {
    std::vector<double>& chain = draws.chains[4 * i / mu.size()];
    chain.insert(chain.end(), {mu[i], data.at("sigma").values[i]});
  }
  std::vector<CrossValidation> results;
  for (const std::string name : {"normal", "logistic"}) {
    const auto model = model_of(
        "data { int N; vector[N] y; } parameters { real mu; real<lower=0> sigma; } model { y ~ " +
            name + "(mu, sigma); }",
        data);
    const CrossValidation& found =
        results.emplace_back(cross_validate(generate(*pointwise_of(*model).model, draws).draws));
    for (const auto& [key, criterion] :
         {std::pair("_loo", found.loo), std::pair("_waic", found.waic)}) {
      const std::vector<double>& wanted = data.at(name + key).values;
      EXPECT_NEAR(criterion.elpd, wanted[0], 1e-9);
      EXPECT_NEAR(criterion.std_error, wanted[1], 1e-9);
      EXPECT_NEAR(criterion.effective_parameters, wanted[2], 1e-9);
    }
    for (std::size_t i = 0; i < found.pareto_k.size(); ++i) {
      EXPECT_NEAR(found.pareto_k[i], data.at(name + "_k").values[i], 1e-9);
      EXPECT_NEAR(found.loo.pointwise[i], data.at(name + "_pointwise").values[i], 1e-9);
    }
  }
  EXPECT_NE(results[0].problems.at(0).find("number 12"), std::string::npos);
  for (const Standing& standing : rank_models(results)) {
    EXPECT_NEAR(-standing.difference, data.at("elpd_diff").values[standing.model], 1e-9);
    EXPECT_NEAR(standing.std_error, data.at("dse").values[standing.model], 1e-9);
    EXPECT_NEAR(standing.weight, data.at("weight").values[standing.model], 2e-3);
  }
  results[1].loo.pointwise.pop_back();
  expect_refusal([&] { rank_models(results); }, "the same data");
}

Evidence evidence_of(const StanModel& model, std::uint64_t seed = 1) {
  return marginal_likelihood(model, sample(model, {.seed = seed, .draws = 1000}).draws, {seed});
}

// Of y ~ normal(mu, 2) with mu ~ normal(0, 3); the posterior is normal(3.15, sqrt(0.9)).
const double normal_evidence =
    normal_likelihood(0, 2) + normal_lpdf(0, 0, 3) - normal_lpdf(0, 3.15, std::sqrt(0.9));

double upper_tail(double score) { return std::erfc(score / std::numbers::sqrt2) / 2; }

TEST(Evidence, MatchesConjugateModelsWithinItsError) {
  struct Case {
    std::string parameters, body;
    double wanted;
    std::string transformed{};
  };
  const std::string data = "y ~ normal(mu, 2);";
  const double cut = normal_evidence + std::log(upper_tail(-0.15 / std::sqrt(0.9)) / upper_tail(1));
  const std::vector<Case> cases{
      {"real mu;", "mu ~ normal(0, 3);" + data, normal_evidence},
      {"real<lower=3> mu;", "mu ~ normal(0, 3);" + data, cut},
      {"real<lower=3> mu;", "mu ~ normal(0, 3) T[3, ];" + data, cut},
      {"real<lower=3> mu;", "target += lp;" + data, cut,
       "real lp = 0; lp += normal_lpdf(mu | 0, 3) - 1 * normal_lccdf(3 | 0, 3);"},
      {"real<lower=0> r;", "r ~ gamma(2, 1); n ~ poisson(r);", std::log(120 / std::pow(5, 6) / 6),
       "real<lower=0> never_negative = 1 / r;"},
      {"real<lower=0, upper=4> p;", "n[2] ~ binomial(10, p / 4);", -std::log(11)},
      {"simplex[4] p;", "n ~ multinomial(p);", -std::log(35)},
      {"simplex[4] p;", "p ~ dirichlet([1, 2, 1, 1]'); n ~ multinomial(p);", std::log(4.0 / 70)},
      // Priors that the data do not touch integrate to one.
      {"real mu; ordered[3] c; cholesky_factor_corr[3] L; cov_matrix[2] S;",
       "mu ~ normal(0, 3); c ~ normal(1, 2); L ~ lkj_corr_cholesky(3); "
       "S ~ wishart(7, identity_matrix(2));" +
           data,
       normal_evidence},
      {"real mu; real<lower=0> t; matrix<lower=0>[2, 2] z; vector[3] x;",
       "mu ~ normal(0, 3); t ~ lognormal(0, 0.2); to_vector(z) ~ normal(0, t); "
       "x[2:3] ~ normal(x[1:2], 1); x[1] ~ std_normal();" +
           data,
       normal_evidence}};
  for (const Case& c : cases) {
    SCOPED_TRACE(c.parameters + c.body);
    const Evidence found = evidence_of(*small_model(c.parameters, c.body, c.transformed));
    EXPECT_LT(found.error, 0.03);
    EXPECT_NEAR(found.log_evidence, c.wanted, 4 * found.error);
  }
}

TEST(Evidence, StatesAnErrorThatIsNeitherTooSmallNorTooLarge) {
  constexpr int runs = 40;
  const auto model = small_model("vector<lower=0>[4] r;", "r ~ exponential(1); n ~ poisson(r);");
  double squares = 0;
  for (int seed = 0; seed < runs; ++seed) {
    const Draws draws = sample(*model, {.seed = seed, .draws = 400}).draws;
    const Evidence found = bridge_sampling(*model, draws, {static_cast<std::uint64_t>(seed)});
    squares += std::pow((found.log_evidence + 8 * std::log(2)) / found.error, 2);
  }
  EXPECT_NEAR(std::sqrt(squares / runs), 1, 4 / std::sqrt(2 * runs));
}

TEST(Evidence, RefusesWhatItCannotNormalise) {
  const Draws draws{{"mu", "s", "a.1", "a.2"}, {{2, 3, 1, 1, 1, 2, 2, 3}}};
  const auto refuses = [&](const std::string& more, const std::string& body, const char* words) {
    const auto model = small_model(location + more, "s ~ exponential(1);" + body);
    expect_refusal([&] { marginal_likelihood(*model, draws); }, words);
  };
  const std::string data = "y ~ normal(mu, s);";
  const std::string all = data + "mu ~ normal(0, 1);";
  refuses("", data, "mu has no prior");
  refuses("", all + "mu ~ normal(1, 1);", "mu has 2 priors");
  refuses("", data + "target += -abs(mu);", "not one of Stan's distributions");
  refuses("", data + "exp(mu) ~ gamma(2, 2);", "not of a parameter itself");
  refuses("", "mu ~ normal(0, 1); target += -dot_self(y - mu);", "written by hand");
  refuses("vector[2] a;", all + "a[1] ~ normal(0, 1);", "an element of a has 0 priors");
  refuses("vector<lower=0>[2] a;", all + "a ~ normal(mu, 1);", "depends on other parameters");
  refuses("vector[2] a;", all + "a[1] ~ normal(a[2], 1); a[2] ~ normal(a[1], 1);", "circle");
  refuses("vector[2] a;", data + "a ~ normal(mu, 1); mu ~ normal(a[1], 1);", "circle");
  refuses("", all + "if (mu > s) reject(mu);", "cuts off an unknown share");
  const auto bounded =
      small_model(location, "s ~ exponential(1);" + all, "real<lower=0> gap = s - mu;");
  expect_refusal([&] { marginal_likelihood(*bounded, draws); }, "cuts off an unknown share");
  const auto guarded = model_of(
      "functions { real kept(real x) { if (x > 1) reject(x); return x; } } "
      "data {} transformed data { real y = 0.3; } parameters { real mu; } "
      "model { mu ~ normal(0, 1); y ~ normal(kept(mu), 1); }");
  const Fit cut = sample(*guarded, {.seed = 1, .draws = 200});
  expect_refusal([&] { marginal_likelihood(*guarded, cut.draws); }, "cuts off an unknown share");
  const Fit other =
      sample(*small_model("real mu;", "mu ~ normal(0, 1);"), {.seed = 1, .draws = 200});
  expect_refusal(
      [&] { bridge_sampling(*small_model("real mu;", "mu ~ normal(1, 1);"), other.draws); },
      "not of this program");
}

TEST(Generate, GivesEachChainItsOwnStream) {
  const auto model = model_of(
      "parameters { real<lower=0> s; } generated quantities { real x = normal_rng(0, s); }");
  const Draws stored{{"lp__", "other", "s"}, {{-1, 0, 0.1}, {-2, 0, 0.1}}};
  const Draws made = generate(*model, stored, {.seed = 1, .threads = 1}).draws;
  EXPECT_EQ(made.names, (std::vector<std::string>{"lp__", "s", "x"}));
  EXPECT_EQ(made["s"], stored["s"]);
  EXPECT_NE(made["x"][0], made["x"][1]);
  EXPECT_EQ(made.chains, generate(*model, stored, {.seed = 1, .threads = 2}).draws.chains);
  expect_refusal([&] { generate(*model, {{"s"}, {{-1}}}); }, "breaks a constraint");
  expect_refusal([&] { generate(*model, {{"t"}, {{1}}}); }, "the parameter s");
}

void expect_moments(const Draws& draws, const std::string& column, double mean, double sd) {
  const Summary found = summarize(draws[column], draws.chains.size());
  EXPECT_NEAR(found.mean, mean, 4 * found.mcse_mean) << column;
  // Allows for a kurtosis of 9.
  expect_relative(found.sd, sd, 4 * std::sqrt(2 / found.ess_mean));
}

TEST(Generate, FindsAGroupByItsLabel) {
  const Draws draws{.names = {"level.1", "level.2", "level.3"},
                    .chains = {{10, 20, 30}},
                    .labels = {{"level", {{"a", "b", "c"}}}}};
  const auto levels_of = [&](const std::vector<std::string>& labels) {
    const auto model = compile({.text = "data { int J; array[2] int<lower=1, upper=J> group; }"
                                        "parameters { vector[J] level; }"},
                               {{"J", {{}, {2}}}, {"group", {{2}, {1, 2}, "", labels}}});
    return generate(*model, draws).draws.chains[0];
  };
  EXPECT_EQ(levels_of({"b", "c"}), (std::vector<double>{20, 30}));
  EXPECT_THROW(levels_of({"c", "d"}), InputError);
}

TEST(Prior, IsDrawnExactlyInTheOrderOfDependence) {
  const auto model = small_model(
      "vector[3] x; real<lower=0> t; real<lower=1, upper=3> u; ordered[2] c; simplex[2] p;",
      "y ~ normal(x[1], 2); x[2:3] ~ normal(x[1:2], 1); x[1] ~ normal(m, 1); t ~ normal(0, 1); "
      "c ~ std_normal(); n ~ binomial_logit(5, logit(p[1]));",
      "real m = 2 * u;");
  const PriorDraws prior = draw_from_prior(*model);
  EXPECT_EQ(prior.obstacle, "");
  const Draws draws = generate(*with_simulated_data(*model), prior.draws).draws;
  expect_moments(draws, "t", std::sqrt(2 / pi), std::sqrt(1 - 2 / pi));
  expect_moments(draws, "x.3", 4, std::sqrt(4.0 / 3 + 3));
  expect_moments(draws, "c.2", 1 / std::sqrt(pi), std::sqrt(1 - 1 / pi));
  expect_moments(draws, "y_sim.4", 4, std::sqrt(4.0 / 3 + 5));
  expect_moments(draws, "n_sim.1", 2.5, std::sqrt(35.0 / 12));
}

TEST(Prior, FallsBackOnAChainAndRefusesAnImproperOne) {
  const PriorDraws prior =
      draw_from_prior(*small_model("real mu;", "target += -abs(mu); y ~ normal(mu, 1);"));
  EXPECT_NE(prior.obstacle, "");
  expect_moments(prior.draws, "mu", 0, std::numbers::sqrt2);
  expect_refusal([] { draw_from_prior(*small_model("real mu;", "y ~ normal(mu, 1);")); },
                 "improper");
  expect_refusal([] { with_simulated_data(*small_model(location, "y[2:4] ~ normal(y[1:3], s);")); },
                 "depends on observed data");
}

}  // namespace
}  // namespace mixwell::testing
