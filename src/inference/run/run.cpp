#include "inference/run/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/memory.hpp"
#include "inference/diagnostics/trajectories.hpp"
#include "inference/run/record.hpp"
#include "io/file.hpp"
#include "mixwell/spelling.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::run {
namespace {

constexpr std::size_t max_rescues = 3;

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
  renew_rule();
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
    for (const Runner& runner : runners_) {
      if (!traits_.needs_start) break;
      refuse_improper(problem_.target, runner,
                      place_.ending == Ending::gave_up && &runner == &runners_.front());
    }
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
    if (options_.draws) {
      draw_until(*options_.draws);
      if (!may_begin_again() || !begins_again(sampler_.review(output_.statistics()))) {
        return Ending::counted;
      }
    } else if (const std::optional<Ending> ending = follow_rule()) {
      return *ending;
    }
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

void Run::renew_rule() {
  const std::size_t row_values =
      options_.chains * (output_.whole_width() + 1 + problem_.target.dimension());
  const auto usual_limit = static_cast<std::size_t>(
      static_cast<double>(traits_.max_draws) *
      std::max(coordinates_->limits_mcse() ? 100.0 : 1.0, options_.min_ess / 400));
  const std::size_t limit =
      std::min(usual_limit, std::max<std::size_t>(1000, max_automatic_values / row_values));
  const bool is_extension = place_.extended_from > 0;
  rule_.emplace(StoppingRule::Limits{
      .min_ess = options_.min_ess,
      .chains = options_.chains,
      .max_draws = options_.max_draws.value_or(std::max(limit, 4 * place_.extended_from)),
      .allows_constants = !traits_.needs_start || is_extension,
      .integers = is_extension ? std::span<const Integer>() : problem_.target.discrete().integers(),
      .min_draws = place_.extended_from});
}

std::optional<Ending> Run::follow_rule() {
  for (;; ++place_.checks) {
    draw_until(rule_->draws_wanted());
    watch_.enter("checking");
    // A stranded chain often diverges too, and smaller steps would not help it.
    if (place_.checks == 0 && begins_again(rescue_stranded())) return std::nullopt;
    const Draws statistics = output_.statistics();
    if (may_begin_again() && begins_again(sampler_.review(statistics))) return std::nullopt;
    const bool diverges = diagnostics::divergences_could_bias(
        diagnostics::count_divergences(statistics), statistics.total_rows());
    const StoppingRule::Decision decision = rule_->check(coordinates_->summaries(rule_->stride()),
                                                         diverges, coordinates_->mcse_excess());
    if (decision == StoppingRule::Decision::met) return Ending::converged;
    if (decision == StoppingRule::Decision::go_on) continue;
    if (begins_again(rescue_stranded())) return std::nullopt;
    // A longer warm-up cures no divergences, and a run that reached its limit has had long enough.
    const bool may_retry = !diverges && may_begin_again() && !rule_->is_at_limit();
    if (may_retry && begins_again(sampler_.try_harder())) return std::nullopt;
    return Ending::gave_up;
  }
}

// An extension keeps the draws that it was given, unless they are found not to be draws at all.
bool Run::may_begin_again() const { return place_.extended_from == 0 || !traits_.needs_start; }

bool Run::begins_again(std::optional<std::string> reason) {
  if (!reason) return false;
  fit_.notes.push_back(std::move(*reason));
  place_.stage = 1;
  place_.checks = 0;
  renew_rule();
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
  return true;
}

std::optional<std::string> Run::rescue_stranded() {
  if (!traits_.needs_start || !may_begin_again() || place_.rescues == max_rescues ||
      options_.warmup == 0U || !heights_differ(coordinates_->log_densities())) {
    return std::nullopt;
  }
  const Draws points = coordinates_->points();
  const std::vector<bool> stranded = find_stranded(points, problem_.target.discrete().integers());
  const std::size_t donor = std::ranges::find(stranded, false) - stranded.begin();
  std::vector<std::size_t> moved;
  for (std::size_t i = 0; i < stranded.size(); ++i) {
    if (!stranded[i]) continue;
    const Values row = points.row(donor, points.rows(donor) * i / stranded.size());
    runners_[i].last = {.position = {row.begin() + 1, row.end()}, .log_density = row[0]};
    moved.push_back(i + 1);
  }
  if (moved.empty()) return std::nullopt;
  ++place_.rescues;
  return fmt::format(
      "{} {} sat in a mode of negligible mass, and warmed up again beside the others.",
      moved.size() == 1 ? "Chain" : "Chains", fmt::join(moved, ", "));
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
      output_.regroup(watch_.wants_durability());
    } else {
      output_.flush(true);
    }
  }
  io::SpooledDraws draws = output_.take(fit_.warmup);
  keep_draws(draws, options_.keep, fit_);
  sampler_.conclude(fit_);
  note_draw_failure();
  if (folder_ != nullptr) {
    write_status(folder_->path(), fit_, watch_.pauses(), watch_.wants_durability());
    if (fit_.ending != Ending::interrupted) folder_->remove_coordinates();
  }
  watch_.enter("checking");
  if (options_.keep == Keep::summaries) keep_summaries(draws, options_.threads, fit_);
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
