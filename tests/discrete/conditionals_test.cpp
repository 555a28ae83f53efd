// Conditionals and sums against the whole density. MIXWELL_PROGRAMS=FIRST:COUNT runs other
// programs.

#include <fmt/core.h>

#include <numeric>

#include "compiler/evaluation.hpp"
#include "core/support.hpp"
#include "discrete/random_labels.hpp"
#include "inference/samplers/sweep.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::testing {
namespace {

using Point = std::vector<double>;

std::vector<std::size_t> all_coordinates(const Target& target) {
  std::vector<std::size_t> all(target.dimension());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::optional<Point> possible_point(const Target& target, unsigned seed) {
  Rng rng(seed);
  for (int attempt = 0; attempt < 12; ++attempt) {
    Point point = random_point(target, seed + attempt);
    samplers::start_integers(target, point, rng, attempt);
    samplers::repair_integers(target, point, rng);
    if (std::isfinite(target.workspace()->log_density(point))) return point;
  }
  return std::nullopt;
}

Point other_values(const Target& target, const Point& point, const Group& group, Rng& rng) {
  Point moved = point;
  for (double& x : moved) x += rng.normal();
  samplers::start_integers(target, moved, rng, 0);
  Point values;
  for (const std::size_t coordinate : group) values.push_back(moved[coordinate]);
  return values;
}

// Returns the number of groups that have several members.
int check_conditionals(const Target& target, const Target& oracle, Point point) {
  const auto conditionals = target.discrete().conditionals();
  const auto whole = oracle.workspace();
  const double base = whole->log_density(point);
  Rng rng(3);
  int large = 0;
  for (const Group& group : conditionals->groups(all_coordinates(target))) {
    large += group.size() > 1 ? 1 : 0;
    Point own, before(group.size()), after(group.size());
    for (const std::size_t coordinate : group) own.push_back(point[coordinate]);
    conditionals->log_densities(point, group, own, before);
    for (int round = 0; round < 4; ++round) {
      const Point values = other_values(target, point, group, rng);
      conditionals->log_densities(point, group, values, after);
      for (std::size_t i = 0; i < group.size(); ++i) {
        Point moved = point;
        moved[group[i]] = values[i];
        const double wanted = whole->log_density(moved) - base;
        if (std::isfinite(wanted)) {
          EXPECT_NEAR(after[i] - before[i], wanted, 1e-9 * (1 + std::abs(base))) << group[i];
        } else {
          EXPECT_FALSE(after[i] > -HUGE_VAL) << group[i];
        }
      }
    }
  }
  return large;
}

// Returns the share of the programs for which `check` says that it had something to check.
double for_each_program(
    unsigned count, std::size_t rows,
    const std::function<bool(const StanSource&, const Data&, unsigned)>& check) {
  const auto [first, chosen] = chosen_programs(count);
  double telling = 0;
  for (unsigned seed = first; seed < first + chosen; ++seed) {
    const RandomLabels sample(seed, rows);
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, sample.body));
    EXPECT_NO_THROW(telling += check({.text = sample.program()}, sample.data, seed) ? 1 : 0);
  }
  return telling / chosen;
}

CompileOptions varied(unsigned seed) {
  CompileOptions options{.interpret = seed % 3 != 0, .lanes = std::array{0, 2, 4, 8}[seed % 4]};
  if (seed % 5 < 2) options.disabled_passes = {"keep_small_loops"};
  return options;
}

TEST(RandomLabels, ConditionalsMatchTheWholeDensity) {
  const auto check = [](const StanSource& source, const Data& data, unsigned seed) {
    const auto model = compile(source, data, varied(seed));
    const std::optional<Point> point = possible_point(*model, seed);
    return point && check_conditionals(*model, *compile(source, data, reference), *point) > 0;
  };
  EXPECT_GT(for_each_program(60, 37, check), 0.7);
}

// The log of the sum over some integers, and the mean and variance of a statistic of them.
struct Enumerated {
  double log_sum, mean, variance;
};

