#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "inference/diagnostics/split_chains.hpp"
#include "inference/diagnostics/summary.hpp"
#include "mixwell/compare.hpp"
#include "mixwell/error.hpp"
#include "mixwell/summaries.hpp"
#include "numerics/psis.hpp"

namespace mixwell {
namespace {

using namespace numerics;

// Neighbouring columns share their cache lines, so they are read together.
constexpr std::size_t columns_at_once = 16;

bool belongs_to(std::string_view column, std::string_view variable) {
  return column.starts_with(variable) &&
         (column.size() == variable.size() || column[variable.size()] == '.');
}

// The mean effective share of the other columns, which sets the length of the tails. Beyond a few
// hundred columns, an even spread of them stands for all.
double efficiency_of(const Draws& draws, std::string_view variable) {
  constexpr std::size_t most_columns = 500;
  if (draws.chains.size() == 1) return 1;
  std::vector<std::size_t> others;
  for (std::size_t c = 0; c < draws.names.size(); ++c) {
    if (!draws.names[c].ends_with("__") && !belongs_to(draws.names[c], variable)) {
      others.push_back(c);
    }
  }
  std::size_t length = draws.rows(0);
  for (std::size_t chain = 1; chain < draws.chains.size(); ++chain) {
    length = std::min(length, draws.rows(chain));
  }
  diagnostics::SplitChains halves;
  Vector sizes;
  for (std::size_t k = 0; length >= 8 && k < others.size(); k += 1 + others.size() / most_columns) {
    Vector values;
    for (std::size_t chain = 0; chain < draws.chains.size(); ++chain) {
      for (std::size_t index = 0; index < length; ++index) {
        const bool is_middle = 2 * index + 1 == length;
        if (!is_middle) values.push_back(draws.row(chain, index)[others[k]]);
      }
    }
    halves.assign(values, 2 * draws.chains.size());
    if (const double size = halves.effective_size(); size > 0) sizes.push_back(size);
  }
  return sizes.empty() ? 1 : mean(sizes) / static_cast<double>(draws.total_rows());
}

Rows read_columns(const Draws& draws, std::span<const std::size_t> columns) {
  Rows values(columns.size(), draws.total_rows());
  std::size_t draw = 0;
  for (std::size_t chain = 0; chain < draws.chains.size(); ++chain) {
    for (std::size_t index = 0; index < draws.rows(chain); ++index, ++draw) {
      const Values row = draws.row(chain, index);
      for (std::size_t k = 0; k < columns.size(); ++k) {
        values[k][draw] = row[columns[k]];
        if (std::isfinite(values[k][draw])) continue;
        throw InputError(fmt::format("{} is {} in draw {} of chain {}, but must be finite",
                                     diagnostics::display_name(draws.names[columns[k]]),
                                     values[k][draw], index + 1, chain + 1));
      }
    }
  }
  return values;
}

void total_up(Criterion& criterion, Values in_sample) {
  const Vector& terms = criterion.pointwise;
  criterion.elpd = std::reduce(terms.begin(), terms.end());
  criterion.std_error = std::sqrt(static_cast<double>(terms.size()) * variance(terms));
  criterion.effective_parameters = std::reduce(in_sample.begin(), in_sample.end()) - criterion.elpd;
}

void find_problems(CrossValidation& result, Values in_sample) {
  const Vector& ks = result.pareto_k;
  const auto high = std::ranges::count_if(ks, [&](double k) { return k > result.k_limit; });
  if (high > 0) {
    const auto worst = std::ranges::max_element(ks);
    result.problems.push_back(fmt::format(
        "{} of {} observations {} Pareto k above {:.2f}, the worst being number {} with {:.2f}. "
        "Leaving one of those out moves the posterior too far for its draws to follow, so LOO is "
        "likely too high. Look for outliers, or parameters that rest on one observation.",
        high, ks.size(), high == 1 ? "has" : "have", result.k_limit, worst - ks.begin() + 1,
        *worst));
  }
  const Vector variances = moved(in_sample, -1, result.waic.pointwise);
  if (const auto wide = std::ranges::count_if(variances, [](double v) { return v > 0.4; })) {
    result.cautions.push_back(fmt::format(
        "The log likelihood of {} observation{} has a variance above 0.4, so WAIC is unreliable.",
        wide, wide == 1 ? "" : "s"));
  }
  if (ks.size() == 1) {
    result.problems.emplace_back(
        "There is only one observation, so nothing is left to predict it.");
  }
}

// Yao, Vehtari, Simpson and Gelman (2018). The weights of a mixture are found by EM.
Vector stacking_weights(std::span<const CrossValidation> models) {
  constexpr int most_steps = 20'000;
  const std::size_t observations = models[0].loo.pointwise.size();
  Rows densities(models.size(), observations);
  for (std::size_t i = 0; i < observations; ++i) {
    double best = -infinity;
    for (const CrossValidation& model : models) best = std::max(best, model.loo.pointwise[i]);
    for (std::size_t m = 0; m < models.size(); ++m) {
      densities[m][i] = std::exp(models[m].loo.pointwise[i] - best);
    }
  }
  Vector weights(models.size(), 1 / static_cast<double>(models.size()));
  Vector shares(observations);
  Vector growth(models.size(), infinity);
  for (int step = 0; step < most_steps && std::ranges::max(growth) > 1 + 1e-9; ++step) {
    densities.combine(weights, shares);
    for (double& share : shares) share = 1 / (share * static_cast<double>(observations));
    densities.project(shares, growth);
    for (std::size_t m = 0; m < models.size(); ++m) weights[m] *= growth[m];
  }
  return weights;
}

}  // namespace

bool has_variable(const Draws& draws, std::string_view variable) {
  return std::ranges::any_of(draws.names,
                             [&](const std::string& name) { return belongs_to(name, variable); });
}

CrossValidation cross_validate(const Draws& draws, std::string_view variable, std::size_t threads) {
  constexpr std::size_t least_draws = 25;
  std::vector<std::size_t> columns;
  for (std::size_t c = 0; c < draws.names.size(); ++c) {
    if (belongs_to(draws.names[c], variable)) columns.push_back(c);
  }
  if (columns.empty()) throw InputError(fmt::format("the draws have no variable '{}'", variable));
  if (draws.total_rows() < least_draws) {
    throw InputError(fmt::format("cross-validation needs at least {} draws", least_draws));
  }
  const double efficiency = efficiency_of(draws, variable);
  CrossValidation result{.k_limit = pareto_k_limit(draws.total_rows())};
  Vector in_sample(columns.size());
  result.pareto_k = result.loo.pointwise = result.waic.pointwise = in_sample;
  base::parallel_for((columns.size() - 1) / columns_at_once + 1, threads, [&](std::size_t task) {
    const std::size_t first = task * columns_at_once;
    const Rows block = read_columns(
        draws,
        std::span(columns).subspan(first, std::min(columns_at_once, columns.size() - first)));
    for (std::size_t i = first; i < first + block.size(); ++i) {
      const Values log_likelihood = block[i - first];
      Vector weights(log_likelihood.begin(), log_likelihood.end());
      scale(weights, -1);
      result.pareto_k[i] = smooth_weights(weights, efficiency);
      add_scaled(weights, 1, log_likelihood);
      result.loo.pointwise[i] = log_sum_exp(weights);
      in_sample[i] = log_sum_exp(log_likelihood) - std::log(log_likelihood.size());
      result.waic.pointwise[i] = in_sample[i] - variance(log_likelihood);
    }
  });
  total_up(result.loo, in_sample);
  total_up(result.waic, in_sample);
  find_problems(result, in_sample);
  if (is_approximate(draws)) {
    result.problems.emplace_back(
        "The draws are not from a sampler, so the figures share their error.");
  }
  return result;
}

std::vector<Standing> rank_models(std::span<const CrossValidation> models) {
  if (models.empty()) return {};
  const Vector& best = std::ranges::max_element(models, {}, [](const auto& model) {
                         return model.loo.elpd;
                       })->loo.pointwise;
  for (const CrossValidation& model : models) {
    if (model.loo.pointwise.size() == best.size()) continue;
    throw InputError(fmt::format(
        "one model has {} observations and another {}, but they must predict the same data",
        best.size(), model.loo.pointwise.size()));
  }
  const Vector weights = stacking_weights(models);
  std::vector<Standing> standings;
  for (std::size_t m = 0; m < models.size(); ++m) {
    const Vector differences = moved(models[m].loo.pointwise, -1, best);
    const auto count = static_cast<double>(differences.size());
    standings.push_back(
        {m, count * mean(differences), std::sqrt(count * variance(differences)), weights[m]});
  }
  std::ranges::stable_sort(standings, std::greater(), &Standing::difference);
  return standings;
}

}  // namespace mixwell
