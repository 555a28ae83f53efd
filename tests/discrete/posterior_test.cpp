// Whole runs against posteriors that are known by enumeration.

#include <fmt/format.h>

#include <bit>
#include <map>
#include <numeric>

#include "core/support.hpp"
#include "mixwell/stan.hpp"
#include "mixwell/stan_parts.hpp"

namespace mixwell::testing {
namespace {

using Vector = std::vector<double>;

// Posterior moments, mixed over every value of the integers.
class Exact {
 public:
  void next(double log_weight) { total_ += weight_ = std::exp(log_weight); }
  void add(const std::string& name, double mean, double variance = 0) {
    sums_[name][0] += weight_ * mean;
    sums_[name][1] += weight_ * (variance + mean * mean);
  }

  [[nodiscard]] ::testing::AssertionResult matches(const Draws& draws) const {
    for (const auto& [name, sums] : sums_) {
      const double mean = sums[0] / total_;
      auto result = has_moments(draws, name, mean, std::sqrt(sums[1] / total_ - mean * mean));
      if (!result) return result;
    }
    return ::testing::AssertionSuccess();
  }

 private:
  double weight_ = 0, total_ = 0;
  std::map<std::string, std::array<double, 2>> sums_;
};

// Regression with unit noise and independent normal priors, updated row by row.
struct Regression {
  Regression(Vector prior_mean, double prior_variance)
      : mean(std::move(prior_mean)), covariance(mean.size(), Vector(mean.size())) {
    for (std::size_t k = 0; k < mean.size(); ++k) covariance[k][k] = prior_variance;
  }

  void observe(const Vector& x, double y) {
    Vector gain;
    for (const Vector& row : covariance) gain.push_back(dot(row, x));
    const double variance = 1 + dot(gain, x);
    const double surprise = y - dot(mean, x);
    log_evidence -= (std::log(variance) + surprise * surprise / variance) / 2;
    for (std::size_t i = 0; i < x.size(); ++i) {
      mean[i] += gain[i] * surprise / variance;
      for (std::size_t j = 0; j < x.size(); ++j) covariance[i][j] -= gain[i] * gain[j] / variance;
    }
  }

  void add_to(Exact& exact, const std::string& name) const {
    for (std::size_t k = 0; k < mean.size(); ++k) {
      exact.add(fmt::format("{}.{}", name, k + 1), mean[k], covariance[k][k]);
    }
  }

  static double dot(const Vector& a, const Vector& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }

