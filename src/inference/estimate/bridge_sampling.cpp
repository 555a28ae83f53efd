#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "inference/diagnostics/stored_draws.hpp"
#include "inference/estimate/cross_validation.hpp"
#include "inference/estimate/labellings.hpp"
#include "inference/estimate/normal.hpp"
#include "inference/estimate/objective.hpp"
#include "inference/samplers/sweep.hpp"
#include "mixwell/compare.hpp"
#include "mixwell/diagnostics.hpp"
#include "mixwell/error.hpp"
#include "mixwell/side_by_side.hpp"
#include "mixwell/summaries.hpp"
#include "mixwell/target_parts.hpp"
#include "numerics/matrices.hpp"

namespace mixwell {
namespace {

using namespace estimate;
using namespace numerics;

constexpr std::size_t least_draws = 100;
constexpr std::uint64_t bridge_streams = 0x627269ULL << 40;
// Proposals are independent and need no gradient, so they are cheaper than draws.
constexpr std::size_t proposals_per_draw = 2;
// Beyond this, the estimate of the error is itself too low.
constexpr double most_reliable_error = 0.2;

// With fewer draws than this for each coordinate, correlations would add more noise than fit.
constexpr std::size_t draws_for_correlations = 5;

// The normal with the moments of the first `count` draws of each chain. Its axes are triangular.
Normal normal_like(const std::vector<Rows>& chains, std::size_t count) {
  const std::size_t size = chains[0].width();
  Rows centred(0, size);
  for (const Rows& chain : chains) {
    for (std::size_t i = 0; i < count; ++i) centred.add(chain[i]);
  }
  const double share = 1 / static_cast<double>(centred.size());
  Normal normal{.mean = Vector(size), .scales = Vector(size)};
  centred.combine(Vector(centred.size(), share), normal.mean);
  for (std::size_t i = 0; i < centred.size(); ++i) {
    add_scaled(centred[i], -1, normal.mean);
    for (std::size_t j = 0; j < size; ++j)
      normal.scales[j] += share * centred[i][j] * centred[i][j];
  }
  for (double& width : normal.scales) width = std::sqrt(width);
  if (centred.size() >= draws_for_correlations * size) {
    normal.axes = Rows(size, size);
    numerics::add_gram_matrix(normal.axes.all(), share, centred.all(), size);
    if (!numerics::factor_cholesky(normal.axes.all(), size)) normal.axes = {};
  }
  for (std::size_t j = 0; j < size; ++j) {
    normal.log_volume += std::log(normal.axes.size() > 0 ? normal.axes[j][j] : normal.scales[j]);
  }
  if (!std::isfinite(normal.log_volume)) {
    throw InputError("a parameter is constant in the draws, or lies on its bound");
  }
  return normal;
}

void whiten(const Normal& normal, MutableValues offset) {
  for (std::size_t j = 0; j < offset.size(); ++j) {
    if (normal.axes.size() == 0) {
      offset[j] /= normal.scales[j];
    } else {
      offset[j] /= normal.axes[j][j];
      add_scaled(offset.subspan(j + 1), -offset[j], normal.axes[j].subspan(j + 1));
    }
  }
}

// Log ratios of the target, made symmetric about the normal's mean, to that normal.
struct Ratios {
  Vector at_draws, at_proposals;
  // The effective share of the proposals.
  double efficiency = 1;
};

Ratios measure_ratios(const Target& target, const Labellings& labellings,
                      const std::vector<Rows>& chains, std::size_t half,
                      const EvidenceOptions& options) {
  const Normal normal = normal_like(chains, half);
  const std::size_t count = half * chains.size();
  Ratios ratios{Vector(count), Vector(count * proposals_per_draw)};
  side_by_side(target, chains.size(), options.threads, [&](std::size_t chain) {
    Objective objective(target, true);
    Rng rng(options.seed, bridge_streams + chain);
    Rows noise(1, target.dimension());
    Rows offset = noise;
    const auto height = [&](const Vector& point) {
      if (!labellings.are_several()) return objective.log_density(point);
      Vector parameters = objective.declared(point);
      return labellings.is_chosen(parameters) ? objective.log_density(point) : -infinity;
    };
    const auto ratio = [&] {
      const std::array heights{height(moved(normal.mean, 1, offset[0])),
                               height(moved(normal.mean, -1, offset[0]))};
      return log_sum_exp(heights) - std::numbers::ln2 - normal.log_density_of_noise(noise[0]);
    };
    for (std::size_t i = 0; i < half; ++i) {
      move_along(chains[chain][half + i], -1, normal.mean, offset[0]);
      noise = offset;
      whiten(normal, noise[0]);
      ratios.at_draws[chain * half + i] = ratio();
      for (std::size_t k = 0; k < proposals_per_draw; ++k) {
        rng.fill_normal(noise[0]);
        normal.stretch(noise, offset);
        ratios.at_proposals[(chain * half + i) * proposals_per_draw + k] = ratio();
      }
    }
  });
  if (!std::isfinite(mean(ratios.at_draws))) {
    throw InputError("the density is zero at some of the draws, or they lie on a bound");
  }
  return ratios;
}

double effective_size(const Summary& summary, std::size_t count) {
  return summary.ess_mean > 0 ? summary.ess_mean : static_cast<double>(count);
}

// Meng and Wong's (1996) optimal bridge. The error is Frühwirth-Schnatter's (2004).
Evidence bridge(const Ratios& ratios, std::size_t chains) {
  constexpr int most_steps = 1000;
  const std::size_t draws = ratios.at_draws.size();
  const auto proposals = ratios.efficiency * static_cast<double>(ratios.at_proposals.size());
  const Summary mixing = summarize(ratios.at_draws, chains);
  const double odds = effective_size(mixing, draws) / proposals;
  Vector from_draws(draws);
  Vector from_proposals(ratios.at_proposals.size());
  Evidence evidence{mixing.q50};
  double step = infinity;
  for (int steps = 0; steps < most_steps && std::abs(step) > 1e-9; ++steps) {
    std::ranges::transform(ratios.at_draws, from_draws.begin(), [&](double ratio) {
      return 1 / (odds * std::exp(ratio - evidence.log_evidence) + 1);
    });
    std::ranges::transform(ratios.at_proposals, from_proposals.begin(), [&](double ratio) {
      return 1 / (odds + std::exp(evidence.log_evidence - ratio));
    });
    step = std::clamp(std::log(mean(from_proposals) / mean(from_draws)), -50.0, 50.0);
    // With little overlap, whole steps swing to and fro.
    evidence.log_evidence += steps < 10 ? step : step / 2;
  }
  const auto relative_variance = [](Values terms) {
    return variance(terms) / std::pow(mean(terms), 2);
  };
  evidence.error = std::sqrt(relative_variance(from_proposals) / proposals +
                             relative_variance(from_draws) /
                                 effective_size(summarize(from_draws, chains), draws));
  if (!(evidence.error < most_reliable_error) || std::abs(step) > 1e-6) {
    evidence.problems.emplace_back(
        "The posterior is too far from a normal for this many draws, so the estimate may be off by "
        "much more than its error. Make ten times as many draws.");
  }
  return evidence;
}

std::vector<Rows> declared_chains(const Target& target, const std::vector<Rows>& chains) {
  Objective objective(target, true);
  std::vector<Rows> declared(chains.size(), Rows(0, target.parameter_columns()));
  for (std::size_t chain = 0; chain < chains.size(); ++chain) {
    for (std::size_t i = 0; i < chains[chain].size(); ++i)
      declared[chain].add(objective.declared(chains[chain][i]));
  }
  return declared;
}

}  // namespace

Evidence bridge_sampling(const Target& target, const Draws& draws, const EvidenceOptions& options) {
  samplers::refuse_integers(target, "bridge sampling");
  if (is_approximate(draws)) {
    throw InputError("bridge sampling needs the draws of a sampler, not of an approximation");
  }
  if (target.dimension() == 0) return {target.workspace()->log_density({})};
  diagnostics::require_draws_of(target, draws);
  std::vector<Rows> chains = diagnostics::unconstrained_chains(target, draws);
  const std::size_t length = chains.empty() ? 0 : std::ranges::min(chains, {}, &Rows::size).size();
  if (length < least_draws) {
    throw InputError(fmt::format("bridge sampling needs at least {} draws a chain", least_draws));
  }
  std::vector<Rows> declared = declared_chains(target, chains);
  const Labellings labellings(target, declared);
  const auto names = std::span(target.column_names()).first(target.parameter_columns());
  Draws relabelled{{names.begin(), names.end()}};
  for (const Rows& chain : declared)
    relabelled.chains.emplace_back(chain.all().begin(), chain.all().end());
  if (labellings.are_several()) chains = diagnostics::unconstrained_chains(target, relabelled);
  Evidence evidence =
      bridge(measure_ratios(target, labellings, chains, length / 2, options), chains.size());
  evidence.log_evidence += labellings.log_count();
  if (!labellings.are_all() || labellings.miss_one(target, declared)) {
    evidence.problems.emplace_back(
        "The parameters can be relabelled in ways that the chains did not visit and that cannot be "
        "counted, so the estimate may be too low. Give like components the same prior, or order "
        "them.");
  }
  const bool disagree =
      std::ranges::any_of(summarize(relabelled, options.threads),
                          [](const Summary& summary) { return summary.r_hat > 1.05; });
  if (disagree) {
    evidence.problems.emplace_back(
        "The chains disagree (R-hat is above 1.05), so the draws may not be of the posterior.");
  }
  if (draws.has("divergent__") && mean(draws["divergent__"]) > 0.01) {
    evidence.problems.emplace_back(
        "More than 1% of the draws diverged, so they may miss part of the posterior.");
  }
  return evidence;
}

HeldOut estimate::bridge_across(Values with, std::size_t chains, Values without,
                                double efficiency) {
  const Evidence found = bridge(
      {{with.begin(), with.end()}, {without.begin(), without.end()}, std::min(efficiency, 1.0)},
      chains);
  return {found.log_evidence, found.problems.empty() ? found.error : infinity};
}

}  // namespace mixwell
