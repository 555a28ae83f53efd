#include "mixwell/optimize.hpp"

#include <fmt/format.h>

#include "apps/cli/estimation.hpp"
#include "apps/cli/target_inputs.hpp"
#include "mixwell/analyses.hpp"

namespace mixwell::cli {
namespace {

struct OptimizeArguments {
  TargetArguments inputs;
  OptimizeOptions options;
  std::vector<std::string> observed, init;
  std::size_t seed = 0;
  bool has_no_priors = false, shows_correlations = false, shows_all = false;
  bool is_json = false, is_timed = false;
};

Json mode_json(const Mode& mode, bool has_correlations) {
  Json json = json_of(mode.optimum, has_correlations);
  if (mode.log_likelihood) json.add("log_likelihood", *mode.log_likelihood);
  if (mode.is_likelihood) json.add("aic", mode.optimum.aic());
  if (const std::optional<std::size_t> count = mode.observations)
    json.add("bic", mode.optimum.bic(*count)).add("observations", *count);
  return json;
}

Exit run_optimize(const OptimizeArguments& arguments) {
  ModeOptions options{arguments.options, arguments.has_no_priors, split_lists(arguments.observed)};
  OptimizeOptions& search = options.search;
  search.seed = arguments.seed;
  search.profile = split_lists(search.profile);
  std::optional<Stopwatch> stopwatch;
  double run_ms = 0;
  if (arguments.is_timed) {
    if (!arguments.inputs.is_program()) throw InputError("--time is for a Stan program");
    search.threads = 1;
    options.on_start = [&](const StanModel& maximised) { stopwatch.emplace(maximised); };
    options.on_end = [&] { run_ms = stopwatch->milliseconds(); };
  }
  const auto target = arguments.inputs.compile({.jacobian = search.jacobian, .seed = search.seed});
  read_init(arguments.init, *target, search.init, search.init_radius);
  const Mode mode = find_mode(*target, options);
  const Optimum& optimum = mode.optimum;
  if (arguments.is_json || arguments.is_timed) {
    Json json = mode_json(mode, arguments.shows_correlations);
    print_json(arguments.is_timed ? json.add("run_ms", run_ms) : json);
    if (!optimum.is_found()) fmt::print(stderr, "{}\n", fmt::join(optimum.notes, "\n"));
  } else {
    fmt::print("{}", mode.report(arguments.shows_all ? optimum.estimates.size() : 40,
                                 arguments.shows_correlations));
  }
  return optimum.is_found() ? Exit::done : Exit::not_converged;
}

}  // namespace

Command optimize_command() {
  const auto arguments = std::make_shared<OptimizeArguments>();
  OptimizeOptions& options = arguments->options;
  return {
      .name = "optimize",
      .summary = "Find the posterior mode or the maximum likelihood, with standard errors",
      .examples = {"mixwell optimize model.stan data.json",
                   "mixwell optimize model.stan data.json --no-priors --profile sigma",
                   "mixwell optimize --density 'x^2 * exp(-2*x)' --bounds x=0:"},
      .options = arguments->inputs.options_with({
          {"--no-priors", &arguments->has_no_priors, "Maximise the likelihood alone"},
          observed_option(arguments->observed),
          {"--jacobian", &options.jacobian, "Find the mode on the unconstrained scale"},
          {"--level", &options.level, "Of the confidence intervals (default: 0.95)", "P"},
          {"--profile", &options.profile, "Profile intervals for these parameters, or all",
           "NAMES"},
          {"--correlations", &arguments->shows_correlations, "Show them, however many"},
          {"--derived", &options.derived_errors,
           "Standard errors for derived columns, however many"},
          {"--starts", &options.starts, "Random starts (default: until three agree, up to 16)",
           "N"},
          init_option(arguments->init),
          {"--seed", &arguments->seed, "Fixes the starts (default: 0)", "S"},
          {"--max-hessian", &options.max_hessian,
           "The most coordinates of a dense Hessian (default: 2000)", "N"},
          {"--threads", &options.threads, "Threads (default: all cores)", "N"},
          arguments->inputs.program.device_option(),
          {"--all", &arguments->shows_all, "Show every column, however many"},
          {"--json", &arguments->is_json, "Print the results as JSON"},
          {"--time", &arguments->is_timed, "As --json, with the time taken after compiling"},
      }),
      .run = [arguments] { return run_optimize(*arguments); },
  };
}

}  // namespace mixwell::cli