  Vector mean;
  std::vector<Vector> covariance;
  double log_evidence = 0;
};

double log_beta(double a, double b) { return std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b); }
void add_beta(Exact& exact, const std::string& name, double a, double b) {
  exact.add(name, a / (a + b), a * b / ((a + b) * (a + b) * (a + b + 1)));
}

DataValue array(const Vector& values) { return {{values.size()}, values}; }
DataValue count(const Vector& values) { return {{}, {static_cast<double>(values.size())}}; }

// By every route that integers can take. `wrong` is the answer under a slightly different prior.
void expect_posterior(const Target& model, const Exact& exact, const Exact& wrong) {
  const std::vector<SampleOptions> routes{
      {}, {.sum_out = false}, {.method = Method::gibbs}, {.method = Method::metropolis}};
  for (SampleOptions options : routes) {
    options.seed = 1;
    options.draws = options.method == Method::metropolis ? 8000 : 3000;
    const Fit fit = sample(model, options);
    EXPECT_TRUE(exact.matches(fit.draws)) << fit.method << ", sum_out " << options.sum_out;
    EXPECT_FALSE(wrong.matches(fit.draws)) << fit.method << ", sum_out " << options.sum_out;
  }
}

TEST(Posteriors, ChangePoint) {
  // Few enough values to be summed out or tried one by one, and too many for either.
  for (const std::size_t length : {20, 90}) {
    Vector y;
    for (std::size_t t = 0; t < length; ++t) y.push_back(t * 7 % 5 + (2 * t < length ? 3 : 1));
    const auto answer = [&](double prior_rate) {
      Exact exact;
      for (std::size_t k = 1; k < length; ++k) {
        const double early = 1 + std::accumulate(y.begin(), y.begin() + k, 0.0);
        const double late = 1 + std::accumulate(y.begin() + k, y.end(), 0.0);
        const double before = prior_rate + k, after = prior_rate + length - k;
        exact.next(std::lgamma(early) - early * std::log(before) + std::lgamma(late) -
                   late * std::log(after));
        exact.add("k", k);
        exact.add("early", early / before, early / before / before);
        exact.add("late", late / after, late / after / after);
      }
      return exact;
    };
    const auto model = compile({.text = R"(
        data { int T; array[T] int y; }
        parameters { real<lower=0> early; int<lower=1, upper=T - 1> k; real<lower=0> late; }
        model {
          [early, late] ~ exponential(1);
          y[:k] ~ poisson(early);
          for (t in k + 1:T) y[t] ~ poisson(late);
        })"},
                               {{"T", count(y)}, {"y", array(y)}});
    expect_posterior(*model, answer(1), answer(3));
  }
}

const Vector outcomes{-1.9, -0.4, 0.1, 1.4, 2.6, -1.1, 0.7, 1.9};

TEST(Posteriors, MixtureWithLabels) {
  const auto answer = [](double prior_count) {
    Exact exact;
    for (unsigned bits = 0; bits < 1U << outcomes.size(); ++bits) {
      Regression means({-1, 1}, 0.5);
      for (std::size_t n = 0; n < outcomes.size(); ++n) {
        const double second = bits >> n & 1;
        means.observe({1 - second, second}, outcomes[n]);
      }
      const double a = prior_count + outcomes.size() - std::popcount(bits),
                   b = 2 + std::popcount(bits);
      exact.next(means.log_evidence + log_beta(a, b));
      means.add_to(exact, "mu");
      add_beta(exact, "theta.1", a, b);
      exact.add("z.3", 1 + (bits >> 2 & 1));
      exact.add("together", (bits >> 1 & 1) == (bits >> 6 & 1));
    }
    return exact;
  };
  const auto model = compile({.text = R"(
      data { int N; vector[N] y; }
      parameters { array[N] int<lower=1, upper=2> z; simplex[2] theta; vector[2] mu; }
      model {
        theta ~ dirichlet([2, 2]);
        mu ~ normal([-1, 1], sqrt(0.5));
        z ~ categorical(theta);
        y ~ normal(mu[z], 1);
      }
      generated quantities { int together = z[2] == z[7]; })"},
                             {{"N", count(outcomes)}, {"y", array(outcomes)}});
  expect_posterior(*model, answer(2), answer(2.5));
}

TEST(Posteriors, SpikeAndSlab) {
  Vector design;
  for (std::size_t i = 0; i < 4 * outcomes.size(); ++i) {
    design.push_back(std::sin(1.7 * i * i) + (i % 4 == 0 ? outcomes[i / 4] / 3 : 0));
  }
  const auto answer = [&](double chance) {
    Exact exact;
    for (unsigned bits = 0; bits < 16; ++bits) {
      Regression slab(Vector(4), 1);
      for (std::size_t n = 0; n < outcomes.size(); ++n) {
        Vector x;
        for (int p = 0; p < 4; ++p) x.push_back(design[4 * n + p] * (bits >> p & 1));
        slab.observe(x, outcomes[n]);
      }
      exact.next(slab.log_evidence + std::popcount(bits) * std::log(chance / (1 - chance)));
      slab.add_to(exact, "slab");
      for (int p = 0; p < 4; ++p) exact.add(fmt::format("included.{}", p + 1), bits >> p & 1);
    }
    return exact;
  };
  const auto model = compile(
      {.text = R"(
      data { int N; matrix[N, 4] X; vector[N] y; }
      parameters { array[4] int<lower=0, upper=1> included; vector[4] slab; }
      model {
        included ~ bernoulli(0.3);
        slab ~ std_normal();
        y ~ normal(X * (to_vector(included) .* slab), 1);
      })"},
      {{"N", count(outcomes)}, {"X", {{outcomes.size(), 4}, design}}, {"y", array(outcomes)}});
  expect_posterior(*model, answer(0.3), answer(0.35));
}

TEST(Posteriors, UnknownPopulationSize) {
  const Vector seen{141, 152, 137, 160, 149};
  const auto answer = [&](double prior_shape) {
    Exact exact;
    for (double size = 160; size < 20'000; ++size) {
      double log_weight =
          std::lgamma(size + prior_shape) - std::lgamma(size + 1) - size * std::log(1.01);
      double a = 4, b = 6;
      for (const double y : seen) {
        log_weight += std::lgamma(size + 1) - std::lgamma(size - y + 1) - std::lgamma(y + 1);
        a += y;
        b += size - y;
      }
      exact.next(log_weight + log_beta(a, b));
      exact.add("size", size);
      add_beta(exact, "p", a, b);
    }
    return exact;
  };
  const auto model = compile({.text = R"(
      data { int J; array[J] int seen; }
      parameters { int size; real<lower=0, upper=1> p; }
      model { size ~ neg_binomial(4, 0.01); p ~ beta(4, 6); seen ~ binomial(size, p); })"},
                             {{"J", count(seen)}, {"seen", array(seen)}});
  expect_posterior(*model, answer(4), answer(6));
}

TEST(Posteriors, MissingCovariate) {
  const Vector x{0, NAN, NAN, 1, 1, 0, NAN, NAN};
  const std::vector<std::size_t> gaps{1, 2, 6, 7};
  const auto answer = [&](double prior_count) {
    Exact exact;
    for (unsigned bits = 0; bits < 16; ++bits) {
      Vector filled = x;
      for (std::size_t k = 0; k < gaps.size(); ++k) filled[gaps[k]] = bits >> k & 1;
      Regression beta({0, 0}, 4);
      for (std::size_t n = 0; n < x.size(); ++n) beta.observe({1, filled[n] - 0.5}, outcomes[n]);
      const double a = prior_count + 2 + std::popcount(bits), b = 1 + 6 - std::popcount(bits);
      exact.next(beta.log_evidence + log_beta(a, b));
      beta.add_to(exact, "beta");
      add_beta(exact, "share", a, b);
      for (const std::size_t n : gaps) exact.add(fmt::format("x.{}", n + 1), filled[n]);
    }
    return exact;
  };
  const auto model =
      compile({.text = R"(
      data { int N; array[N] int<lower=0, upper=1> x; vector[N] y; }
      transformed data { vector[size(x)] centred = to_vector(x) - 0.5; }
      parameters { vector[2] beta; real<lower=0, upper=1> share; }
      model {
        beta ~ normal(0, 2);
        x ~ bernoulli(share);
        y ~ normal(beta[1] + beta[2] * centred, 1);
      })"},
              {{"N", count(x)}, {"x", array(x)}, {"y", array(outcomes)}}, {.missing = {"x"}});
  expect_posterior(*model, answer(1), answer(1.5));
}

// Two groups of labels that take turns, and counts that move by slices in step.
TEST(Posteriors, ChainOfLabelsAndLatentCounts) {
  const auto answer = [](double stays) {
    Exact exact;
    for (unsigned bits = 0; bits < 1U << outcomes.size(); ++bits) {
      double log_weight = std::popcount((bits ^ bits >> 1) & 127) * std::log((1 - stays) / stays);
      for (std::size_t n = 0; n < outcomes.size(); ++n) {
        log_weight -= std::pow(outcomes[n] - (bits >> n & 1), 2) / 2;
      }
      exact.next(log_weight);
      for (const int n : {0, 3, 6}) exact.add(fmt::format("z.{}", n + 1), bits >> n & 1);
      // What was missed of a Poisson count is Poisson too.
      for (const int n : {1, 17, 30})
        exact.add(fmt::format("total.{}", n), 9 * n + 7.0 * n, 7.0 * n);
      exact.add("x", 0, 1);
    }
    return exact;
  };
  const auto model = compile({.text = R"(
      data { vector[8] y; }
      parameters { array[8] int<lower=0, upper=1> z; array[30] int<lower=0> total; real x; }
      model {
        for (n in 2:8) (z[n] == z[n - 1]) ~ bernoulli(0.8);
        y ~ normal(z, 1);
        for (n in 1:30) { total[n] ~ poisson(14 * n); 9 * n ~ binomial(total[n], 0.5); }
        x ~ std_normal();
      })"},
                             {{"y", array(outcomes)}});
  const Fit fit = sample(*model, {.seed = 1, .draws = 2000});
  EXPECT_TRUE(answer(0.8).matches(fit.draws));
  EXPECT_FALSE(answer(0.7).matches(fit.draws));
}

Fit run(const std::string& program, const std::string& json = "{}",
        const std::vector<std::string>& missing = {}, SampleOptions options = {}) {
  options.seed = 1;
  return sample(*compile({.text = program}, parse_json_data(json), {.missing = missing}), options);
}

TEST(Integers, BoundsMayDependOnOtherParameters) {
  const Fit fit = run(R"(
      parameters {
        int<lower=1, upper=4> a;
        int<lower=a, upper=4> b;
        real<lower=0, upper=b> x;
      })",
                      "{}", {}, {.draws = 3000});
  Exact exact;
  for (int a = 1; a <= 4; ++a) {
    for (int b = a; b <= 4; ++b) {
      exact.next(std::log(b));
      exact.add("a", a);
      exact.add("b", b);
      exact.add("x", b / 2.0, b * b / 12.0);
    }
  }
  EXPECT_TRUE(exact.matches(fit.draws));
}

