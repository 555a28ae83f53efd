#include <fmt/format.h>

#include <cstdio>
#include <memory>

#include "apps/cli/inputs.hpp"
#include "apps/cli/job.hpp"
#include "apps/cli/sample_flags.hpp"
#include "apps/cli/sampling.hpp"
#include "mixwell/regression.hpp"
#include "mixwell/runs.hpp"

namespace mixwell::cli {
namespace {

struct FitArguments {
  std::string formula;
  ModelArguments inputs;
  RegressionOptions regression;
  SampleFlags flags;
  bool shows_program = false, is_quiet = false;
};

Regression written(const FitArguments& arguments) {
  return regression(arguments.formula, arguments.inputs.data_sources(), arguments.regression);
}

void read_options(const FitArguments& arguments, SampleOptions& options) {
  arguments.flags.apply(options);
  const Regression model = written(arguments);
  if (leads(options.communicator)) {
    arguments.inputs.print(model.notes);
    if (!arguments.is_quiet) fmt::print("{}\n", model.description);
    std::fflush(stdout);
  }
  // The program has taken the levels over, and its only file is the copy that the run keeps.
  ModelArguments inputs = arguments.inputs;
  inputs.levels.clear();
  inputs.model = model.program.path;
  options.name = "regression";
  options.provenance = inputs.provenance(options.output);
  options.provenance[0] = "mixwell_program = mixwell-program.stan";
  options.recipe = {.program = model.program.text,
                    .program_file = model.program.path,
                    .data_files = inputs.data,
                    .data_options = inputs.data_options(),
                    .device = inputs.device};
}

Exit run_fit(const FitArguments& arguments, Communicator* job) {
  if (arguments.shows_program) {
    const Regression model = written(arguments);
    arguments.inputs.print(model.notes);
    fmt::print("{}", model.program.text);
    return Exit::done;
  }
  SampleOptions options{.communicator = job};
  return run_and_report(options, arguments.is_quiet, [&](const auto& on_compiled) {
    on_every_rank(job, [&] { read_options(arguments, options); });
    return sample_recipe(options,
                         {[&](const auto& notes) { arguments.inputs.print(notes); }, on_compiled});
  });
}

Option table_option(ModelArguments& inputs) {
  Option table = inputs.data_option();
  table.help = "A table: CSV or .xlsx";
  table.required = true;
  std::erase_if(table.companions, [](const Option& option) {
    return option.name == "--set" || option.name == "--columns" || option.name == "--missing";
  });
  std::ranges::find(table.companions, "--levels", &Option::name)->help =
      "A column holds labels; if listed, in this order, and the first is the reference";
  return table;
}

}  // namespace

Command fit_command() {
  const auto arguments = std::make_shared<FitArguments>();
  std::vector<Option> options{
      {"FORMULA", &arguments->formula, "As lme4 and brms write it; a semicolon leads a second one",
       "", true},
      table_option(arguments->inputs),
      {.name = "--family",
       .destination = &arguments->regression.family,
       .help = "normal (the default), student-t, lognormal, gamma, weibull, beta, bernoulli, "
               "binomial, poisson, negative-binomial, ordinal or categorical; zero-inflated- or "
               "hurdle- may lead it",
       .placeholder = "NAME",
       .choices = regression_families()},
      {"--prior", &arguments->regression.priors,
       "Replaces one, such as 'days ~ normal(0, 10)'; repeat it for others", "TEXT"},
      {"--show-program", &arguments->shows_program, "Print the Stan program, and do not run it"}};
  for (SampleOption option : sample_options()) {
    if (option.name == "output") option.by_default = "a new one";
    if (!option.help.empty()) options.push_back(arguments->flags.flag(option));
  }
  options.push_back(arguments->inputs.device_option());
  options.push_back(arguments->inputs.keep_option());
  options.push_back({"--quiet", &arguments->is_quiet, "No progress and no table"});
  return {
      .name = "fit",
      .summary = "Fit a regression from one line and a table",
      .examples =
          {"mixwell fit 'reaction ~ days + (days | subject)' sleep.csv",
           "mixwell fit 'visits ~ arm * sex + s(age)' trial.xlsx --family negative-binomial",
           "mixwell fit 'y ~ x; sigma ~ x' data.csv --show-program > model.stan"},
      .options = std::move(options),
      .run = [arguments] { return run_on_ranks(std::bind_front(run_fit, *arguments)); },
  };
}

}  // namespace mixwell::cli
