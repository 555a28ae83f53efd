#include <fmt/format.h>

#include "apps/cli/estimation.hpp"
#include "mixwell/prediction.hpp"
#include "mixwell/runs.hpp"

namespace mixwell::cli {
namespace {

namespace fs = std::filesystem;

struct PredictArguments {
  std::string run, output, model;
  std::vector<std::string> data;
  ModelArguments rows;
  OutcomeOptions options{.keeps_draws = false};
  std::optional<std::size_t> seed;
  bool overwrite = false, is_quiet = false;
};

void require_free(const PredictArguments& arguments) {
  std::error_code missing;
  for (const std::string& file : arguments.rows.data) {
    if (fs::equivalent(file, arguments.output, missing))
      throw InputError("--output would replace the new rows; name another file");
  }
  if (fs::is_regular_file(arguments.output) && !arguments.overwrite)
    throw InputError(arguments.output + ": this file exists; name another, or add --overwrite");
}

Exit run_predict(const PredictArguments& arguments) {
  if (!arguments.output.empty()) require_free(arguments);
  const std::vector<fs::path> files = paths_of(arguments.run);
  if (files.empty()) throw InputError("name the folder of a fit");
  const Draws draws = read_draws(files);
  const auto fit = open_program(files[0], draws, arguments.model, arguments.data);
  if (!fit) {
    throw InputError(arguments.run +
                     ": these draws do not name a Stan program; give it with --model, and --data");
  }
  OutcomeOptions options = arguments.options;
  options.seed = arguments.seed.value_or(data_seed_of(draws).value_or(0));
  const Outcomes result = predict_rows(*fit, draws, arguments.rows.data_sources(), options);
  if (!arguments.is_quiet) arguments.rows.print(result.notes);
  if (arguments.output.empty()) {
    fmt::print("{}", result.csv());
    return Exit::done;
  }
  result.save(arguments.output);
  if (!arguments.is_quiet) fmt::print("{}The table is in {}.\n", result.report(), arguments.output);
  return Exit::done;
}

Option rows_option(ModelArguments& rows) {
  Option option = rows.data_option();
  option.name = "NEW";
  option.help = "The new rows: a table (CSV or .xlsx), or JSON. They need no outcome";
  option.required = true;
  std::erase_if(option.companions, [](const Option& each) {
    return each.name == "--set" || each.name == "--levels" || each.name == "--missing" ||
           each.name == "--drop-incomplete";
  });
  return option;
}

}  // namespace

Command predict_command() {
  const auto arguments = std::make_shared<PredictArguments>();
  OutcomeOptions& options = arguments->options;
  return {
      .name = "predict",
      .summary = "Predict a fit's outcome at new rows, with intervals",
      .examples = {"mixwell predict fit new.csv --output predictions.csv",
                   "mixwell predict fit new.csv --level 0.95 > predictions.csv"},
      .options =
          {
              {"FIT", &arguments->run, "A run's folder, or its CSV files joined by commas", "",
               true},
              rows_option(arguments->rows),
              {"--outcome", &options.outcome, "The variable to predict (default: the main one)",
               "NAME"},
              {"--level", &options.level, "The probability of each interval (default: 0.9)", "P"},
              {"--output", &arguments->output, "The CSV file to write (default: standard output)",
               "FILE"},
              {"--overwrite", &arguments->overwrite, "Replace that file"},
              {"--model", &arguments->model, "The fit's program (default: the one it records)",
               "FILE"},
              {"--data", &arguments->data, "The fit's data (default: those it records)", "FILE"},
              {"--threads", &options.threads, "Threads (default: all cores)", "N"},
              {"--seed", &arguments->seed, "Fixes the replicates (default: the fit's)", "S"},
              {"--quiet", &arguments->is_quiet, "No notes, and no table but the CSV"},
          },
      .run = [arguments] { return run_predict(*arguments); },
  };
}

}  // namespace mixwell::cli