TEST(Integers, AloneTheyTakeGibbsSteps) {
  const Fit fit = run(R"(
      parameters { int<upper=-1> k; array[2, 2] int<lower={{0, 5}, {-3, 2}}, upper=5> m; }
      model { -k - 1 ~ poisson(300); })");
  EXPECT_EQ(fit.method, "gibbs");
  EXPECT_EQ(fit.ending, Ending::converged);
  EXPECT_TRUE(has_moments(fit.draws, "k", -301, std::sqrt(300)));
  EXPECT_TRUE(has_moments(fit.draws, "m.2.1", 1, std::sqrt(80 / 12.0)));
  EXPECT_TRUE(fit.summary("m.1.2").is_constant);
  EXPECT_TRUE(fit.verdict().problems.empty());
  const std::vector<Probability> shares = fit.summary("m.2.2").probabilities;
  ASSERT_EQ(shares.size(), 4);
  EXPECT_EQ(shares[3].value, 5);
  EXPECT_NEAR(shares[3].share, 0.25, 4 * std::sqrt(0.25 * 0.75 / fit.draws.total_rows()));
  EXPECT_TRUE(mentions(fit.report(), fmt::format("5: {:.3f}", shares[3].share)));
}

TEST(Integers, AStartIsFoundWhereTheDataPinThemDown) {
  const Fit fit = run(R"(
      parameters { array[200] int<lower=1, upper=3> z; }
      model {
        for (n in 1:200) if (n % 5 == 0 && z[n] != n / 5 % 3 + 1) reject("seen");
        for (n in 2:200) if (z[n] == z[n - 1]) reject("never stays");
      })",
                      "{}", {}, {.warmup = 5, .draws = 5});
  EXPECT_EQ(fit.draws["z.10"], Vector(20, 3));
}

