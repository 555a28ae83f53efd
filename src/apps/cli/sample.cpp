#include "mixwell/sample.hpp"

#include <fmt/format.h>

#include <chrono>
#include <filesystem>

#include "apps/cli/job.hpp"
#include "apps/cli/sampling.hpp"
#include "apps/cli/target_inputs.hpp"
#include "base/text.hpp"
#include "inference/run/methods.hpp"
#include "inference/run/run.hpp"
#include "mixwell/error.hpp"
#include "mixwell/formula.hpp"
#include "mixwell/runs.hpp"
#include "stan/shards/loading.hpp"

namespace mixwell::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  TargetArguments inputs;
  SampleOptions options;
  std::string method = "automatic";
  std::string metric = "automatic";
  std::vector<std::string> proposal;
  std::string output;
  std::string format = "csv";
  std::vector<std::string> save;
  std::string adaptation;
  std::vector<std::string> init;
  std::vector<std::string> max_mcse;
  std::vector<std::string> shard_files;
  std::optional<std::size_t> shards;
  std::optional<std::size_t> seed;
  bool keeps_coordinates = false;
  bool keeps_integers = false;
  bool is_quiet = false;
};

MetricKind metric_named(std::string_view name) {
  if (name == "automatic") return MetricKind::automatic;
  if (name == "diagonal") return MetricKind::diagonal;
  if (name == "dense") return MetricKind::dense;
  throw InputError(fmt::format("there is no metric '{}'; choose diagonal or dense", name));
}

Format format_named(std::string_view name) {
  if (name == "csv") return Format::csv;
  if (name == "zarr") return Format::zarr;
  throw InputError(fmt::format("there is no format '{}'; choose csv or zarr", name));
}

// Of "mu,beta[1,2]".
void add_names(std::string_view list, std::vector<std::string>& names) {
  names.emplace_back();
  bool is_in_brackets = false;
  for (const char c : list) {
    is_in_brackets = c == '[' || (is_in_brackets && c != ']');
    if (c == ',' && !is_in_brackets) {
      names.emplace_back();
    } else if (c != ' ') {
      names.back() += c;
    }
  }
}

SampleOptions options_from(const Arguments& arguments) {
  SampleOptions options = arguments.options;
  options.method = method_named(arguments.method);
  options.metric = metric_named(arguments.metric);
  options.seed = arguments.seed;
  options.sum_out = !arguments.keeps_integers;
  options.output = arguments.output;
  options.recentres = !arguments.keeps_coordinates;
  for (const std::string& init : arguments.init) {
    if (const std::optional<double> radius = base::parse_number<double>(init)) {
      options.init_radius = radius;
    } else {
      options.init.push_back(read_json_data(init));
    }
  }
  options.max_mcse = parse_mcse_limits(arguments.max_mcse);
  options.format = format_named(arguments.format);
  for (const std::string& list : arguments.save) add_names(list, options.save);
  if (!arguments.adaptation.empty()) {
    options.adaptation = read_adaptation(arguments.adaptation);
    options.adapts = Adapts::step_size;
  }
  run::validate_counts(options);
  options.name = arguments.inputs.name();
  options.provenance = arguments.inputs.program.provenance(options.output);
  options.recipe = arguments.inputs.recipe();
  options.recipe.proposal = fmt::to_string(fmt::join(arguments.proposal, "; "));
  options.recipe.shard_files = arguments.shard_files;
  options.recipe.shards = arguments.shards.value_or(0);
  if (arguments.shards == 0U) throw InputError("--shards must be at least 1");
  if (shards::has_shards(options.recipe) && !arguments.inputs.is_program())
    throw InputError(
        "shards are for the data of a Stan program. Name that before --shard, which takes every "
        "word up to the next option");
  return options;
}

// Before compiling, it calls `once_read` with the hash of the data.
std::unique_ptr<Target> compile_target(const TargetArguments& inputs, const SampleOptions& options,
                                       const std::function<void(std::string)>& once_read) {
  const CompileOptions settings{.seed = options.seed.value_or(0)};
  std::unique_ptr<Target> target;
  if (!shards::has_shards(options.recipe)) {
    ranks::together(options.communicator, [&] {
      target = inputs.compile(settings, [&](const Data& data) { once_read(hash_of(data)); });
    });
    return target;
  }
  shards::Loaded loaded = shards::load(inputs.program.source(), options);
  inputs.program.print(loaded.notes);
  inputs.program.print(loaded.program.warnings);
  ranks::together(options.communicator, [&] { once_read(loaded.hash); });
  return shards::compile(std::move(loaded), settings, options.communicator);
}

Exit run_sample(Arguments arguments, Communicator* job) {
  const auto start = std::chrono::steady_clock::now();
  const bool leads = ranks::rank_in(job) == 0;
  arguments.inputs.program.is_silent = !leads;
  SampleOptions options;
  ranks::together(job, [&] { options = options_from(arguments); });
  options.communicator = job;
  run::settle_seed(options);
  // Without --output, the draws go to a new folder, which a run that leaves nothing takes away.
  const auto remove_if_empty = [&](const fs::path* path) {
    std::error_code ignored;
    if (arguments.output.empty()) remove(*path, ignored);
  };
  const std::unique_ptr<const fs::path, decltype(remove_if_empty)> tidy(&options.output,
                                                                        remove_if_empty);
  // Claimed before compiling, so that a run which is killed even then can be resumed.
  std::optional<run::RunFolder> folder;
  const auto claim_folder = [&](std::string data_hash) {
    options.recipe.data_hash = std::move(data_hash);
    if (!leads) return;
    if (options.output.empty()) options.output = create_numbered_folder(options.name + "-draws");
    folder.emplace(options, run::RunFolder::Purpose::begin);
  };
  const std::unique_ptr<Target> target = compile_target(arguments.inputs, options, claim_folder);
  if (!arguments.proposal.empty()) {
    options.proposal = compile_proposal(options.recipe.proposal, *target);
  }
  return run_and_report(
      options, [&] { return run::sample_into(folder ? &*folder : nullptr, *target, options); },
      arguments.is_quiet, start);
}

}  // namespace

