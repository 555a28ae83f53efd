#include "inference/run/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "inference/diagnostics/summary.hpp"
#include "inference/diagnostics/trajectories.hpp"
#include "inference/run/improper.hpp"
#include "inference/run/record.hpp"
#include "inference/samplers/cuts.hpp"
#include "inference/samplers/integers/overflow.hpp"
#include "inference/samplers/policy.hpp"
#include "io/file.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/spelling.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::run {
namespace {

// The stopping rule gives up before the draws take more than this many numbers, 2 GiB.
constexpr std::size_t max_automatic_values = std::size_t{1} << 28;

Fit begun_fit(const samplers::Problem& problem, std::string method, std::size_t thin) {
  const SampleOptions& options = problem.options;
  Fit fit{.draws = {.labels = problem.target.labels()},
          .ending = Ending::interrupted,
          .method = std::move(method),
          .seed = options.seed.value_or(0),
          .thin = thin,
          .standards = {.min_ess = options.min_ess, .max_depth = options.max_depth}};
  if (!problem.note.empty()) fit.notes.push_back(problem.note);
  fit.figures["parameters"] = static_cast<double>(problem.target.parameter_columns());
  return fit;
}

std::vector<Summary> integer_parameters(const std::vector<Summary>& summaries,
                                        const Target& target) {
  std::vector<Summary> found;
  std::ranges::copy_if(summaries, std::back_inserter(found),
                       [](const Summary& summary) { return !summary.probabilities.empty(); });
  if (found.empty()) return found;
  const auto names = std::span(target.column_names()).first(target.parameter_columns());
  const std::set<std::string_view> parameters(names.begin(), names.end());
  std::erase_if(found, [&](const Summary& summary) { return !parameters.contains(summary.name); });
  return found;
}

}  // namespace

Run::Run(Cluster& cluster, Prepared& prepared, RunFolder* folder)
    : cluster_(cluster),
      problem_(prepared.problem),
      options_(problem_.options),
      sampler_(*prepared.sampler),
      traits_(sampler_.traits()),
      folder_(folder),
      fit_(begun_fit(problem_, prepared.method, traits_.thin)),
      output_(problem_.target, options_, traits_, fit_, folder),
      coordinates_(std::in_place, problem_.target, options_, output_, traits_.strands, folder,
                   false),
      lookout_(prepared.problem, traits_, runners_),
      watch_(options_, folder != nullptr && traits_.can_persist),
      dispatch_(cluster, prepared, runners_, *this, watch_),
      goal_(goal_of(options_)) {
  if (!traits_.can_persist && !cluster.chain_hosts().empty()) {
    throw InputError("chains move between ranks, so their state must be one that can be saved");
  }
  if (options_.keep == Keep::draws) {
    base::require_memory(
        static_cast<double>(options_.draws.value_or(1000)) *
            static_cast<double>(options_.chains * output_.saved().size() * sizeof(double)),
        "these draws",
        "ask for fewer, with `thin` or `save`, or write them to a folder and do not `keep` them");
  }
  for (std::size_t i = 0; i < options_.chains; ++i) {
    watch_.add(
        runners_.emplace_back(problem_, sampler_, traits_, static_cast<Sink&>(*this), i, cluster)
            .heartbeat);
  }
  const std::size_t first = output_.whole_width() - problem_.target.column_names().size();
  const auto saved = std::ranges::count_if(output_.saved(), [&](std::size_t column) {
    return column >= first && column < first + problem_.target.parameter_columns();
  });
  if (const std::size_t unsaved = problem_.target.parameter_columns() - saved; unsaved > 0) {
    fit_.figures["unsaved_parameters"] = static_cast<double>(unsaved);
  }
  schedule_ = first_schedule(goal());
}

Fit Run::finish() && {
  watch_.over([this] {
    try {
      folder_ != nullptr && folder_->is_resumed() ? resume() : output_.open();
      drive();
    } catch (const samplers::Stopped&) {
      return;  // before the folder was touched
    } catch (const io::WriteError& error) {
      if (folder_ == nullptr) throw;
      folder_->keep();
      throw io::WriteError(
          fmt::format("{}\nWhat was written before is kept. Once that is mended, {} goes on.",
                      error.what(), spell::command("resume", folder_->path().string())));
    }
  });
  return std::move(fit_);
}