TEST(Integers, InitialValuesAreTaken) {
  const std::string program = R"(
      parameters { int<lower=0> k; real x; }
      model { if (k != 777777) reject("elsewhere"); x ~ std_normal(); })";
  const auto from = [&](double k) {
    return run(program, "{}", {}, {.draws = 5, .init = {{{"k", {{}, {k}}}}}});
  };
  EXPECT_EQ(from(777777).draws["k"][0], 777777);
  EXPECT_TRUE(mentions(message_of([&] { from(1.5); }), "declared as an int"));
  EXPECT_TRUE(mentions(message_of([&] { from(-1); }), "must be at least 0"));
}

TEST(Integers, AnIndexOutOfRangeEndsTheRunUnlessItsValueIsRuledOut) {
  for (const bool sum_out : {true, false}) {
    const auto with = [&](const std::string& prior) {
      return run(
          "parameters { array[40] int<lower=1, upper=4> z; vector[3] mu; } model { "
          "mu ~ std_normal(); " +
              prior + " for (n in 1:40) target += 0.01 * mu[z[n]]; }",
          "{}", {}, {.draws = 20, .init = {{{"z", {{40}, Vector(40, 1)}}}}, .sum_out = sum_out});
    };
    EXPECT_TRUE(mentions(message_of([&] { with(""); }), "index 4 is out of range for mu"));
    EXPECT_EQ(std::ranges::max(with("z ~ categorical([0.2, 0.3, 0.5]');").draws["z.7"]), 3);
    EXPECT_EQ(std::ranges::max(with("z ~ categorical([0.2, 0.3, 0.5, 0]');").draws["z.7"]), 3);
  }
}

