#include <fmt/format.h>

#include <memory>

#include "apps/cli/job.hpp"
#include "apps/cli/sample_flags.hpp"
#include "apps/cli/sampling.hpp"
#include "apps/cli/target_inputs.hpp"
#include "mixwell/error.hpp"
#include "mixwell/runs.hpp"

namespace mixwell::cli {
namespace {

struct SampleArguments {
  TargetArguments inputs;
  SampleFlags flags;
  std::vector<std::string> proposal, shard_files;
  std::optional<std::size_t> shards;
  bool is_quiet = false;
};

void read_options(const SampleArguments& arguments, SampleOptions& options) {
  arguments.flags.apply(options);
  if (arguments.shards == 0U) throw InputError("--shards must be at least 1");
  if ((arguments.shards || !arguments.shard_files.empty()) && !arguments.inputs.is_program()) {
    throw InputError(
        "shards are for the data of a Stan program. Name that before --shard, which takes every "
        "word up to the next option");
  }
  options.name = arguments.inputs.name();
  options.provenance = arguments.inputs.program.provenance(options.output);
  options.recipe = arguments.inputs.recipe();
  options.recipe.proposal = fmt::to_string(fmt::join(arguments.proposal, "; "));
  options.recipe.shard_files = arguments.shard_files;
  options.recipe.shards = arguments.shards.value_or(0);
}

Exit run_sample(const SampleArguments& arguments, Communicator* job) {
  SampleOptions options{.communicator = job};
  return run_and_report(options, arguments.is_quiet, [&](const auto& on_compiled) {
    on_every_rank(job, [&] { read_options(arguments, options); });
    return sample_recipe(
        options, {[&](const auto& notes) { arguments.inputs.program.print(notes); }, on_compiled});
  });
}

}  // namespace

Command sample_command() {
  const auto arguments = std::make_shared<SampleArguments>();
  std::vector<Option> options = arguments->inputs.options_with(
      {{.name = "--shard",
        .destination = &arguments->shard_files,
        .help = "Files that each hold some of the rows. A rank reads only its own",
        .placeholder = "FILE...",
        .takes_several = true},
       {"--shards", &arguments->shards, "The same, by cutting the largest table into this many",
        "N"},
       {"--proposal", &arguments->proposal,
        "A distribution statement, such as 'x ~ normal(x, 0.5)'", "TEXT"}});
  for (SampleOption option : sample_options()) {
    if (option.name == "output") option.by_default = "a new one";
    if (!option.help.empty()) options.push_back(arguments->flags.flag(option));
  }
  options.push_back(arguments->inputs.program.device_option());
  options.push_back(arguments->inputs.program.keep_option());
  options.push_back({"--quiet", &arguments->is_quiet, "No progress and no table"});
  return {
      .name = "sample",
      .summary = "Draw from a Stan program or a formula, and judge the draws",
      .examples = {"mixwell sample model.stan data.json",
                   "mixwell sample model.stan data.json --seed 1 --draws 5000 --output fit",
                   "mpirun -n 64 mixwell sample model.stan data.json --chains 64",
                   "mixwell sample --density 'x^2 * exp(-2*x)' --bounds x=0: --method metropolis"},
      .options = std::move(options),
      .run = [arguments] { return run_on_ranks(std::bind_front(run_sample, *arguments)); },
  };
}

}  // namespace mixwell::cli