void Run::drive() {
  try {
    if (place_.ending == Ending::interrupted) place_.ending = draw_until_done();
    if (traits_.needs_start) examine_target();
  } catch (const samplers::Paused&) {
    return conclude(true);
  } catch (const samplers::Stopped&) {
    return conclude(false);
  } catch (const io::WriteError&) {
    throw;
  } catch (const RunError& error) {
    // Earlier results are not replaced by the remains of a run that failed at once.
    if (folder_ == nullptr || output_.total_draws() == 0 ||
        (folder_->replaces_results() && !folder_->is_kept())) {
      throw;
    }
    const std::string message = fmt::format("{}\nThe {} draws before this are in {}.", error.what(),
                                            output_.total_draws(), folder_->path().string());
    place_.ending = Ending::interrupted;
    conclude(false);
    std::throw_with_nested(RunError(message));
  }
  conclude(true);
}

Ending Run::draw_until_done() {
  while (true) {
    if (place_.stage > 0) warm_up();
    draw_until(schedule_.draws);
    watch_.enter("checking");
    if (traits_.needs_start) refuse_runaways(problem_.target, runners_);
    // Even an extension discards what the method finds not to be draws at all.
    std::optional<std::string> reason = sampler_.review(output_.statistics());
    const auto [action, schedule] =
        reason ? Decision{Action::draw_more, first_schedule(goal())} : check(goal());
    if (action == Action::finish) return options_.draws ? Ending::counted : Ending::converged;
    if (action != Action::draw_more && !(reason = apply_remedy(action))) return Ending::gave_up;
    schedule_ = schedule;
    if (reason) begin_again(std::move(*reason));
  }
}

void Run::warm_up() {
  watch_.enter("warm-up");
  for (;; ++place_.stage) {
    on_each_chain({.stages = place_.stage});
    if (!sampler_.confer()) break;
  }
  place_.stage = 0;
}

Goal Run::goal() const {
  const std::size_t row_values =
      options_.chains * (output_.whole_width() + 1 + problem_.target.dimension());
  const auto usual_limit = static_cast<std::size_t>(
      static_cast<double>(traits_.max_draws) *
      std::max(coordinates_->limits_mcse() ? 100.0 : 1.0, options_.min_ess / 400));
  const std::size_t limit =
      std::min(usual_limit, std::max<std::size_t>(1000, max_automatic_values / row_values));
  // Whoever is shown a fixed number of rows as they come cannot take them back.
  const bool is_streamed = options_.draws && options_.on_row;
  return {.draws = options_.draws,
          .min_ess = options_.min_ess,
          .chains = options_.chains,
          .min_draws = place_.extended_from,
          .max_draws = options_.max_draws.value_or(std::max(limit, 4 * place_.extended_from)),
          .may_restart = place_.extended_from == 0 && options_.warmup != 0U && !is_streamed,
          .tunes_steps = sampler_.trajectories().target_accept.has_value()};
}

Decision Run::check(const Goal& goal) {
  Findings findings{.trajectories = sampler_.trajectories()};
  if (schedule_.is_glance) return decide(findings, schedule_, goal);
  findings.surroundings = look_around(goal);
  if (goal.draws) return decide(findings, schedule_, goal);
  const Draws statistics = output_.statistics();
  findings.mixing =
      coordinates_->mixing(schedule_.stride, traits_.needs_start && place_.extended_from == 0);
  findings.mcse_excess = coordinates_->mcse_excess();
  findings.diverges = diagnostics::divergences_could_bias(
      diagnostics::count_divergences(statistics), statistics.total_rows());
  Decision decision = decide(findings, schedule_, goal);
  if (decision.action != Action::finish || options_.keep == Keep::nothing) return decision;

  // Derived quantities hold up the run only if the verdict would fail them.
  std::vector<Summary> summaries = output_.summaries();
  if (!judge(statistics, summaries, fit_.standards).problems.empty()) {
    findings.mixing = worst_mixing(summaries);
    decision = decide(findings, schedule_, goal);
  } else if (const auto integers = integer_parameters(summaries, problem_.target);
             !integers.empty()) {
    // Those that were summed out are no coordinates, but are held to the same standard.
    findings.mixing = worst_mixing(integers);
    findings.mixing.quantities = summaries.size();
    decision = decide(findings, schedule_, goal);
  }
  if (decision.action == Action::finish && output_.total_draws() <= diagnostics::max_ranked_draws)
    fit_.summaries = std::move(summaries);
  return decision;
}

Surroundings Run::look_around(const Goal& goal) {
  std::size_t steps = 0;
  for (const ChainReport& chain : output_.reports())
    steps += chain.warmup_steps + chain.draws * traits_.thin;
  const std::size_t threads =
      cluster_.takes_turns() ? 1 : std::min(base::thread_count(options_.threads), options_.chains);
  const StopScope scope(watch_.stop_token());
  try {
    return lookout_.look(std::max(steps, sampler_.trajectories().gradients), threads,
                         goal.may_restart);
  } catch (const samplers::Stopped&) {
    throw samplers::Paused{};  // the chains are whole
  }
}

