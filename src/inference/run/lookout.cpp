#include "inference/run/lookout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/diagnostics/summary.hpp"
#include "inference/run/figures.hpp"
#include "inference/samplers/cuts.hpp"
#include "inference/samplers/parameter_names.hpp"
#include "inference/samplers/policy.hpp"
#include "inference/samplers/probe.hpp"
#include "inference/samplers/sweep.hpp"
#include "numerics/spacing.hpp"

namespace mixwell::run {
namespace {

using numerics::spacing_at;
using samplers::policy;

// The evaluations that looking may take, given those of the run.
std::size_t budget_for(const samplers::UsualCost& usual, std::size_t evaluations) {
  return static_cast<std::size_t>(std::max(policy.search_share * static_cast<double>(evaluations),
                                           policy.least_search_operations / usual.fixed));
}

// The first few parameters of a point.
std::string point_in_words(const Target& target, Values point) {
  constexpr std::size_t shown = 4;
  std::vector<double> draw(target.column_names().size());
  Rng rng(0);
  target.workspace()->write_draw(point, rng, draw);
  std::string text;
  for (std::size_t i = 0; i < std::min(target.parameter_columns(), shown); ++i) {
    text +=
        fmt::format("{}{} = {:.3g}", i == 0 ? "" : ", ",
                    diagnostics::display_name(target.column_names()[i], target.labels()), draw[i]);
  }
  return target.parameter_columns() > shown ? text + ", ..." : text;
}

}  // namespace

Surroundings Lookout::look(std::size_t evaluations, std::size_t threads, bool may_restart) {
  latest_ = {};
  examples_.clear();
  lingering_.clear();
  const samplers::Trails all = trails();
  const auto bulks = all.empty() ? std::vector<samplers::Bulk>() : samplers::bulks_of(all);
  if (!all.empty()) look_at_rounding(all, bulks);
  look_at_integers();
  if (all.empty()) return latest_;
  if (may_restart) {
    stranded_ = samplers::find_stranded(problem_.target, all, bulks);
    latest_.has_stranded_chains = !stranded_.chains.empty();
  }
  if (latest_.has_stranded_chains) return latest_;
  const SampleOptions& options = problem_.options;
  // Where starts are left to chance and the chains can jump, each labelling gets its share.
  const bool can_blend = may_restart && traits_.leaps && options.init.empty() && all.size() > 1;
  const samplers::UsualCost usual(problem_.target, all);
  const std::size_t budget = budget_for(usual, evaluations);
  if (probed_.empty()) {
    probed_ = samplers::reals_of_each_variable(
        problem_.target, all[0].back().position,
        std::max(policy.least_probes, budget / 2 / samplers::evaluations_for_a_probe));
  }
  const std::size_t for_probes = probed_.size() * samplers::evaluations_for_a_probe;
  look_for_modes(all, {.trails = all,
                       .bulks = bulks,
                       .evaluations = budget - std::min(for_probes, budget / 2),
                       .usual = usual,
                       .seed = options.seed.value_or(0),
                       .threads = threads,
                       .keeps_labels = !can_blend});
  if (latest_.in_missed_modes <= policy.missed_share) look_along_coordinates(all, bulks, usual);
  latest_.has_hidden_rise = !hidden_rise_.empty();
  return latest_;
}

// Empty if they are too short to tell anything.
samplers::Trails Lookout::trails() const {
  samplers::Trails all;
  for (const Runner& runner : runners_) {
    if (!runner.trail.is_telling()) return {};
    all.emplace_back(runner.trail.states());
  }
  return all;
}

void Lookout::look_for_modes(const samplers::Trails& trails, const samplers::ModeSearch& search) {
  if (modes_.size() < 2 && !has_searched_) {
    samplers::FoundModes found = samplers::search_for_modes(problem_.target, search);
    modes_ = std::move(found.modes);
    starts_ = std::move(found.starts);
    has_relabellings_ = found.has_relabellings;
    far_climbs_ = found.far_climbs;
    has_searched_ = true;
    record(found.hidden_rise);
  }
  // Where each mode was given a chain, those that cannot cross will disagree.
  const bool are_linked = traits_.leaps && problem_.modes.size() > 1;
  if (modes_.size() < 2 || (are_linked && modes_.size() <= trails.size())) return;

  const std::vector<std::vector<std::size_t>> visits = samplers::count_visits(modes_, trails);
  std::size_t states = 0;
  for (const auto& trail : trails) states += trail.size();
  double missed = 0, unshared = 0;
  const samplers::Mode* heaviest_missed = nullptr;
  for (std::size_t k = 0; k < modes_.size(); ++k) {
    const auto absent = std::ranges::count(visits, 0, [&](const auto& row) { return row[k]; });
    if (absent > 0) unshared += modes_[k].mass;
    if (absent < std::ssize(trails)) continue;
    missed += modes_[k].mass;
    if (heaviest_missed == nullptr) heaviest_missed = &modes_[k];
  }
  latest_.has_unlinked_modes = traits_.leaps && !starts_.empty() && unshared > policy.linked_share;
  // So few states pass over some light modes by chance.
  if (missed < 2 * static_cast<double>(modes_.size()) / static_cast<double>(states)) return;
  latest_.in_missed_modes = missed;
  if (missed <= policy.missed_share) return;
  examples_.push_back(
      fmt::format("The draws miss about {:.0f}% of the mass: a search found a mode that no chain "
                  "has visited, near {}.",
                  100 * missed, point_in_words(problem_.target, heaviest_missed->centre)));
}

void Lookout::look_along_coordinates(const samplers::Trails& trails,
                                     std::span<const samplers::Bulk> bulks,
                                     const samplers::UsualCost& usual) {
  samplers::Probed found = samplers::probe(problem_.target, trails, bulks, usual, probed_);
  record(found.hidden_rise);
  lingering_ = std::move(found.lingering);
  tails_ = std::move(found.heavy);
  std::erase_if(tails_, [&](const samplers::HeavyTail& tail) {
    return std::ranges::count(problem_.tails, tail.coordinate, &samplers::HeavyTail::coordinate);
  });
  latest_.has_heavy_tails = traits_.shortens_tails && !tails_.empty();
  latest_.in_unreached_tail = found.tail.share;
  if (found.tail.share > policy.missed_share) {
    examples_.push_back(
        fmt::format("The draws miss about {:.0f}% of the mass, far out in a tail of {}.",
                    100 * found.tail.share, name_of(found.tail.coordinate)));
  }
  if (found.spike.share > policy.missed_share) {
    latest_.in_missed_modes = found.spike.share;
    examples_.push_back(
        fmt::format("The draws miss about {:.0f}% of the mass, in a narrow spike of {}.",
                    100 * found.spike.share, name_of(found.spike.coordinate)));
  }
}

void Lookout::record(const std::optional<samplers::HiddenRise>& rise) {
  if (!rise || !hidden_rise_.empty()) return;
  hidden_rise_ = fmt::format(
      "The density rises again near {}, and then meets a numerical failure, so the draws may lack "
      "a mode beyond it.{}",
      point_in_words(problem_.target, rise->point), samplers::advice_on_failure(rise->reason));
}

void Lookout::look_at_rounding(const samplers::Trails& trails,
                               std::span<const samplers::Bulk> bulks) {
  for (const std::size_t i : samplers::real_coordinates(problem_.target)) {
    const auto [centre, scale] = bulks[i];
    const auto is_near = [&](const auto& trail) {
      const double gap = std::abs(trail.back().position[i] - centre);
      return gap <= policy.doubles_for_each_sd * policy.doubles_for_each_sd * spacing_at(centre);
    };
    // A chain that has not moved at all says nothing of the scale, unless the others are there too.
    if (!examples_.empty() || scale >= policy.doubles_for_each_sd * spacing_at(centre) ||
        (scale == 0 &&
         (centre == 0 || trails.size() == 1 || !std::ranges::all_of(trails, is_near))))
      continue;
    examples_.push_back(fmt::format(
        "The draws of {} are only a few doubles apart. Declare its difference from a typical value "
        "in its place.",
        name_of(i)));
  }
  latest_.is_too_coarse = !examples_.empty();
}

void Lookout::look_at_integers() {
  const std::span<const Integer> integers = problem_.target.discrete().integers();
  samplers::IntegerRanges ranges;
  for (const Runner& runner : runners_) ranges.include(runner.integer_ranges);
  if (integers.empty() || ranges.draws() < policy.draws_before_doubt) return;
  const auto report = [&](const std::vector<std::size_t>& coordinates, std::string_view finding) {
    if (coordinates.empty()) return;
    std::vector<std::string> names;
    for (const std::size_t coordinate : coordinates) names.push_back(name_of(coordinate));
    examples_.push_back(fmt::format("The draws of {} {}", fmt::join(names, ", "), finding));
    latest_.has_doubtful_integers = true;
  };
  report(samplers::frozen_integers(problem_.target, runners_[0].last.position,
                                   ranges.unchanged(integers)),
         "never changed, and other values were not shown to be unlikely. If a constraint ties "
         "integers together, compute one from the others; if one chooses a model, fit each apart.");
  report(ranges.overflowing(integers),
         "spread to the largest integer that there is, so the density may be improper. Give an "
         "upper bound, or a prior that falls faster.");
}

// Each goes to another state of the heaviest chain.
std::string Lookout::move_stranded_chains() {
  const std::vector<samplers::State>& states = runners_[stranded_.heaviest].trail.states();
  std::vector<std::size_t> numbers;
  for (const std::size_t chain : stranded_.chains) {
    runners_[chain].last = states[(states.size() - 1) * chain / runners_.size()];
    numbers.push_back(chain + 1);
  }
  return fmt::format(
      "{} {} sat in a mode of negligible mass, and warmed up again beside the others.",
      numbers.size() == 1 ? "Chain" : "Chains", fmt::join(numbers, ", "));
}

std::string Lookout::link_modes() {
  problem_.modes = modes_;
  for (std::size_t i = 0; i < runners_.size(); ++i) runners_[i].last = starts_[i];
  starts_.clear();
  return "The chains had not all found the same modes, so they started afresh in each by turns.";
}

std::string Lookout::shorten_tails() {
  constexpr std::size_t shown = 4;
  std::vector<std::string> names;
  for (const samplers::HeavyTail& tail : tails_) {
    problem_.tails.push_back(tail);
    if (names.size() < shown) names.push_back(name_of(tail.coordinate));
  }
  return fmt::format(
      "The mass of {}{} lies in heavy tails or a narrow spike, so the chains started afresh on a "
      "scale that evens it out; the draws are as declared.",
      fmt::join(names, ", "), tails_.size() > shown ? " and others" : "");
}

void Lookout::conclude(Fit& fit) const {
  if (fit.ending == Ending::interrupted) return;
  std::ranges::copy(examples_, std::back_inserter(fit.notes));
  if (latest_.in_missed_modes > policy.missed_share)
    fit.figures[missed_modes_figure] = latest_.in_missed_modes;
  if (latest_.in_unreached_tail > policy.missed_share)
    fit.figures[unreached_tail_figure] = latest_.in_unreached_tail;
  if (latest_.is_too_coarse) fit.figures[too_coarse_figure] = 1;
  if (latest_.has_doubtful_integers) fit.figures[doubtful_integers_figure] = 1;
  if (latest_.has_hidden_rise) fit.problems.push_back(hidden_rise_);
  if (traits_.needs_start) note_limits(fit);
  if (has_relabellings_) {
    fit.notes.emplace_back(
        "Other modes are the same as this one with its labels exchanged. The draws keep to one "
        "labelling.");
  }
}

void Lookout::note_limits(Fit& fit) const {
  const Target& target = problem_.target;
  const std::size_t reals = target.dimension() - target.discrete().integers().size();
  if (target.dimension() > samplers::Trail::max_dimension) {
    fit.notes.push_back(fmt::format(
        "With more than {} coordinates, the run did not look for modes, tails or spikes that the "
        "chains have missed.",
        samplers::Trail::max_dimension));
  } else if (!probed_.empty() && probed_.size() < reals) {
    fit.notes.push_back(fmt::format(
        "The look for mass that the chains have missed took in {} of the {} coordinates, and {} "
        "climb{} from far starts.",
        probed_.size(), reals, far_climbs_, far_climbs_ == 1 ? "" : "s"));
  }
}

std::string Lookout::name_of(std::size_t coordinate) const {
  return samplers::parameter_of(problem_.target, runners_[0].last.position, coordinate);
}

}  // namespace mixwell::run