double statistic(Values point) {
  return 3 * point[0] * point[5] + 2 * point[1] * point[10] + point[2] - point[8] + point[4];
}

Enumerated enumerate(const Target& joint, Point point, const std::vector<Integer>& integers) {
  const auto workspace = joint.workspace();
  const double base = workspace->log_density(point);
  for (const Integer& integer : integers) point[integer.coordinate] = integer.lower;
  std::array<double, 3> sums{};
  for (bool goes_on = true; goes_on;) {
    const double weight = std::fmax(0, std::exp(workspace->log_density(point) - base));
    for (int power = 0; power < 3; ++power)
      sums[power] += weight * std::pow(statistic(point), power);
    goes_on = std::ranges::any_of(integers, [&](const Integer& integer) {
      double& value = point[integer.coordinate];
      value = value == integer.upper ? integer.lower : value + 1;
      return value != integer.lower;
    });
  }
  const double mean = sums[1] / sums[0];
  return {base + std::log(sums[0]), mean, std::max(0.0, sums[2] / sums[0] - mean * mean)};
}

TEST(RandomLabels, SumsMatchEnumeration) {
  const auto check = [](const StanSource& source, const Data& data, unsigned seed) {
    CompileOptions options = varied(seed);
    options.interpret = false;
    const auto joint = compile(source, data, options);
    std::string note;
    const auto summed = joint->discrete().summed_out(note, {});
    const std::optional<Point> point = possible_point(*joint, seed);
    if (!summed || !point) return false;
    std::vector<Integer> gone;
    Point rest;
    for (std::size_t i = 0; i < point->size(); ++i) {
      const bool is_gone = i < joint->discrete().integers().size() &&
                           note.find(joint->column_names()[i][0], note.find(':')) != note.npos;
      is_gone ? gone.push_back(joint->discrete().integers()[i]) : rest.push_back((*point)[i]);
    }
    const Enumerated exact = enumerate(*joint, *point, gone);
    Evaluation found = evaluate(*summed, rest);
    EXPECT_NEAR(found.log_density, exact.log_sum, 1e-9 * (1 + std::abs(exact.log_sum)));
    Evaluation slopes = by_differences(*summed, rest, rest.size());
    for (const Integer& integer : summed->discrete().integers())
      slopes.gradient[integer.coordinate] = 0;
    EXPECT_TRUE(agree(found, slopes, 1e-5));
    if (!summed->discrete().integers().empty()) check_conditionals(*summed, *summed, rest);

    constexpr int draws = 2000;
    const auto workspace = summed->workspace();
    Point draw(summed->column_names().size());
    Rng rng(seed);
    double mean = 0;
    for (int k = 0; k < draws; ++k) {
      workspace->write_draw(rest, rng, draw);
      mean += statistic(draw) / draws;
    }
    EXPECT_NEAR(mean, exact.mean, 4.5 * std::sqrt(exact.variance / draws) + 0.01);
    return true;
  };
  EXPECT_GT(for_each_program(20, 5, check), 0.7);
}

std::unique_ptr<StanModel> with_labels(
    const std::string& blocks, std::size_t rows = 50,
    const std::string& labels = "array[N] int<lower=1, upper=3> z;") {
  return compile({.text = R"(
      functions {
        real row_lpdf(real y, int label, vector mu) { return normal_lpdf(y | mu[label], 1); }
        real part_lpmf(array[] int z, int a, int b, vector y, vector mu) {
          return normal_lpdf(y[a:b] | mu[z], 1);
        }
      }
      data { int N; vector[N] y; array[N] int c, g; }
      parameters { )" + labels +
                          " vector[3] mu; } " + blocks},
                 RandomLabels(1, rows).data);
}

