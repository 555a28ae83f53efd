#include "mixwell/variational.hpp"

#include <fmt/core.h>

#include "apps/cli/estimation.hpp"
#include "mixwell/error.hpp"

namespace mixwell::cli {
namespace {

struct VariationalArguments {
  ModelArguments inputs;
  OutputArguments output;
  VariationalOptions options;
  std::string method = "pathfinder";
  std::vector<std::string> init;
  std::optional<std::size_t> seed;
  bool resamples = false, never_resamples = false;
  bool is_quiet = false, is_json = false, is_timed = false;
};

VariationalOptions options_from(const VariationalArguments& arguments) {
  VariationalOptions options = arguments.options;
  options.family = family_named(arguments.method);
  options.seed = seed_or_random(arguments.seed);
  if (arguments.resamples && arguments.never_resamples) {
    throw InputError("give either --resample or --no-resample");
  }
  if (arguments.resamples || arguments.never_resamples) options.resample = arguments.resamples;
  if (arguments.is_timed) options.threads = 1;
  return options;
}

Exit run_variational(const VariationalArguments& arguments) {
  VariationalOptions options = options_from(arguments);
  FittedProgram fit;
  const auto model = arguments.inputs.compile(options.seed, fit);
  read_init(arguments.init, *model, options.init, options.init_radius);
  const auto stopwatch = arguments.is_timed ? std::make_unique<Stopwatch>(*model) : nullptr;
  Approximation result;
  const std::filesystem::path folder =
      arguments.output.write(arguments.inputs, arguments.method, options.seed, [&]() -> auto& {
        result = approximate(*model, options);
        return result.draws;
      });
  const double milliseconds = stopwatch ? stopwatch->milliseconds() : 0;
  save_program(folder, fit, arguments.inputs.keeps_data);
  if (arguments.is_json || stopwatch) {
    Json json = json_of(result).add("seed", options.seed).add("output", folder.string());
    print_json(stopwatch ? json.add("run_ms", milliseconds) : json);
  } else if (!arguments.is_quiet) {
    fmt::print("{} draws by {}, seed {}; ELBO {:.2f}\n\n{}The draws are in {}.\n", options.draws,
               arguments.method, options.seed, result.elbo, result.report(), folder.string());
  } else if (!result.is_trusted()) {
    fmt::print(stderr, "{}", result.verdict());
  }
  return Exit::done;
}

}  // namespace

Command variational_command() {
  const auto arguments = std::make_shared<VariationalArguments>();
  VariationalOptions& options = arguments->options;
  return {
      .name = "variational",
      .summary = "Approximate the posterior quickly, and say whether to trust the result",
      .examples = {"mixwell variational model.stan data.json",
                   "mixwell variational model.stan data.json --method laplace --output fit"},
      .options =
          {
              arguments->inputs.model_option(),
              arguments->inputs.data_option(),
              arguments->inputs.include_option(),
              {"--method",
               &arguments->method,
               "pathfinder (the default), advi (mean-field), fullrank or laplace",
               "M",
               false,
               {"pathfinder", "advi", "fullrank", "laplace"}},
              {"--draws", &options.draws, "Draws in all (default: 1000)", "N"},
              {"--paths", &options.paths, "Paths, or starts (default: 4)", "N"},
              {"--resample", &arguments->resamples,
               "Pick the draws by their importance weights (the default for pathfinder)"},
              {"--no-resample", &arguments->never_resamples, "Keep the approximation's own draws"},
              {"--threads", &options.threads, "Threads (default: all cores)", "N"},
              arguments->inputs.device_option(),
              {"--seed", &arguments->seed, "Fixes the draws (default: random, and printed)", "S"},
              init_option(arguments->init),
              arguments->output.folder_option(),
              arguments->output.overwrite_option(),
              arguments->inputs.keep_option(),
              {"--quiet", &arguments->is_quiet, "No table"},
              {"--json", &arguments->is_json, "Print the verdict as JSON"},
              {"--time", &arguments->is_timed,
               "As --json, with the time that one thread takes after compiling"},
          },
      .run = [arguments] { return run_variational(*arguments); },
  };
}

}  // namespace mixwell::cli
