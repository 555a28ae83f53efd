#include <mixwell/shards.hpp>

#include "compiler/evaluation.hpp"
#include "core/support.hpp"

namespace mixwell::testing {
namespace {

constexpr std::size_t rows = 23;

// Each is the rest of a program, after these data and parameters.
struct Program {
  std::string model;
  std::string functions{}, transformed_data{}, parameters{}, later{};

  [[nodiscard]] StanSource source() const {
    return {.text = "functions {" + functions + R"(}
data { int<lower=1> N; int K; matrix[N, K] X; vector[N] y; array[N] int<lower=1, upper=K> g;
       array[N] int<lower=0, upper=1> z; array[N] vector[K] V; vector[K] w; }
transformed data {)" +
                    transformed_data + R"(}
parameters { real a; real<lower=0> s; vector[K] b; ordered[2] c; )" +
                    parameters + R"(}
model { a ~ normal(1, 2); s ~ exponential(1); b ~ normal(w, s);
)" + model + "}" + later};
  }
};

const Data common{{"K", {{}, {3}}}, {"w", {{3}, {0.5, -1, 2}}}};

Data rows_between(std::size_t first, std::size_t last) {
  const std::size_t count = last - first;
  Data data{{"N", {{}, {static_cast<double>(count)}}},
            {"X", {{count, 3}}},
            {"V", {{count, 3}}},
            {"y", {{count}}},
            {"g", {{count}}},
            {"z", {{count}}}};
  for (std::size_t row = first; row < last; ++row) {
    Rng rng(row);
    for (const char* name : {"X", "X", "X", "V", "V", "V"})
      data[name].values.push_back(rng.normal());
    data["y"].values.push_back(0.1 + rng.exponential());
    data["g"].values.push_back(static_cast<double>(1 + rng.below(3)));
    data["z"].values.push_back(static_cast<double>(rng.below(2)));
  }
  return data;
}

std::unique_ptr<Target> in_shards(const Program& program, const std::vector<std::size_t>& ends,
                                  bool omits_row_outputs = false) {
  const auto shard = [&](std::size_t k) {
    return DataSources{.values = rows_between(k == 0 ? 0 : ends[k - 1], ends[k])};
  };
  return compile_shards(program.source(),
                        {{.values = common}, ends.size(), shard, omits_row_outputs}, nullptr,
                        {.interpret = true});
}

const std::vector<Program> separable{
    {"y ~ normal(a + X * b, s);"},
    {"z ~ bernoulli_logit(b[g] + a * y - X[:, 2] / s);"},
    {"for (n in 1:N) y[n] ~ lognormal(b[g[n]] + X[n] * b + dot_self(V[n]), s);"},
    {"y ~ normal_id_glm(X, a, b, s); z ~ bernoulli_logit_glm(X, b[g], b); g ~ poisson_log_glm(X, "
     "a, b);"},
    {"g ~ ordered_logistic(X * b, c); g ~ categorical_logit(b); g ~ ordered_logistic_glm(X, b, "
     "c);"},
    {"g ~ categorical_logit_glm(X, b, b * b'); g ~ neg_binomial_2_log_glm(X, a, b, s);"},
    {"V ~ multi_normal(b, add_diag(b * b', s)); V ~ multi_student_t(3, b, add_diag(b * b', s));"},
    {"y ~ normal(a, s) T[0, ]; y ~ normal(X * b, s) T[0, 50]; y ~ cauchy(X * b, s) T[, 50];"},
    {"target += normal_lccdf(y | X * b, s) - normal_lpdf(a | 0, 1) + 2 * normal_lpdf(a | y, s);"},
    {"target += -N * log(s) - dot_self(y - a) / (2 * s^2); target += -abs(y - a); target += y' * X "
     "* b;"},
    {"target += -size(y) * s - rows(X) * cols(X) * a^2 - num_elements(X) * s + sum(X) * a;"},
    {"vector[N] mu = rep_vector(a, N); for (k in 1:K) mu += col(X, k) * b[k]; y ~ normal(mu, "
     "exp(mu));"},
    {"vector[N] mu; for (n in 1:N) mu[n] = z[n] ? a : b[g[n]]; y ~ gamma(exp(mu), s);"},
    {"y ~ normal(rows_dot_product(X, rep_matrix(b', 3)[g]) + append_col(X, y) * append_row(b, a), "
     "s);"},
    {"y ~ normal([y', log(y)', X[:, 1]']' * b, s);"},
    {"y ~ normal(rows_dot_product(X, rep_matrix(b', N)), s);"},
    {"real m; vector[2] t = c; for (n in 1:N) { if (z[n]) m = a; else m = s; m += y[n]; t[1] = "
     "t[1] + m; } target += sum(t);"},
    {"target += reduce_sum_static(with_prior, z, 1, a);",
     "real with_prior(array[] int z, int i, int j, real a) { return bernoulli_logit_lpmf(z | a) + "
     "(i == 1 ? -a^2 : 0); }"},
    {"y ~ outer(a); target += reduce_sum(with_prior, rep_array(0.0, 0), 1, a);",
     "real with_prior(array[] real y, int i, int j, real a) { return normal_lpdf(y | a, 2) + "
     "(i == 1 ? -a^2 : 0); } real outer_lpdf(vector y, real a) { return reduce_sum(with_prior, "
     "to_array_1d(y), 1, a) + reduce_sum(with_prior, to_array_1d(y), 1, 2); }"},
    {"real lp = -a^4; for (n in 1:N) { if (z[n]) continue; lp = lp - (y[n] - a)^2 + s; } target += "
     "lp / 2;"},
    {"for (v in y) { vector[2] each = c; for (k in 1:2) each[k] += normal_lpdf(v | b[k], s); "
     "target += log_sum_exp(each); }"},
    {"for (n in 1:N) { int k = 1; while (1) { if (k >= g[n]) break; k += 1; } y[n] ~ normal(b[k], "
     "s); }"},
    {"for (n in 1:N) if (y[n] < a) reject(\"row \", n);"},
    {"y ~ mine(X * b, s); shrink_lp(y, a);",
     "real mine_lpdf(vector y, vector m, real s) { real t = -s; for (i in 1:rows(y)) t += "
     "normal_lpdf(y[i] | m[i], s); return t; } void shrink_lp(vector y, real a) { y ~ cauchy(a, "
     "1); a ~ normal(0, 1); }"},
    {"target += reduce_sum(part, z, 1, X, b) + reduce_sum_static(looped, z, 5, y, a);",
     "real part(array[] int z, int i, int j, matrix X, vector b) { return bernoulli_logit_lpmf(z | "
     "X[i:j] * b); }"
     "real looped(array[] int z, int i, int j, vector y, real a) { real t = 0; int M = j - i + 1;"
     "for (m in 1:M) { int n = m + i - 1; t -= (z[m] * a - y[n])^2; } for (n in i:j) t += z[n - i "
     "+ 1] * a; return t; }"},
    {"target += dot_product(totals, b) - count * s; log_y ~ normal(a + noise, s);", "",
     "vector<upper=9>[N] log_y = log(y); real noise = normal_rng(0, 1); int count = sum(z);"
     "vector[K] totals = zeros_vector(K); for (n in 1:N) totals[g[n]] += y[n];",
     "", "generated quantities { real next = normal_rng(a + noise, s); }"},
};

TEST(Shards, AddUpToTheWholeDensity) {
  Data whole = rows_between(0, rows);
  whole.insert(common.begin(), common.end());
  for (const Program& program : separable) {
    SCOPED_TRACE(program.model);
    const auto plain = compile(program.source(), whole, reference);
    const auto sharded = in_shards(program, {1, 4, 5, rows});
    ASSERT_EQ(sharded->column_names(), plain->column_names());
    for (const std::uint64_t seed : {1, 2, 3, 4}) {
      const std::vector<double> point = random_point(*plain, seed);
      const Evaluation wanted = evaluate(*plain, point);
      if (!std::isfinite(wanted.log_density)) {
        EXPECT_EQ(evaluate(*sharded, point).log_density, wanted.log_density);
        continue;
      }
      EXPECT_TRUE(agree(evaluate(*sharded, point), wanted));
      EXPECT_TRUE(agree({sharded->workspace()->log_density(point), {}}, {wanted.log_density, {}}));
      EXPECT_EQ(draw_at(*sharded, point), draw_at(*plain, point));
      EXPECT_FALSE(agree(evaluate(*in_shards(program, {1, 4}), point), wanted) &&
                   program.model.find("reject") == std::string::npos);
    }
  }
}

TEST(Shards, OutputsForEachRowAreLeftOutOnRequest) {
  const auto columns = [](const std::string& outputs) {
    return in_shards({.later = "generated quantities {" + outputs + "}"}, {4, rows}, true)
        ->column_names();
  };
  EXPECT_EQ(columns("array[N] real again = normal_rng(X * b, s); real twice = 2 * a;"),
            columns("real twice = 2 * a;"));
  EXPECT_TRUE(mentions(message_of([&] { columns("real total = sum(normal_rng(y, s));"); }),
                       "a total over the rows"));
}

TEST(Shards, AProgramThatCannotBeSplitIsToldWhere) {
  struct Refusal {
    Program program;
    // What the caret is under, and words of the reason.
    std::string place, words;
  };
  const std::vector<Refusal> refusals{
      {{"y ~ normal(a + mean(y), s);"}, "mean(y)", "all at once"},
      {{"target += norm1(y, a);", "real norm1(vector v, real a) { return max(v) * a; }"},
       "max(v)",
       "all at once"},
      {{"y ~ normal(y[1], s);"}, "y[1]", "other rows"},
      {{"y[g] ~ normal(a, s);"}, "y[g]", "other rows"},
      {{"y[2:N] ~ normal(a, s);"}, "y[2:N]", "other rows"},
      {{"cumulative_sum(y) ~ normal(a, s);"}, "cumulative_sum(y)", "other rows"},
      {{"y ~ multi_normal(X * b, s * X * X');"}, "X'", "other rows"},
      {{"target += normal_cdf(y | a, s);"}, "normal_cdf(y | a, s)", "all at once"},
      {{"target += log_sum_exp(a * y);"}, "log_sum_exp(a * y)", "all at once"},
      {{"for (n in 2:N) y[n] ~ normal(a, s);"}, "for", "every row"},
      {{"for (n in 1:N - 1) y[n] ~ normal(a, s);"}, "for", "every row"},
      {{"for (n in 1:N) y[n] ~ normal(a * n, s);"}, "n", "number of a row"},
      {{"for (n in 1:N) y[n] ~ normal(y[N - n + 1], s);"}, "N - n", "number of a row"},
      {{"for (n in 1:N) target += y[n] * a / N;"}, "y[n] * a / N", "total"},
      {{"for (n in 1:N) for (m in 1:N) target += y[n] * y[m] * a;"}, "for", "inside another"},
      {{"for (n in 1:N) { if (z[n]) break; target += a; }"}, "break", "rows that follow"},
      {{"real last = 0; for (n in 1:N) { y[n] ~ normal(last, s); last = y[n]; }"},
       "last, s",
       "carry last"},
      {{"real m = 0; for (n in 1:N) { if (z[n]) m = y[n]; target += m * a; }"}, "m * a", "carry m"},
      {{"real m = 0; for (n in 1:N) { for (k in 2:g[n]) m = y[n]; target += m * a; }"},
       "m * a",
       "carry m"},
      {{"real m = 0; for (n in 1:N) m = y[n]; target += m * a;"}, "m * a", "carry m"},
      {{"print(sum(y));"}, "sum(y)", "total"},
      {{"target += sum(rep_matrix(b, N) * X);"}, "rep_matrix(b, N)", "number of rows"},
      {{"real t = 0; for (n in 1:N) { y[n] ~ normal(t, s); t += y[n]; }"},
       "y[n] ~ normal(t, s)",
       "total"},
      {{"real t = 1; for (n in 1:N) t = y[n] - t; target += t * a;"}, "t * a", "carry t"},
      {{"vector[K] t = b; t[g] = y; target += sum(t) * a;"}, "t[g] = y", "other rows"},
      {{"sum(y) ~ normal(a, s);"}, "sum(y) ~", "total"},
      {{"target += sum(y) * sum(z) * a;"}, "sum(y) * sum(z)", "total"},
      {{"target += (N %/% 2) * a;"}, "N %/% 2", "number of rows"},
      {{"if (N > 3) target += a;"}, "N > 3", "number of rows"},
      {{"y ~ normal(a, s); target += -target()^2;"}, "target()^2", "total"},
      {{"y ~ normal(a, s) T[min(y), ];"}, "min(y)", "all at once"},
      {{"target += first(y) * a;",
        "real first(vector v) { for (i in 1:size(v)) return v[i]; return 0; }"},
       "return v[i]",
       "rows that follow"},
      {{"", "", "array[N] real e = normal_rng(y, 1);"}, "normal_rng(y, 1)", "for each row"},
      {{"", "", "vector[N] e; for (n in 1:N) e[n] = noise_rng();"},
       "normal_rng(0, 1)",
       "for each row"},
      {{"", "", "simplex[N] p = exp(y);"}, "simplex[N] p", "all at once"},
      {{"", "", "", "vector[N] u;"}, "u", "parameter for each row"},
      {{"", "", "", "real<upper=min(y)> u;"}, "min(y)", "all at once"},
      {{"", "", "", "vector[N + 1] u;"}, "N + 1", "size depends"},
      {{"", "", "", "", "generated quantities { vector[N] fitted = X * b; }"}, "fitted", "output"},
      {{"", "", "", "", "generated quantities { real fit = normal_lpdf(y | a, s); }"},
       "fit",
       "output"},
  };
  for (auto [program, place, words] : refusals) {
    program.functions += "real noise_rng() { return normal_rng(0, 1); }";
    const std::string message = message_of([&] { in_shards(program, {4, rows}); });
    SCOPED_TRACE(message);
    EXPECT_TRUE(mentions(message, words));
    std::vector<std::string> lines;
    for (std::istringstream text(message); std::getline(text, lines.emplace_back());) {
    }
    ASSERT_GT(lines.size(), 3U) << program.model;
    EXPECT_EQ(lines[1].substr(lines[2].find('^'), place.size()), place);
  }
}

}  // namespace
}  // namespace mixwell::testing
