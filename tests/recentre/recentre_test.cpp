#include <fmt/format.h>
#include <gtest/gtest.h>

#include <Eigen/LU>
#include <algorithm>
#include <cmath>

#include "mixwell/error.hpp"
#include "mixwell/recentring.hpp"
#include "mixwell/sample.hpp"
#include "mixwell/stan.hpp"
#include "mixwell/target_parts.hpp"
#include "numerics/lanes.hpp"

namespace mixwell {
namespace {

using Vector = std::vector<double>;

struct Case {
  std::string name, parameters, transformed, model;
  // The parameters that are recentred, in order.
  std::string recentred;
  // Given the others, those are exactly standard normal in the fitted chart.
  bool is_exact = false;
};

std::unique_ptr<StanModel> model_of(const Case& given) {
  const std::string text = R"(
      functions {
        void group_lp(vector x, real centre, real spread) { x ~ normal(centre, spread); }
        vector decay(real t, vector state, real rate) { return -rate * state; }
      }
      data { vector[4] y; vector[4] s; array[4] int g; array[4] int n; array[4] int parent; }
      parameters { )" + given.parameters +
                           "} transformed parameters {" + given.transformed + "} model {" +
                           given.model + "}";
  return compile({.text = text}, parse_json_data(R"({"y": [3, -1, 0.5, 2], "s": [0.2, 5, 1, 2],
      "g": [2, 1, 2, 1], "n": [0, 3, 7, 1], "parent": [3, 4, 0, 3]})"),
                 {.disabled_passes = {"all"}, .interpret = true});
}

const std::string hyper = "real mu; real<lower=0> tau;";
const std::string centred = hyper + "vector[4] x;";
const std::string observed = "y ~ normal(x, s);";
const std::string correlated = "vector<lower=0>[2] sd; cholesky_factor_corr[2] L;";

const std::vector<Case> cases{
    {"vectorised", centred, "", "x ~ normal(mu, tau);" + observed, "x", true},
    {"looped", centred, "", "for (j in 1:4) x[j] ~ normal(mu, tau);" + observed, "x", true},
    {"sliced", centred, "", "x[1:2] ~ normal(mu, tau); x[{4, 3}] ~ normal(0, 2 * tau);" + observed,
     "x", true},
    {"declared_first", "vector[4] x;" + hyper, "", observed + "x ~ normal(mu, tau);", "x", true},
    {"summed_first", centred, "real prior = normal_lpdf(x | mu, tau) + normal_lpdf(mu | 0, 5);",
     "target += prior;" + observed, "x", true},
    {"in_a_function", centred, "", "group_lp(x, mu, tau);" + observed, "x", true},
    {"through_variables", centred, "real sd = inv_sqrt(tau);",
     "vector[4] m; for (j in 1:4) m[j] = mu * s[j]; x ~ normal(m, sd);" + observed, "x", true},
    {"rewritten_after_a_store_anywhere", centred, "",
     "vector[4] m; m[mu > 0 ? 1 : 2] = 0; for (j in 1:4) m[j] = mu; x ~ normal(m, tau);" + observed,
     "x", true},
    {"left_after_a_store_anywhere", centred, "",
     "vector[4] m = rep_vector(tau, 4); m[mu > 0 ? 1 : 2] = 1; x ~ normal(mu, m);" + observed, ""},
    {"bounded_scale", "real mu; real<lower=0, upper=100> tau; vector[4] x;", "",
     "x ~ normal(mu, tau);" + observed, "x", true},
    {"branching_scale", centred, "",
     "real sd = 1; if (mu > 0) { sd = tau; if (mu > 1) sd = fmax(sd, 2); } x ~ normal(0, sd);" +
         observed,
     "x", true},
    {"standardised", centred, "",
     "(x - mu) / tau ~ std_normal(); target += -4 * log(tau);" + observed, "x", true},
    {"multiplier", hyper + "vector<offset=mu, multiplier=tau>[4] x;", "",
     "x ~ normal(mu, tau);" + observed, "x", true},
    {"other_multiplier", hyper + "vector<multiplier=sqrt(tau)>[4] x;", "",
     "x ~ normal(mu, tau);" + observed, "x", true},
    {"lognormal", hyper + "vector<lower=0>[4] x;", "",
     "x ~ lognormal(mu, tau); y ~ normal(log(x), s);", "x", true},
    {"matrix", hyper + "matrix[2, 2] x;", "",
     "to_vector(x) ~ normal(mu, tau); y ~ normal(to_vector(x'), s);", "x", true},
    {"with_intercept", centred, "", "x ~ normal(0, tau); y ~ normal(mu + x, 0.5);", "x", true},
    {"crossed", centred + "vector[2] z; real<lower=0> t;", "vector[2] m = t * z;",
     "x ~ normal(0, tau); z ~ std_normal(); y ~ normal(mu + m[g] + x, 0.5);", "x z"},
    {"non_centred", hyper + "vector[4] z;", "vector[4] x = mu + tau * z;",
     "z ~ std_normal();" + observed, "z", true},
    {"non_centred_inline", hyper + "vector[2] z;", "",
     "z ~ std_normal(); for (i in 1:4) y[i] ~ normal(mu + z[g[i]] * s[i] * tau, 1);", "z", true},
    {"scaled_twice", hyper + "real<lower=0> t; vector[4] z;", "vector[4] x = mu + tau * z;",
     "z ~ std_normal(); y ~ normal(t * x, s);", "z", true},
    {"horseshoe", "real<lower=0> tau; vector<lower=0>[4] local; vector[4] z;",
     "vector[4] x = z .* local * tau;", "z ~ normal(0, 1); local ~ cauchy(0, 1);" + observed, "z",
     true},
    {"sum_to_zero", hyper + "sum_to_zero_vector[4] x;", "",
     "x ~ normal(0, tau); y ~ normal(mu + x, 0.5);", "x", true},
    {"scaled_sum_to_zero", hyper + "sum_to_zero_vector[4] z;", "vector[4] x = mu + tau * z;",
     "z ~ std_normal(); y ~ normal(x, 0.5);", "z", true},
    {"funnel", "real v; vector[4] x;", "", "v ~ normal(0, 3); x ~ normal(0, exp(v / 2));", "x",
     true},
    {"nested", centred + "vector[2] m; real<lower=0> t;", "",
     "x ~ normal(m[g], tau); m ~ normal(mu, t);", "x m", true},
    {"tree", centred, "", "for (j in 1:4) x[j] ~ normal(parent[j] > 0 ? x[parent[j]] : mu, tau);",
     "x", true},
    {"autoregression", centred, "", "x[1] ~ normal(0, tau); x[2:] ~ normal(mu * x[:3], tau);", "x",
     true},
    {"differences", centred, "", "x[1] ~ normal(mu, 1); x[2:] - x[:3] ~ normal(0, tau);", "x",
     true},
    {"multi_normal_cholesky", correlated + "vector[2] mu; array[3] vector[2] x;", "",
     "x ~ multi_normal_cholesky(mu, diag_pre_multiply(sd, L));", "x", true},
    {"multi_normal", hyper + "vector[9] x;", "",
     "x ~ multi_normal(rep_vector(mu, 9), add_diag(rep_matrix(tau, 9, 9), 1));", "x", true},
    {"correlated_non_centred", correlated + "matrix[2, 2] z;",
     "matrix[2, 2] x = (diag_pre_multiply(sd, L) * z)';",
     "to_vector(z) ~ std_normal(); y ~ normal(to_vector(x), s);", "z"},
    {"observed_walk", centred, "", "x[2:] ~ normal(x[:3], tau);" + observed, "x"},
    {"student_t", centred + "real<lower=1> nu;", "", "x ~ student_t(nu, mu, tau);" + observed, "x"},
    {"cauchy", centred, "", "x ~ cauchy(mu, tau); n ~ poisson_log(x);", "x"},
    {"double_exponential", centred, "", "x ~ double_exponential(mu, tau);" + observed, "x"},
    {"logistic", centred, "", "x ~ logistic(mu, tau); n ~ binomial_logit(9, x);", "x"},
    {"cut_off", hyper + "vector<lower=0>[4] x;", "", "x ~ normal(mu, tau);" + observed, "x"},
    {"exponential", hyper + "vector<lower=0>[4] x;", "", "x ~ exponential(tau);" + observed, "x"},
    {"gamma", "real<lower=0> a, b; vector<lower=0>[4] x;", "", "x ~ gamma(a, b); n ~ poisson(x);",
     "x"},
    {"beta", "real<lower=0> a, b; vector<lower=0, upper=1>[4] x;", "",
     "x ~ beta(a, b); n ~ binomial(9, x);", "x"},
    // The scale is NaN half of the time, where the density is finite.
    {"untaken_branch", centred, "", "if (mu > 0) x ~ normal(0, sqrt(mu));" + observed, "x"},
    {"cycle", "real a; real b;", "", "a ~ normal(b, 1); b ~ normal(0, exp(a));", "a"},

    {"regression", hyper + "real b;", "", "b ~ normal(0, 5); y ~ normal(mu + b * s, tau);", ""},
    {"soft_constraint", centred, "", "sum(x) ~ normal(0, 0.01);", ""},
    {"own_scale", centred, "", "x ~ normal(mu, exp(x));", ""},
    {"own_mean", centred, "", "x ~ normal(mean(x), tau);", ""},
    {"coefficient", centred, "", "x ~ std_normal(); y ~ normal(mu * x, 1);", ""},
    {"two_bounds", hyper + "vector<lower=0, upper=9>[4] x;", "", "x ~ normal(mu, tau);", ""},
    {"solver", centred, "", "x ~ normal(ode_rk45(decay, y, 0, {1.0}, tau)[1], 1);", ""},
    {"open_loop", centred, "", "real sd = tau; while (sd > 1) sd /= 2; x ~ normal(0, sd);", ""},
    {"bad_index", centred, "", "x[n] ~ normal(x[n], tau);", ""},
};

Vector random_point(const Target& target, Rng& rng) {
  Vector point(target.dimension());
  rng.fill_normal(point);
  return point;
}

// Any points will do: a fit reads the gradient's slope, not the spread of the draws.
Vector fitted_settings(const Target& target, Rng& rng) {
  const auto workspace = target.workspace();
  Vector points;
  Vector gradients;
  for (int n = 0; n < 100; ++n) {
    const Vector point = random_point(target, rng);
    Vector gradient(point.size());
    workspace->log_density_gradient(point, gradient);
    points.insert(points.end(), point.begin(), point.end());
    gradients.insert(gradients.end(), gradient.begin(), gradient.end());
  }
  return target.compilation().recentring()->fit(points, gradients);
}

void check_laws(const Target& target, Chart& chart, Vector z, const Case& given) {
  const auto size = std::ssize(z);
  const auto workspace = target.workspace();
  Vector x(size), x_gradient(size), z_gradient(size), back(size);
  const double log_jacobian = chart.to_target(z, x);
  workspace->log_density_gradient(x, x_gradient);
  chart.from_target(x, back);

  Eigen::MatrixXd jacobian(size, size);
  Vector differences(size);
  for (std::ptrdiff_t k = 0; k < size; ++k) {
    constexpr double step = 1e-6;
    const auto density_at = [&](double shift, Eigen::VectorXd& there) {
      Vector moved = z;
      moved[k] += shift;
      const double log_volume = chart.to_target(moved, {there.data(), moved.size()});
      return log_volume + workspace->log_density({there.data(), moved.size()});
    };
    Eigen::VectorXd above(size), below(size);
    differences[k] = (density_at(step, above) - density_at(-step, below)) / (2 * step);
    jacobian.col(k) = (above - below) / (2 * step);
  }
  EXPECT_NEAR(log_jacobian, std::log(std::abs(jacobian.determinant())), 1e-5);

  chart.pull_back(z, x_gradient, z_gradient);
  std::ptrdiff_t standard = 0;
  std::ptrdiff_t moved = 0;
  for (std::ptrdiff_t k = 0; k < size; ++k) {
    EXPECT_NEAR(back[k], z[k], 1e-9);
    EXPECT_NEAR(z_gradient[k], differences[k], 1e-4 * (1 + std::abs(differences[k]))) << k;
    moved += x[k] != z[k];
    standard += x[k] != z[k] && std::abs(z_gradient[k] + z[k]) < 1e-6;
  }
  if (given.is_exact) {
    EXPECT_GE(moved, 2);
    EXPECT_EQ(standard, moved);
  }
}

TEST(Recentring, FindsHierarchiesHoweverWrittenAndKeepsTheLawsOfAChart) {
  for (const Case& given : cases) {
    SCOPED_TRACE(given.name);
    const auto model = model_of(given);
    const Recentring* recentring = model->compilation().recentring();
    EXPECT_EQ(recentring ? fmt::format("{}", fmt::join(recentring->variables(), " ")) : "",
              given.recentred);
    if (recentring == nullptr) continue;
    Rng rng(1);
    const auto chart = recentring->chart(fitted_settings(*model, rng));
    for (int n = 0; n < 4; ++n) check_laws(*model, *chart, random_point(*model, rng), given);
  }
}

TEST(Recentring, KeepsTheLawsAtEveryVectorWidth) {
  // Its operands are shared, consecutive and scattered, and no vector width divides its sizes.
  const Case given{
      .parameters = hyper + "real b; vector[15] m; array[15] vector[2] x; vector[15] z;",
      .transformed = "vector[15] u = m + tau * z;",
      .model = R"(m ~ normal(mu, tau); z ~ std_normal();
                       for (j in 1:15) {
                         x[j, 1] ~ normal(m[j], 2);
                         x[j, 2] ~ normal(x[16 - j, 1], exp(j % 3 * b));
                         y[j % 4 + 1] ~ normal(u[j] + j * b, 1);
                       })"};
  const auto model = model_of(given);
  Rng rng(1);
  const auto chart = model->compilation().recentring()->chart(fitted_settings(*model, rng));
  const int widest = numerics::vector_width;
  for (numerics::vector_width = 2; numerics::vector_width <= widest; numerics::vector_width *= 2) {
    check_laws(*model, *chart, random_point(*model, rng), given);
  }
  numerics::vector_width = widest;
}

TEST(Recentring, FreesALargeFactorFromSmallerOnesAndSlopesFromIntercepts) {
  const auto model = model_of({.parameters = hyper + "vector[70] a; vector[70] b; vector[2] z;",
                               .transformed = "vector[2] m = tau * z;",
                               .model = R"(a ~ normal(0, tau); b ~ normal(0, tau); z ~ std_normal();
          for (j in 1:70) 1 ~ normal(mu + m[j % 2 + 1] + a[j] + 2 * b[j], 0.5);)"});
  Rng rng(1);
  const auto chart = model->compilation().recentring()->chart(fitted_settings(*model, rng));
  const Vector z = random_point(*model, rng);
  Vector x(z.size()), x_gradient(z.size()), z_gradient(z.size());
  chart->to_target(z, x);
  model->workspace()->log_density_gradient(x, x_gradient);
  chart->pull_back(z, x_gradient, z_gradient);
  for (std::size_t k = 72; k < 142; ++k) EXPECT_NEAR(z_gradient[k], -z[k], 1e-6) << k;
}

TEST(Recentring, IsWhollyNonCentredWithoutDraws) {
  const auto model = model_of(cases[0]);
  const Recentring& recentring = *model->compilation().recentring();
  Vector x(6);
  const Vector z{5, std::log(2), 1, 0, -1, 3};
  EXPECT_NEAR(recentring.chart(recentring.fit({}, {}))->to_target(z, x), 4 * std::log(2), 1e-12);
  for (std::size_t k = 2; k < x.size(); ++k) EXPECT_NEAR(x[k], 5 + 2 * z[k], 1e-12);
}

TEST(Recentring, FollowsAWalkOfAnyLength) {
  const auto model = model_of({.parameters = "real<lower=0> tau; vector[50000] x;",
                               .model = "x[:49999] ~ normal(x[2:], tau);"});
  const Recentring& recentring = *model->compilation().recentring();
  const Vector z(model->dimension(), 1);
  Vector x(z.size());
  EXPECT_NEAR(recentring.chart(recentring.fit({}, {}))->to_target(z, x), 49999, 1e-6);
  EXPECT_NEAR(x[1], 1 + 49999 * std::exp(1), 1e-5);
}

// Given tau, the rest is normal, so the posterior of tau is an integral in one dimension.
double schools_mean(const Data& data, double (*function)(double tau)) {
  double total = 0;
  double mass = 0;
  for (double log_tau = -20; log_tau < 8; log_tau += 0.01) {
    const double tau = std::exp(log_tau);
    double precision = 1.0 / 25;
    double pull = 0;
    double log_density = log_tau - std::log1p(tau * tau / 25);
    for (std::size_t j = 0; j < 8; ++j) {
      const double y = data.at("estimate").values[j];
      const double variance = tau * tau + std::pow(data.at("standard_error").values[j], 2);
      precision += 1 / variance;
      pull += y / variance;
      log_density -= (std::log(variance) + y * y / variance) / 2;
    }
    const double density =
        std::exp(log_density + pull * pull / precision / 2) / std::sqrt(precision);
    total += density * function(tau);
    mass += density;
  }
  return total / mass;
}

TEST(Recentring, GivesEightSchoolsTheirPosteriorInEitherForm) {
  const Data data = read_json_data(MIXWELL_SOURCE_DIR "/examples/eight_schools/data.json");
  for (const std::string form : {"", "<offset=mu, multiplier=tau>"}) {
    SCOPED_TRACE(form);
    const auto model = compile({.text = R"(
        data { vector[8] estimate; vector[8] standard_error; }
        parameters { real mu; real<lower=0> tau; vector)" +
                                        form + R"([8] theta; }
        model {
          mu ~ normal(0, 5); tau ~ cauchy(0, 5); theta ~ normal(mu, tau);
          estimate ~ normal(theta, standard_error);
        }
        generated quantities { real log_tau = log(tau); int in_neck = tau < exp(-2); })"},
                               data);
    const Fit fit = sample(*model, {.seed = 1, .draws = 5000});
    EXPECT_TRUE(fit.verdict().problems.empty());
    const auto expect_mean = [&](const char* name, double (*function)(double)) {
      const Summary summary = fit.summary(name);
      EXPECT_GT(summary.ess_mean, 1000) << name;  // or a stuck chain could pass
      EXPECT_NEAR(summary.mean, schools_mean(data, function), 4 * summary.mcse_mean) << name;
    };
    expect_mean("log_tau", [](double tau) { return std::log(tau); });
    expect_mean("in_neck", [](double tau) { return std::log(tau) < -2 ? 1.0 : 0.0; });
  }
}

TEST(Recentring, InventsNoMassWhereRoundingHidesAnEffect) {
  const auto model = compile({.text = R"(
      parameters { real mu; real<lower=0> v; vector[4] theta; }
      model { mu ~ normal(5, 1); v ~ gamma(0.05, 1); theta ~ normal(mu, sqrt(v)); })"});
  const Fit fit = sample(*model, {.seed = 1, .draws = 500});
  // The true median of log v is -14.4, and the invented mass lay near -100.
  EXPECT_NEAR(std::log(fit.summary("v").q50), -14.4, 6);
  EXPECT_FALSE(fit.verdict().problems.empty());
}

TEST(Recentring, RefusesTheSettingsOfAnotherProgram) {
  const auto model = model_of(cases[0]);
  const Recentring& recentring = *model->compilation().recentring();
  Vector settings = recentring.fit({}, {});
  EXPECT_THROW((void)recentring.chart(Values(settings).subspan(3)), InputError);
  settings.push_back(0);
  EXPECT_THROW((void)recentring.chart(settings), InputError);
  settings.pop_back();
  // A term with a partner that this link does not have.
  settings.back() = 1;
  settings.insert(settings.end(), {3, 0.5});
  EXPECT_THROW((void)recentring.chart(settings), InputError);
}

}  // namespace
}  // namespace mixwell
