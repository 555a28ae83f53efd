#include <cstdio>
#include <memory>

#include "apps/cli/job.hpp"
#include "apps/cli/sampling.hpp"
#include "inference/run/record.hpp"
#include "mixwell/error.hpp"
#include "mixwell/runs.hpp"
#include "ranks/messages.hpp"

namespace mixwell::cli {
namespace {

struct Arguments {
  std::string folder;
  std::vector<std::string> data, shard_files;
  std::optional<std::size_t> draws, max_draws;
  std::optional<double> min_ess;
  std::vector<std::string> max_mcse;
  std::size_t threads = 0;
  bool is_quiet = false;
};

// A count of draws takes the place of a stopping rule, and the other way round.
void change_goal(const Arguments& arguments, SampleOptions& options) {
  const bool sets_rule = arguments.min_ess || arguments.max_draws || !arguments.max_mcse.empty();
  if (arguments.draws && sets_rule) {
    throw InputError("give --draws, or any of --min-ess, --max-mcse and --max-draws; not both");
  }
  if (arguments.draws || sets_rule) options.draws = arguments.draws;
  if (arguments.draws || arguments.max_draws) options.max_draws = arguments.max_draws;
  if (arguments.draws || !arguments.max_mcse.empty()) {
    options.max_mcse = parse_mcse_limits(arguments.max_mcse);
  }
  options.min_ess = arguments.min_ess.value_or(options.min_ess);
}

Exit run_resume(const Arguments& arguments, Communicator* job) {
  const auto start = std::chrono::steady_clock::now();
  SampleOptions options;
  ranks::together(job, [&] { options = recorded_options(arguments.folder); });
  const std::string goal = run::goal_of(options);
  change_goal(arguments, options);
  options.threads = arguments.threads;
  options.communicator = job;
  if (!arguments.data.empty()) options.recipe.data_files = arguments.data;
  if (!arguments.shard_files.empty()) {
    if (options.recipe.shard_files.empty())
      throw InputError(
          "this run did not begin with --shard; give files that have moved with --data");
    options.recipe.shard_files = arguments.shard_files;
  }
  const std::unique_ptr<Target> target = compile_recipe(options);
  if (!arguments.is_quiet && ranks::rank_in(job) == 0 && run::goal_of(options) == goal &&
      run::has_finished(options.output)) {
    std::fputs("This run has finished. --draws, --min-ess or --max-draws would extend it.\n",
               stderr);
  }
  return run_and_report(
      options, [&] { return resume(*target, options); }, arguments.is_quiet, start);
}

}  // namespace

Command resume_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "resume",
      .summary = "Go on with a run that was stopped, or extend one that has finished",
      .examples = {"mixwell resume fit", "mixwell resume fit --draws 10000",
                   "mixwell resume fit --min-ess 4000"},
      .options =
          {{"DIR", &arguments->folder, "The run's folder", "", true},
           {"--draws", &arguments->draws, "Draws for each chain, in all", "N"},
           {"--min-ess", &arguments->min_ess, "Effective draws that suffice", "N"},
           {"--max-mcse", &arguments->max_mcse,
            "The Monte Carlo error that suffices, for all parameters or one variable", "[NAME=]E"},
           {"--max-draws", &arguments->max_draws, "Draws for each chain at which to give up", "N"},
           {"--data", &arguments->data, "The same data, if their files have moved", "FILE"},
           {.name = "--shard",
            .destination = &arguments->shard_files,
            .help = "The same shards, if their files have moved",
            .placeholder = "FILE...",
            .takes_several = true},
           {"--threads", &arguments->threads, "Threads, for each rank (default: all cores)", "N"},
           {"--quiet", &arguments->is_quiet, "No progress and no table"}},
      .run = [arguments] { return run_on_ranks(std::bind_front(run_resume, *arguments)); },
  };
}

}  // namespace mixwell::cli
