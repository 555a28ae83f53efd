#include "apps/cli/sampling.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "apps/cli/job.hpp"
#include "apps/cli/progress_bar.hpp"
#include "apps/cli/terminal.hpp"
#include "mixwell/error.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/summaries.hpp"

namespace mixwell::cli {
namespace {

using Clock = std::chrono::steady_clock;

// A dead rank never answers. The last checkpoint is whole, so there is no need to wait for long.
void wind_down(const SampleOptions& options, const Progress& progress,
               std::optional<Clock::time_point>& told_to_stop) {
  constexpr std::chrono::seconds patience(3);
  if (!told_to_stop) {
    told_to_stop = Clock::now();
    fmt::print(stderr,
               "The job was told to stop, as it is when a rank dies. `mixwell resume {}` goes on, "
               "with any number of ranks.\n",
               options.output.string());
  }
  if (progress.stage != "writing" && Clock::now() > *told_to_stop + patience)
    std::_Exit(static_cast<int>(Exit::failed));
}

Fit run_with_bar(SampleOptions& options, const Runner& run, bool is_quiet) {
  const bool is_shared = options.communicator != nullptr && options.communicator->size() > 1;
  using enum ProgressBar::Style;
  std::optional<ProgressBar> bar;
  options.keep = Keep::summaries;
  std::optional<Clock::time_point> told_to_stop;
  options.on_progress = [&](const Progress& progress) {
    const bool goes_on = !bar || bar->update(progress);
    if (!goes_on && is_shared) wind_down(options, progress, told_to_stop);
    return goes_on;
  };
  return run([&] { bar.emplace(is_quiet ? none : is_shared ? lines : in_place); });
}

}  // namespace

Exit run_and_report(SampleOptions& options, bool is_quiet, const Runner& run) {
  const auto start = Clock::now();
  const Fit fit = run_with_bar(options, run, is_quiet);
  if (!leads(options.communicator)) return Exit::done;
  const std::string folder = options.output.string();
  const std::string hint = fmt::format("`mixwell resume {}` goes on", folder);
  if (fit.chains.empty()) throw RunError("interrupted before the first draw; " + hint);
  const Verdict verdict = fit.verdict();
  const bool is_unsound = !verdict.problems.empty() && fit.ending != Ending::interrupted;
  // Whoever fixes the number of draws is told, but has got what was asked for.
  const bool has_failed = is_unsound && fit.ending != Ending::counted;
  if (!is_quiet) {
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    fmt::print("{}\n{}\nThe draws are in {} ({:.2f} s).\n", describe(fit),
               format_table(fit.summaries), folder, elapsed.count());
    std::fflush(stdout);
  }
  // The notes say where the trouble is.
  if (is_quiet && is_unsound) fmt::print(stderr, "{}", describe(fit));
  if (!is_quiet || is_unsound) print_verdict(verdict, has_failed || is_quiet ? stderr : stdout);
  if (fit.ending == Ending::interrupted) {
    throw RunError(fmt::format("interrupted; the {} draws so far are in {}, and {}",
                               total_draws(fit), folder, hint));
  }
  return has_failed ? Exit::not_converged : Exit::done;
}

}  // namespace mixwell::cli
