#include "mixwell/optimize.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "apps/cli/estimation.hpp"
#include "io/json_output.hpp"
#include "mixwell/analyses.hpp"

namespace mixwell::cli {
namespace {

struct Arguments {
  ModelArguments inputs;
  OptimizeOptions options;
  std::vector<std::string> observed;
  std::string init;
  std::size_t seed = 0;
  bool has_no_priors = false, shows_correlations = false, shows_all = false;
  bool is_json = false, is_timed = false;
};

std::string correlations_json(const Optimum& optimum) {
  const auto parameters = std::span(optimum.estimates).first(optimum.parameter_columns);
  JsonObject rows;
  for (const Estimate& a : parameters) {
    JsonObject row;
    for (const Estimate& b : parameters) row.add(b.name, correlation(a, b));
    rows.add(a.name, row.text());
  }
  return rows.text();
}

JsonObject json_of(const Optimum& optimum, bool has_correlations) {
  JsonObject values, errors, intervals, profiles, problems, last_values;
  for (std::size_t c = 0; c < optimum.estimates.size(); ++c) {
    const Estimate& e = optimum.estimates[c];
    const bool is_parameter = c < optimum.parameter_columns;
    values.add(e.name, e.value);
    if (is_parameter || !std::isnan(e.std_error)) errors.add(e.name, e.std_error);
    if (!std::isnan(e.std_error))
      intervals.add(e.name, io::json_array(std::array{e.lower, e.upper}));
    if (!std::isnan(e.profile_lower) || !std::isnan(e.profile_upper)) {
      profiles.add(e.name, io::json_array(std::array{e.profile_lower, e.profile_upper}));
    }
    if (e.kind != Maximum::regular) problems.add_text(e.name, name_of(e.kind));
    if (is_parameter && !optimum.is_found()) last_values.add(e.name, e.last_value);
  }
  JsonObject json;
  json.add_text("status", name_of(optimum.kind))
      .add("estimate", values.text())
      .add("std_error", errors.text())
      .add("log_density", optimum.log_density)
      .add("level", optimum.level)
      .add("interval", intervals.text())
      .add("profile_interval", profiles.text())
      .add("problems", problems.text())
      .add_texts("notes", optimum.notes)
      .add("unconstrained", io::json_array(optimum.point))
      .add("starts", static_cast<double>(optimum.starts))
      .add("gradients", static_cast<double>(optimum.gradients));
  if (!optimum.is_found()) json.add("last_value", last_values.text());
  if (has_correlations) json.add("correlation", correlations_json(optimum));
  return json;
}

void print_json(JsonObject json, const Mode& mode) {
  if (mode.log_likelihood) json.add("log_likelihood", *mode.log_likelihood);
  if (mode.is_likelihood) json.add("aic", mode.optimum.aic());
  if (mode.observations) {
    json.add("bic", mode.optimum.bic(*mode.observations))
        .add("observations", static_cast<double>(*mode.observations));
  }
  fmt::print("{}\n", json.text());
}

Exit run_optimize(const Arguments& arguments) {
  ModeOptions options{arguments.options, arguments.has_no_priors, split_lists(arguments.observed)};
  OptimizeOptions& search = options.search;
  search.seed = arguments.seed;
  search.profile = split_lists(search.profile);
  read_init(arguments.init, search.init, search.init_radius);
  std::optional<Stopwatch> stopwatch;
  double run_ms = 0;
  if (arguments.is_timed) {
    search.threads = 1;
    options.on_start = [&](const StanModel& maximised) { stopwatch.emplace(maximised); };
    options.on_end = [&] { run_ms = stopwatch->milliseconds(); };
  }
  const auto model = arguments.inputs.compile({.jacobian = search.jacobian, .seed = search.seed});
  const Mode mode = find_mode(*model, options);
  const Optimum& optimum = mode.optimum;
  if (arguments.is_json || arguments.is_timed) {
    JsonObject json = json_of(optimum, arguments.shows_correlations);
    if (arguments.is_timed) json.add("run_ms", run_ms);
    print_json(std::move(json), mode);
    if (!optimum.is_found()) fmt::print(stderr, "{}\n", fmt::join(optimum.notes, "\n"));
  } else {
    fmt::print("{}", mode.report(arguments.shows_all ? optimum.estimates.size() : 40,
                                 arguments.shows_correlations));
  }
  return optimum.is_found() ? Exit::done : Exit::not_converged;
}

}  // namespace

Command optimize_command() {
  const auto arguments = std::make_shared<Arguments>();
  OptimizeOptions& options = arguments->options;
  return {
      .name = "optimize",
      .summary = "Find the posterior mode or the maximum likelihood, with standard errors",
      .examples = {"mixwell optimize model.stan data.json",
                   "mixwell optimize model.stan data.json --no-priors --profile sigma"},
      .options =
          {
              arguments->inputs.model_option(),
              arguments->inputs.data_option(),
              arguments->inputs.include_option(),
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
               "No standard errors beyond this many coordinates (default: 2000)", "N"},
              {"--threads", &options.threads, "Threads (default: all cores)", "N"},
              {"--all", &arguments->shows_all, "Show every column, however many"},
              {"--json", &arguments->is_json, "Print the results as JSON"},
              {"--time", &arguments->is_timed, "As --json, with the time taken after compiling"},
          },
      .run = [arguments] { return run_optimize(*arguments); },
  };
}

}  // namespace mixwell::cli
