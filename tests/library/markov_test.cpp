// Hidden Markov models in which the probability of a state underflows, and later matters.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "library/harness.hpp"

namespace mixwell::testing {
namespace {

// `by_paths` adds up every path through three states, and `by_hand` is the usual forward algorithm.
constexpr const char* functions = R"(
functions {
  real by_paths(matrix L, matrix G, vector rho, int time, int state) {
    int N = cols(L);
    real total = negative_infinity();
    for (code in 1:729) {
      array[N] int z;
      int rest = code - 1;
      for (n in 1:N) { z[n] = rest % 3 + 1; rest = rest %/% 3; }
      int counts = rho[z[1]] > 0 && (time == 0 || z[time] == state);
      for (n in 2:N) counts = counts && G[z[n - 1], z[n]] > 0;
      if (counts) {
        real path = log(rho[z[1]]) + L[z[1], 1];
        for (n in 2:N) path += log(G[z[n - 1], z[n]]) + L[z[n], n];
        total = log_sum_exp(total, path);
      }
    }
    return total;
  }
  real by_hand(matrix L, matrix G, vector rho) {
    vector[3] alpha = log(rho) + L[:, 1];
    for (n in 2:cols(L)) {
      vector[3] next;
      for (k in 1:3) next[k] = log_sum_exp(alpha + log(G[:, k])) + L[k, n];
      alpha = next;
    }
    return log_sum_exp(alpha);
  }
}
)";

struct Chain {
  const char* transitions;
  const char* start;
};

const Chain chains[] = {
    {"[[p, 1 - p, 0], [0, 0.7, 0.3], [0, 0, 1]]", "[1, 0, 0]'"},
    {"[[1, 0, 0], [0, p, 1 - p], [0, 0.5, 0.5]]", "[p, 1 - p, 0]'"},
    {"[[0, 1, 0], [0, p, 1 - p], [1, 0, 0]]", "[0.2, 0.3, 0.5]'"},
    {"[[p, 1 - p, 0], [0.5, 0.5, 0], [0.2, 0.3, 0.5]]", "[0.5, 0.5, 0]'"},
    {"[[p, 1 - p, 1e-250], [1e-200, 1, 1e-300], [1e-280, 1e-150, 1]]", "[1, 1e-290, 1e-200]'"},
    {"[[p, 0.1, 0.9 - p], [0.2, 0.7, 0.1], [0.3, 0.3, 0.4]]", "[0, 1, 0]'"},
};

// The log densities are of observations near one state's mean or another's, `gap` apart.
std::string program_for(const Chain& chain, int length, std::string_view density,
                        std::string_view generated = "") {
  return fmt::format(R"({}
      transformed data {{ array[6] real y = {{0, 2, 0, 1, 0.1, 0}}; }}
      parameters {{ real gap; real p; }}
      transformed parameters {{
        matrix[3, {}] L;
        for (n in 1:cols(L)) for (k in 1:3) L[k, n] = normal_lpdf(gap * y[(n - 1) % 6 + 1] | gap * (k - 1), 1);
      }}
      model {{ matrix[3, 3] G = {}; vector[3] rho = {}; target += {}; }}
      generated quantities {{ matrix[3, 3] G = {}; vector[3] rho = {}; {} }})",
                     functions, length, chain.transitions, chain.start, density, chain.transitions,
                     chain.start, generated);
}

void expect_same(const Chain& chain, int length, std::string_view density, std::string_view exact) {
  SCOPED_TRACE(fmt::format("{} with {}", density, chain.transitions));
  const auto model = compile_text(program_for(chain, length, density), Backend::machine_code);
  const auto reference = compile({.text = program_for(chain, length, exact)}, {},
                                 {.disabled_passes = {"all"}, .interpret = true});
  for (const double gap : {1.0, 12.0, 45.0}) {
    const std::vector<double> point{gap, 0.6};
    const Evaluation got = evaluate(*model, point), wanted = evaluate(*reference, point);
    EXPECT_NEAR(got.value, wanted.value, 1e-11 * std::abs(wanted.value)) << gap;
    for (std::size_t k = 0; k < point.size(); ++k)
      EXPECT_NEAR(got.gradient[k], wanted.gradient[k], 1e-8 * (1 + std::abs(wanted.gradient[k])));
  }
}

TEST(Markov, TheMarginalIsTheSumOverPaths) {
  for (const Chain& chain : chains)
    expect_same(chain, 6, "hmm_marginal(L, G, rho)", "by_paths(L, G, rho, 0, 0)");
}

// A long series takes the passes that defer and multiply logs.
TEST(Markov, AForwardAlgorithmByHandLosesNoState) {
  for (const Chain& chain : chains)
    expect_same(chain, 600, "by_hand(L, G, rho)", "hmm_marginal(L, G, rho)");
}

TEST(Markov, StatesAndPathsFollowTheSumOverPaths) {
  for (const Chain& chain : chains) {
    const auto model = compile_text(program_for(chain, 6, "0", R"(
        real worst_error = 0;
        real least_chance = 1;
        {
          matrix[3, 6] chances = hmm_hidden_state_prob(L, G, rho);
          array[6] int path = hmm_latent_rng(L, G, rho);
          for (n in 1:6) {
            for (k in 1:3) {
              real exact = exp(by_paths(L, G, rho, n, k) - by_paths(L, G, rho, 0, 0));
              worst_error += abs(chances[k, n] - exact);
              if (path[n] == k) least_chance = fmin(least_chance, exact);
            }
          }
        })"),
                                    Backend::machine_code);
    std::vector<double> draw(model->column_names().size());
    Rng rng(1, 0);
    model->workspace()->write_draw(std::vector{45.0, 0.6}, rng, draw);
    EXPECT_LT(draw[draw.size() - 2], 1e-9) << chain.transitions;
    EXPECT_GT(draw.back(), 1e-4) << chain.transitions;
  }
}

TEST(Markov, AStateComesBackAfterOneOutlier) {
  const char* arguments =
      "([[0, 0, -1012.5, 0, 0], [-1012.5, -1012.5, 0, -1012.5, -1012.5]], [[0.9, 0.1], [0, 1]], "
      "[1, 0]')";
  EXPECT_NEAR(evaluate(fmt::format("hmm_marginal{}", arguments)).value, -1012.5 + 4 * std::log(0.9),
              1e-10);
  EXPECT_NEAR(evaluate(fmt::format("hmm_hidden_state_prob{}[1, 5]", arguments)).value, 1, 1e-12);
}

TEST(Markov, ImpossibleObservationsHaveNoDensity) {
  EXPECT_EQ(
      evaluate("hmm_marginal([[0, negative_infinity()], [-900, 0]], [[1, 0], [0, 1]], [1, 0]')")
          .value,
      -INFINITY);
}

TEST(Markov, ASumOfLogsKeepsItsTinyFactors) {
  const auto model = compile_text(R"(
      parameters { vector[200] x; }
      model { for (n in 1:200) target += log(exp(x[n]) + exp(2 * x[n])); })",
                                  Backend::machine_code);
  std::vector<double> point(200);
  double wanted = 0;
  for (std::size_t n = 0; n < point.size(); ++n) {
    point[n] = n % 7 == 0 ? 350 : -3.5 * static_cast<double>(n);
    wanted += std::max(point[n], 2 * point[n]) + std::log1p(std::exp(-std::abs(point[n])));
  }
  EXPECT_NEAR(evaluate(*model, point).value, wanted, 1e-9);
}

}  // namespace
}  // namespace mixwell::testing
