#include "apps/cli/shown_run.hpp"

#include <fmt/core.h>

#include "apps/cli/estimation.hpp"
#include "mixwell/prediction.hpp"
#include "mixwell/program.hpp"
#include "mixwell/runs.hpp"

namespace mixwell::cli {

namespace fs = std::filesystem;

namespace {

// None unless they are still the fit's. A run that keeps its data does not notice a sorted file.
DataSources tables_of(const FittedProgram& program, const DataSources& sources) {
  try {
    if (hash_of(bind_data(program.source, sources)) == hash_of(program.data())) return sources;
  } catch (const InputError&) {
    // The checks then say what they lack.
  }
  return {};
}

}  // namespace

Option ShownArguments::draws_option() {
  return {"DRAWS", &paths, "A run's folder, or a CSV file for each chain", "", true};
}

Option ShownArguments::checks_option() {
  return {
      .name = "--show-rows",
      .destination = &checks.shows_rows,
      .help = "Let the checks show single rows of the data, and not only counts and means",
      .companions = {
          {"--along", &checks.along,
           "A column to check along, in the model or not (default: 12 predictors)", "NAME"},
          observed_option(checks.observed),
          {"--model", &model, "The run's program, if the draws do not name it", "FILE"},
          {"--data", &data, "Its data, if the draws do not name them or they have moved", "FILE"},
          {"--seed", &checks.seed, "For the replicates (default: 0)", "S"},
          {"--threads", &checks.threads, "Threads (default: all cores)", "N"}}};
}

ShownRun::ShownRun(const ShownArguments& arguments)
    : fit(read_fit({arguments.paths.begin(), arguments.paths.end()}, Keep::draws,
                   arguments.checks.threads)),
      options{.threads = arguments.checks.threads},
      arguments_(arguments) {
  const fs::path first = arguments.paths[0];
  options.title = canonical(first).filename().string();
  if (arguments.paths.size() == 1 && holds_run(first)) options.run = recorded_options(first);
  std::optional<FittedProgram> program =
      open_program(first, fit.draws, arguments.model, arguments.data);
  if (!program) return;
  CheckOptions checks = arguments.checks;
  checks.observed = split_lists(checks.observed);
  if (!checks.along.empty()) {
    const Recipe& recipe = options.run.recipe;
    checks.tables = tables_of(
        *program, typed_sources(arguments.data.empty() ? recipe.data_files : arguments.data,
                                recipe.data_options));
  }
  options.checks = [this, fitted = std::move(*program), checks] {
    return check_fit(fitted, fit.draws, checks);
  };
}

void ShownRun::explain_missing_checks() {
  if (!options.checks) return;
  options.checks = [check = std::move(options.checks)] {
    try {
      return check();
    } catch (const InputError& error) {
      fmt::print(stderr, "The checks are left out. {}\n", error.what());
      throw;
    }
  };
}

void ShownRun::make_target() {
  if (arguments_.paths.size() > 1 || !holds_run(arguments_.paths[0])) return;
  const auto count = fit.figures.find("parameters");
  if (count != fit.figures.end() && (count->second < 1 || count->second > 2)) return;
  try {
    options.run.recipe.device = "cpu";
    target_ = compile_recipe(options.run);
    options.target = target_.get();
    // Moves that were functions in C++ or Python cannot be made again from here.
    options.replays = has_recorded_moves(options.run);
  } catch (const InputError& error) {
    // The reason names files, which a page that is passed around should not.
    fmt::print(stderr, "The true density is left out. {}\n", error.what());
    fit.notes.emplace_back(
        "The true density is left out, since the target could not be made again.");
  }
}

}  // namespace mixwell::cli
