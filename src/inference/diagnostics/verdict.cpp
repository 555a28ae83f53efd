#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "inference/diagnostics/label_switching.hpp"
#include "inference/diagnostics/summary.hpp"
#include "inference/diagnostics/trajectories.hpp"
#include "mixwell/spelling.hpp"

namespace mixwell {
namespace {

using diagnostics::display_name;
using diagnostics::least_ess;

// Beyond this, no practical number of draws settles a mean (Vehtari and others, 2024).
// Above a half there is no variance. Chains seldom show all of a Cauchy's shape, which is one.
constexpr double max_tail_shape = 0.55;
// Beyond this, doubles are more than an eighth apart.
constexpr double max_log_density = 0x1p50;
// Beyond this, longer chains seldom help.
constexpr double hopeless_r_hat = 1.1;
// A standard missed by less than this factor earns only a caution.
constexpr double narrow_miss = 2;

using Selection = std::vector<const Summary*>;

// The summaries whose badness exceeds the limit, worst first.
template <class Badness>
Selection worse_than(const std::vector<Summary>& summaries, double limit, Badness badness) {
  Selection chosen;
  for (const Summary& summary : summaries) {
    if (badness(summary) > limit) chosen.push_back(&summary);
  }
  std::ranges::stable_sort(chosen, std::greater{}, [&](const Summary* s) { return badness(*s); });
  return chosen;
}

std::string list_names(const Selection& chosen) {
  constexpr std::size_t shown = 3;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(shown, chosen.size()); ++i) {
    names.push_back(display_name(*chosen[i]));
  }
  if (chosen.size() > shown) names.push_back(fmt::format("{} more", chosen.size() - shown));
  if (names.size() == 1) return names[0];
  return fmt::format("{} and {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

void judge_agreement(const std::vector<Summary>& summaries, bool guesses_cause, Verdict& verdict) {
  const double limit = r_hat_limit(summaries.size());
  const Selection apart = worse_than(summaries, limit, [](const Summary& s) { return s.r_hat; });
  if (apart.empty()) return;
  const double worst = apart[0]->r_hat;
  if (std::isinf(worst)) {
    verdict.problems.push_back(fmt::format(
        "The chains are frozen at different values of {}. Look for a sharp edge or an extreme "
        "scale in the density, or for a proposal that is never accepted.",
        list_names(apart)));
    return;
  }
  const bool is_narrow = worst - 1 < narrow_miss * (limit - 1);
  (is_narrow ? verdict.cautions : verdict.problems)
      .push_back(fmt::format(
          "The chains {} about {}: R-hat is up to {:.3f}, and should be below {:.3f}. {}",
          is_narrow ? "differ slightly" : "disagree", list_names(apart), worst, limit,
          !guesses_cause ? "That follows from the above."
          : worst < hopeless_r_hat
              ? "More draws should settle it."
              : "The target may have separate modes (try " + spell::option("method", "tempering") +
                    "), or parameters that the data and priors do not pin down."));
}

void judge_precision(const std::vector<Summary>& summaries, double min_ess, Verdict& verdict) {
  const Selection thin =
      worse_than(summaries, -min_ess, [](const Summary& s) { return -least_ess(s); });
  if (thin.empty()) return;
  const bool is_narrow = least_ess(*thin[0]) * narrow_miss > min_ess;
  (is_narrow ? verdict.cautions : verdict.problems)
      .push_back(fmt::format(
          "There are few effective draws of {}: as few as {:.0f}, where {:.0f} are wanted. Take "
          "more draws, or reparameterise.",
          list_names(thin), std::floor(least_ess(*thin[0])), min_ess));
}

// CmdStan writes lp__ and accept_stat__ as zeros when there is nothing to sample.
bool has_accept_statistics(const Draws& draws) {
  return draws.has("accept_stat__") && draws.has("lp__") && draws["lp__"][0] != 0;
}

void judge_values(const Draws& draws, const std::vector<Summary>& summaries, Verdict& verdict) {
  const Selection broken =
      worse_than(summaries, 0, [](const Summary& s) { return !std::isfinite(s.mean); });
  if (!broken.empty()) {
    verdict.cautions.push_back(
        fmt::format("Some draws of {} are NaN or infinite.", list_names(broken)));
  }
  const Selection heavy =
      worse_than(summaries, max_tail_shape, [](const Summary& s) { return s.tail_shape; });
  if (!heavy.empty()) {
    verdict.cautions.push_back(
        fmt::format("The tails of {} are so heavy (Pareto shape up to {:.1f}) that the mean, its "
                    "error and the sd are unreliable, and may not exist.",
                    list_names(heavy), heavy[0]->tail_shape));
  }
  const auto height = std::ranges::find(summaries, "lp__", &Summary::name);
  if (height != summaries.end() && std::isfinite(height->q50) &&
      std::abs(height->q50) > max_log_density) {
    verdict.problems.push_back(
        fmt::format("The log density is about {:.2g}, where doubles are too coarse to show its "
                    "shape. Leave out "
                    "its constant terms.",
                    height->q50));
  }
  if (std::ranges::all_of(summaries, &Summary::is_constant) && has_accept_statistics(draws)) {
    verdict.problems.emplace_back("The chains never moved. Try smaller steps, or other starts.");
  }
}

void judge_trajectories(const Draws& draws, std::size_t max_depth, Verdict& verdict) {
  const std::size_t rows = draws.total_rows();
  if (const std::size_t count = diagnostics::count_divergences(draws);
      diagnostics::divergences_could_bias(count, rows)) {
    verdict.problems.push_back(fmt::format(
        "{} of {} draws diverged, so part of the target may have been missed. Look for a cliff or "
        "a spike in the density, or a scale that can fall to zero and needs a firmer prior.",
        count, rows));
  } else if (count > 0) {
    verdict.cautions.push_back(
        fmt::format("{} of {} draws diverged; so few are unlikely to matter.", count, rows));
  }
  if (const std::size_t count = diagnostics::count_depth_limits(draws, max_depth);
      count * 100 > rows) {
    verdict.cautions.push_back(
        fmt::format("{} of {} trajectories reached the depth limit of {}, which costs time but "
                    "causes no bias. See {}.",
                    count, rows, max_depth, spell::option("max_depth")));
  }
  if (const double e_bfmi = diagnostics::lowest_e_bfmi(draws); e_bfmi < diagnostics::min_e_bfmi) {
    verdict.cautions.push_back(
        fmt::format("E-BFMI is as low as {:.2f}, so the tails are explored slowly. A non-centred "
                    "form often cures this.",
                    e_bfmi));
  }
}

}  // namespace

double r_hat_limit(std::size_t quantities) {
  return 1 + 0.01 * std::max(1.0, std::log10(static_cast<double>(quantities)) / 2);
}

Verdict judge(const Draws& draws, const std::vector<Summary>& summaries,
              const Standards& standards) {
  for (std::size_t chain = 0; chain < draws.chains.size(); ++chain) {
    if (draws.rows(chain) < 4) return {.problems = {"There are too few draws to judge."}};
  }
  if (draws.chains.empty()) return {.problems = {"There are no draws."}};
  Verdict verdict = diagnostics::judge_labels(draws, summaries).value_or(Verdict{});
  judge_agreement(summaries, standards.guesses_cause, verdict);
  judge_precision(summaries, standards.min_ess, verdict);
  judge_trajectories(draws, standards.max_depth, verdict);
  judge_values(draws, summaries, verdict);
  if (draws.chains.size() == 1) {
    verdict.cautions.emplace_back("One chain cannot show that it has missed part of the target.");
  }
  return verdict;
}

}  // namespace mixwell
