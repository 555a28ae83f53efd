#pragma once

#include "base/cohort.hpp"
#include "base/parallel.hpp"
#include "compiler/evaluation.hpp"

namespace mixwell::testing {

inline const CompileOptions split_everywhere{.disabled_passes = {"keep_small_loops"}};

inline Evaluation evaluate_on(std::size_t threads, const Target& model,
                              const std::vector<double>& point) {
  Evaluation result{};
  base::parallel_for(1, threads, [&](std::size_t) { result = evaluate(model, point); });
  return result;
}

// All the points come to every meeting.
inline std::vector<Evaluation> evaluate_together(std::size_t threads, const Target& model,
                                                 const std::vector<std::vector<double>>& points) {
  std::vector<Evaluation> results(points.size());
  base::run_cohort(points.size(), threads, base::Patience::Endless,
                   [&](std::size_t k) { results[k] = evaluate(model, points[k]); });
  return results;
}

// N rows, with K covariates in X and J groups: `sorted` in order, and `mixed` in none.
inline std::unique_ptr<StanModel> over_rows(const std::string& blocks, std::size_t n, std::size_t k,
                                            std::size_t j, const CompileOptions& options = {},
                                            const std::string& functions = "") {
  Rng rng(3);
  Data data{{"X", {{n, k}}}, {"y", {{n}}}, {"sorted", {{n}}}, {"mixed", {{n}}}};
  for (const auto& [name, size] : {std::pair("N", n), {"K", k}, {"J", j}})
    data[name].values = {static_cast<double>(size)};
  for (std::size_t row = 0; row < n; ++row) {
    for (std::size_t column = 0; column < k; ++column) data["X"].values.push_back(rng.normal());
    data["y"].values.push_back(static_cast<double>(rng() % 2));
    const std::size_t group = row * j / n + 1;
    data["sorted"].values.push_back(static_cast<double>(group));
    data["mixed"].values.push_back(static_cast<double>(rng() % j + 1));
  }
  return compile({.text = "functions {" + functions + R"(}
    data { int N, K, J; matrix[N, K] X; array[N] int y, sorted, mixed; }
    parameters { vector[K] b; vector[J] a; })" +
                          blocks},
                 data, options);
}

}  // namespace mixwell::testing