Command sample_command() {
  const auto arguments = std::make_shared<Arguments>();
  SampleOptions& options = arguments->options;
  return {
      .name = "sample",
      .summary = "Draw from a Stan program or a formula, and judge the draws",
      .examples = {"mixwell sample model.stan data.json",
                   "mixwell sample model.stan data.json --seed 1 --draws 5000 --output fit",
                   "mpirun -n 64 mixwell sample model.stan data.json --chains 64",
                   "mixwell sample --density 'x^2 * exp(-2*x)' --bounds x=0: --method metropolis"},
      .options = arguments->inputs.options_with({
          {"--method",
           &arguments->method,
           "nuts, hmc, metropolis, hastings, gibbs, rejection, inverse-cdf, ensemble, tempering or "
           "smc (default: chosen from the target)",
           "M",
           false,
           {"nuts", "hmc", "metropolis", "hastings", "gibbs", "rejection", "inverse-cdf",
            "ensemble", "tempering", "smc"}},
          {"--proposal", &arguments->proposal,
           "A distribution statement, such as 'x ~ normal(x, 0.5)'", "TEXT"},
          {"--envelope", &options.envelope,
           "rejection: M, with f(x) <= M g(x) (default: found by search)", "M"},
          {"--chains", &options.chains, "Independent chains (default: 4)", "N"},
          {"--threads", &options.threads, "Threads, for each rank (default: all cores)", "N"},
          {.name = "--shard",
           .destination = &arguments->shard_files,
           .help = "Files that each hold some of the rows. A rank reads only its own",
           .placeholder = "FILE...",
           .takes_several = true},
          {"--shards", &arguments->shards, "The same, by cutting the largest table into this many",
           "N"},
          {"--seed", &arguments->seed, "Fixes the draws (default: random, and printed)", "S"},
          {"--warmup", &options.warmup, "Warm-up draws for each chain (default: automatic)", "N"},
          {"--draws", &options.draws, "Draws for each chain (default: until they suffice)", "N"},
          {"--min-ess", &options.min_ess, "Effective draws that suffice (default: 400)", "N"},
          {"--max-mcse", &arguments->max_mcse,
           "Go on until the means of all parameters, or of one variable, have this Monte Carlo "
           "error",
           "[NAME=]E"},
          {"--max-draws", &options.max_draws, "Draws for each chain at which to give up", "N"},
          {"--thin", &options.thin, "Steps for each draw", "N"},
          {"--init", &arguments->init,
           "A JSON file of initial values (one, or one for each chain), or the radius of random "
           "ones (default: 2)",
           "FILE|R"},
          {"--target-accept", &options.target_accept,
           "nuts, hmc: nearer 1 for smaller steps and fewer divergences (default: 0.8)", "P"},
          {"--max-depth", &options.max_depth, "nuts, hmc: at most 2^N steps a draw (default: 10)",
           "N"},
          {"--metric",
           &arguments->metric,
           "nuts, hmc: diagonal or dense (default: the faster)",
           "KIND",
           false,
           {"diagonal", "dense"}},
          {"--no-sum-out", &arguments->keeps_integers,
           "Move every integer parameter by Gibbs steps, even those that could be summed out"},
          {"--adaptation", &arguments->adaptation,
           "nuts, hmc: reuse what an earlier run's warm-up learned", "DIR"},
          {"--no-recentre", &arguments->keeps_coordinates,
           "nuts, hmc: move hierarchies as they are written"},
          {"--path-length", &options.path_length, "hmc: the mean path, in standard deviations",
           "L"},
          {"--population", &options.population,
           "Each chain's walkers (ensemble), temperatures (tempering) or particles (smc)", "N"},
          {"--save", &arguments->save, "The variables to write (default: all)", "NAME,NAME"},
          {"--save-warmup", &options.save_warmup, "Write the draws of warm-up too"},
          {.name = "--format",
           .destination = &arguments->format,
           .help = "csv, or zarr: binary, for large outputs and for ArviZ (default: csv)",
           .placeholder = "F",
           .choices = {"csv", "zarr"}},
          {"--checkpoint-seconds", &options.checkpoint_seconds,
           "The time between checkpoints (default: 2, rising to 30 in a long run)", "T"},
          {"--output", &arguments->output,
           "The folder for chain-1.csv and so on (default: a new one)", "DIR"},
          {"--overwrite", &options.overwrite, "Replace earlier draws in that folder"},
          {"--quiet", &arguments->is_quiet, "No progress and no table"},
      }),
      .run = [arguments] { return run_on_ranks(std::bind_front(run_sample, *arguments)); },
  };
}

}  // namespace mixwell::cli