TEST(Labels, EverySpellingOfAMixtureIsSummedOut) {
  const auto by_hand = with_labels(R"(model { for (n in 1:N) {
      vector[3] each;
      for (k in 1:3) each[k] = normal_lpdf(y[n] | mu[k], 1);
      target += log_sum_exp(each); } })",
                                   50, "");
  const Point point{-0.7, 0.2, 1.1};
  for (const std::string blocks : {
           "model { y ~ normal(mu[z], 1); }",
           "model { for (n in 1:N) y[n] ~ normal(mu[z[n]], 1); }",
           "model { for (n in 1:N) y[n] ~ row(z[n], mu); }",
           "model { int n = 0; for (i in z) { n += 1; y[n] ~ normal(mu[i], 1); } }",
           "model { int n = 1; while (n <= N) { y[n] ~ normal(mu[z[n]], 1); n += 1; } }",
           "model { for (k in 1:3) for (n in 1:N) if (z[n] == k) y[n] ~ normal(mu[k], 1); }",
           "model { for (n in 1:N) for (k in 1:3) target += (z[n] == k) * row_lpdf(y[n] | k, mu); "
           "}",
           "model { real t = 0; for (n in 1:N) t += row_lpdf(y[n] | z[n], mu); target += t; }",
           "model { vector[N] t; for (n in 1:N) t[n] = row_lpdf(y[n] | z[n], mu); "
           "target += sum(t); }",
           "model { target += -dot_self(y - mu[z]) / 2 - N * log(2 * pi()) / 2; }",
           "model { y[:20] ~ normal(mu[z[:20]], 1); y[21:] ~ normal(mu[z[21:]], 1); }",
           "model { reverse(y) ~ normal(mu[z], 1); }",
           "model { target += reduce_sum(part_lpmf, z, 1, y, mu); }",
           "model { for (n in 1:N) [y[n]]' ~ multi_normal([mu[z[n]]]', [[1]]); }",
           "transformed parameters { vector[N] m; for (n in 1:N) m[n] = mu[z[n]]; } "
           "model { y ~ normal(m, 1); }",
           "transformed parameters { matrix[N, 3] X = rep_matrix(0, N, 3); "
           "for (n in 1:N) for (k in 1:3) X[n, k] = z[n] == k; } model { y ~ normal(X * mu, 1); }",
       }) {
    std::string note;
    const auto summed = with_labels(blocks)->discrete().summed_out(note, {});
    EXPECT_TRUE(summed && agree(evaluate(*summed, point), evaluate(*by_hand, point))) << blocks;
  }
}

TEST(Labels, TheNumberOfGroupsDoesNotGrowWithTheRows) {
  const std::vector<std::pair<std::string, std::size_t>> cases{
      {"y ~ normal(mu[z], 1);", 1},
      {"y ~ normal(mu[z[g]], 1);", 1},
      {"real m; for (n in 1:N) { if (z[n] > 1) m = mu[1]; else m = 0; y[n] ~ normal(m, 1); }", 1},
      {"for (n in 1:N) for (j in 1:z[n]) y[n] ~ normal(mu[j], 1);", 1},
      {"for (n in 2:N) z[n] ~ categorical_logit(z[n - 1] * mu);", 2},
      {"int last = 1; for (n in 1:N) { target += mu[last] * z[n]; last = z[n]; }", 2},
      {"for (n in 3:N) y[n] ~ normal(mu[z[n]] + mu[z[n - 1]] + mu[z[n - 2]], 1);", 3},
      {"for (n in 11:N) target += mu[1] * ((z[n] == z[n - 10]) + (n % 10 != 1) * 0.0); "
       "for (n in 2:N) if (n % 10 != 1) target += mu[2] * (z[n] == z[n - 1]);",
       2},
  };
  for (const auto& [statements, wanted] : cases) {
    SCOPED_TRACE(statements);
    const auto model = with_labels("model { " + statements + " }", 400);
    std::vector<std::size_t> labels = all_coordinates(*model);
    labels.resize(400);
    EXPECT_EQ(model->discrete().conditionals()->groups(labels).size(), wanted);
    std::string note;
    EXPECT_EQ(model->discrete().summed_out(note, {}) != nullptr, wanted == 1);
  }
}

}  // namespace
}  // namespace mixwell::testing