TEST(Integers, MethodsThatCannotMoveThemSaySo) {
  const auto model = compile({.text = R"(
      parameters { int<lower=0> k; real x; } model { k ~ poisson(3); x ~ normal(k, 1); })"});
  for (const Method method :
       {Method::ensemble, Method::tempering, Method::smc, Method::rejection}) {
    EXPECT_TRUE(mentions(message_of([&] { sample(*model, {.method = method}); }),
                         "cannot move integers; these would work: nuts"));
  }
  const Draws draws = sample(*model, {.seed = 1, .draws = 50}).draws;
  EXPECT_TRUE(mentions(message_of([&] { optimize(*model); }), "has integers"));
  EXPECT_TRUE(mentions(message_of([&] { approximate(*model); }), "has integers"));
  EXPECT_TRUE(mentions(message_of([&] { marginal_likelihood(*model, draws); }), "has integers"));
  EXPECT_TRUE(mentions(message_of([] { run("parameters { int<lower=2, upper=1> k; }"); }),
                       "can have no value"));
  EXPECT_TRUE(mentions(message_of([] { run("parameters { int k; }"); }), "improper"));
}

TEST(Integers, LabelSwitchingIsNamed) {
  const auto verdict = [](const std::string& type) {
    return format_verdict(
        run("parameters { array[12] int<lower=1, upper=2> z; " + type + R"([2] mu; }
        model { mu ~ normal(0, 9); for (n in 1:12) n % 2 * 16 - 8 ~ normal(mu[z[n]], 1); })",
            "{}", {}, {.chains = 8, .draws = 500})
            .verdict());
  };
  EXPECT_TRUE(mentions(verdict("vector"), "label switching"));
  EXPECT_FALSE(mentions(verdict("ordered"), "label switching"));
}

TEST(MissingData, RealsBecomeParametersNamedForTheirPlaces) {
  const std::string program = R"(
      data { matrix<lower=0>[2, 2] m; real y; int<lower=0> n; int<upper=n> k; }
      transformed data { int R = rows(m); real sum = 0; for (x in m) sum += x; }
      parameters { vector[R] unused; }
      model {
        unused ~ std_normal();
        to_vector(m) ~ exponential(2);
        y ~ normal(sum, 1);
        n ~ poisson(2);
      })";
  const std::string json = R"({"m": [[1, NaN], [NaN, 2]], "y": NaN, "n": NaN, "k": 1})";
  const Fit fit = run(program, json, {"m", "y", "n"}, {.draws = 10000});
  EXPECT_EQ(fmt::to_string(fmt::join(fit.draws.names.end() - 6, fit.draws.names.end(), " ")),
            "m.2.1 m.1.2 y n unused.1 unused.2");
  EXPECT_TRUE(has_moments(fit.draws, "m.1.2", 0.5, 0.5));
  EXPECT_TRUE(has_moments(fit.draws, "y", 4, std::sqrt(1.5)));
  const double mean = 2 / -std::expm1(-2);
  EXPECT_TRUE(has_moments(fit.draws, "n", mean, std::sqrt(mean * (3 - mean))));
  EXPECT_TRUE(mentions(message_of([&] { run(program, json, {"m", "y"}); }), "n is nan"));
}

TEST(MissingData, MistakesAreNamed) {
  const auto fails = [](const std::string& program, const std::string& name = "x") {
    return message_of([&] { run(program, R"({"x": [-1, NaN]})", {name}); });
  };
  const std::string data = "data { array[2] int x; } ";
  EXPECT_TRUE(mentions(fails(data, "X"), "does not declare"));
  EXPECT_TRUE(mentions(fails("data { vector<lower=0>[2] x; }"), "x[1] is -1"));
  EXPECT_TRUE(mentions(fails("data { simplex[2] x; }"), "cannot have missing entries"));
  EXPECT_TRUE(mentions(fails("data { vector[3] x; }"), "declared of size 3"));
  EXPECT_TRUE(
      mentions(fails(data + "transformed data { int K = max(x); } parameters { vector[K] b; }"),
               "the size of 'b' depends on 'K'"));
  EXPECT_TRUE(mentions(fails(data + "transformed data { real r = normal_rng(x[2], 1); }"),
                       "cannot be random"));
}

}  // namespace
}  // namespace mixwell::testing