std::optional<std::string> Run::apply_remedy(Action action) {
  if (action == Action::shrink_steps) {
    const samplers::Trajectories met = sampler_.trajectories();
    const double accept = samplers::policy.fine_accept;
    sampler_.restart(accept);
    return fmt::format(
        "{} of {} trajectories diverged, so the chains started afresh with smaller steps (target "
        "acceptance {}).",
        met.divergences, met.count, accept);
  }
  std::optional<std::string> note;
  if (action == Action::move_stranded_chains) note = lookout_.move_stranded_chains();
  if (action == Action::link_modes) note = lookout_.link_modes();
  if (action == Action::shorten_tails) note = lookout_.shorten_tails();
  if (note) sampler_.restart(std::nullopt);
  return note;
}

void Run::begin_again(std::string reason) {
  fit_.notes.push_back(std::move(reason));
  place_.stage = 1;
  output_.discard();
  coordinates_->clear();
  for (Runner& runner : runners_) runner.drop_chain();
  if (folder_ != nullptr) {
    // The old checkpoint needs the old draws, so it must go first.
    if (folder_->has_checkpoint()) {
      on_each_chain({});
      save_state({});
      folder_->wait();
    }
    folder_->remove_draws();
  }
  output_.open();
}

void Run::draw_until(std::size_t count) {
  watch_.enter("sampling");
  on_each_chain({.draws = count});
}

void Run::expect(std::size_t chain, std::size_t draws) {
  output_.expect(chain, draws);
  coordinates_->expect(chain, draws);
}

void Run::add_draw(std::size_t chain, Values position, MutableValues row) {
  coordinates_->add(chain, output_.report(chain).draws, position, row);
  output_.add(chain, row, false);
}

void Run::on_each_chain(Task task) {
  while (true) {
    const double start = watch_.now();
    const Halt halt = dispatch_.perform(task);
    if (halt == Halt::none) return;
    if (halt == Halt::stopped) throw samplers::Stopped{};
    if (watch_.is_interrupted()) throw samplers::Paused{};
    take_checkpoint(false);
    watch_.carry_on(start);
  }
}

void Run::conclude(bool is_whole) {
  fit_.ending = place_.ending;
  fit_.chains = output_.reports();
  for (const ChainReport& chain : fit_.chains) {
    fit_.warmup_seconds += chain.warmup_seconds;
    fit_.sampling_seconds += chain.sampling_seconds;
  }
  if (folder_ != nullptr) {
    watch_.enter("writing");
    folder_->keep();
    if (is_whole && traits_.can_persist) {
      take_checkpoint(true);
      folder_->wait();
      output_.regroup();
    } else {
      output_.flush(true);
    }
    io::sync_results(folder_->path());
  }
  std::ranges::copy(problem_.target.compilation().notes(), std::back_inserter(fit_.notes));
  io::SpooledDraws draws = output_.take(fit_.warmup);
  keep_draws(draws, options_.keep, fit_);
  sampler_.conclude(fit_);
  lookout_.conclude(fit_);
  note_draw_failure();
  if (folder_ != nullptr) {
    write_status(folder_->path(), fit_, watch_.pauses(), watch_.wants_durability());
    if (fit_.ending != Ending::interrupted) folder_->remove_coordinates();
  }
  watch_.enter("checking");
  if (options_.keep == Keep::summaries) keep_summaries(draws, options_.threads, fit_);
}

// Finds what the draws cannot show, and why a run has failed.
void Run::examine_target() {
  samplers::Trails trails;
  for (const Runner& runner : runners_) trails.emplace_back(runner.trail.states());
  samplers::probe_for_overflow(problem_.target, runners_.front().workspace(), trails, fit_);
  if (problem_.joint != nullptr)
    samplers::probe_sums_for_overflow(*problem_.joint, runners_.front().workspace(), trails, fit_);
  if (std::ranges::count(traits_.statistics, "divergent__") == 0) {
    samplers::probe_for_failures(problem_.target, runners_.front().workspace(), trails, fit_);
  }
  const bool has_failed = place_.ending == Ending::gave_up || !fit_.problems.empty();
  if (auto cause = examine_propriety(problem_.target, runners_, has_failed, lookout_.lingering())) {
    fit_.problems.insert(fit_.problems.begin(), std::move(*cause));
  }
}

void Run::note_draw_failure() {
  for (const Runner& runner : runners_) {
    if (runner.draw_failure().empty()) continue;
    fit_.notes.push_back(
        "Where derived quantities could not be computed, they are NaN. The first time:\n" +
        runner.draw_failure());
    return;
  }
}

}  // namespace mixwell::run
