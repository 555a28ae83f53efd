#include <cstdio>
#include <memory>

#include "apps/cli/inputs.hpp"
#include "apps/cli/job.hpp"
#include "apps/cli/sample_flags.hpp"
#include "apps/cli/sampling.hpp"
#include "mixwell/error.hpp"
#include "mixwell/runs.hpp"

namespace mixwell::cli {
namespace {

struct ResumeArguments {
  std::string folder, device;
  SampleFlags flags;
  std::vector<std::string> data, shard_files;
  bool is_quiet = false;
};

void read_options(const ResumeArguments& arguments, SampleOptions& options) {
  const NameSet given = arguments.flags.given();
  if (given.contains("draws") && given.contains("min_ess"))
    throw InputError("give --draws or --min-ess, not both");
  arguments.flags.apply(options);
  validate(options);
  if (!arguments.device.empty()) options.recipe.device = arguments.device;
  if (!arguments.data.empty()) options.recipe.data_files = arguments.data;
  if (arguments.shard_files.empty()) return;
  if (options.recipe.shard_files.empty())
    throw InputError("this run did not begin with --shard; give files that have moved with --data");
  options.recipe.shard_files = arguments.shard_files;
}

Exit run_resume(const ResumeArguments& arguments, Communicator* job) {
  SampleOptions options;
  on_every_rank(job,
                [&] { read_options(arguments, options = recorded_options(arguments.folder)); });
  options.communicator = job;
  return run_and_report(options, arguments.is_quiet, [&](const auto& on_compiled) {
    const std::unique_ptr<Target> target = compile_recipe(options);
    if (!arguments.is_quiet && leads(job) && is_complete(options)) {
      std::fputs("This run has finished. --draws, --min-ess or --max-draws would extend it.\n",
                 stderr);
    }
    on_compiled();
    return resume(*target, options);
  });
}

}  // namespace

Command resume_command() {
  const auto arguments = std::make_shared<ResumeArguments>();
  std::vector<Option> options{
      {"DIR", &arguments->folder, "The run's folder", "", true},
      {"--data", &arguments->data, "The same data, if their files have moved", "FILE"},
      {.name = "--shard",
       .destination = &arguments->shard_files,
       .help = "The same shards, if their files have moved",
       .placeholder = "FILE...",
       .takes_several = true}};
  for (SampleOption option : sample_options()) {
    const bool is_goal = option.role == SampleOption::Role::goal;
    if (is_goal) option.by_default = "as before";
    if (is_goal || option.name == "threads") options.push_back(arguments->flags.flag(option));
  }
  options.push_back(device_option(arguments->device, "as before"));
  options.push_back({"--quiet", &arguments->is_quiet, "No progress and no table"});
  return {
      .name = "resume",
      .summary = "Go on with a run that was stopped, or extend one that has finished",
      .examples = {"mixwell resume fit", "mixwell resume fit --draws 10000",
                   "mixwell resume fit --min-ess 4000"},
      .options = std::move(options),
      .run = [arguments] { return run_on_ranks(std::bind_front(run_resume, *arguments)); },
  };
}

}  // namespace mixwell::cli
