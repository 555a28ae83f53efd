#include <unistd.h>

#include "apps/cli/estimation.hpp"

namespace mixwell::cli {
namespace {

struct CompareArguments {
  RunArguments runs;
  ValidationOptions options;
  std::string folds;
  bool is_unmended = false, is_json = false;
};

Exit run_compare(const CompareArguments& arguments) {
  ValidationOptions options = arguments.options;
  options.observed = split_lists(arguments.runs.observed);
  options.assume_paired = arguments.runs.is_paired;
  options.mends = !arguments.is_unmended;
  if (parse_number<double>(arguments.folds)) {
    options.folds = number_for<std::size_t>("--folds", arguments.folds);
  } else {
    options.given_folds.column = arguments.folds;
  }
  if (isatty(STDERR_FILENO) != 0)
    options.on_step = [](const std::string& step) { fmt::print(stderr, "{}\n", step); };
  const Comparison comparison = compare(arguments.runs.open(), options);
  print_result(comparison, arguments.is_json);
  return comparison.is_trusted() ? Exit::done : Exit::not_converged;
}

}  // namespace

Command compare_command() {
  const auto arguments = std::make_shared<CompareArguments>();
  ValidationOptions& own = arguments->options;
  std::vector<Option> options = arguments->runs.options();
  options.insert(
      options.end(),
      {{"--variable", &own.variable,
        "Holds each observation's log likelihood (default: log_lik, or else found from the "
        "program)",
        "NAME"},
       {"--folds", &arguments->folds,
        "Refit without each of K random folds, or of those that a column gives", "K|NAME"},
       {"--groups", &own.groups.column, "Leave out whole groups, which this column gives", "NAME"},
       {"--no-mend", &arguments->is_unmended,
        "Leave a high Pareto k as it is, with no moment matching and no refits"},
       {"--max-refits", &own.max_refits, "For each model (default: 100)", "N"},
       {"--draws", &own.draws, "For each chain of a refit (default: automatic)", "N"},
       {"--seed", &own.seed, "Fixes the folds and the refits (default: 0)", "S"},
       {"--threads", &own.threads, "Threads (default: all cores)", "N"},
       {"--json", &arguments->is_json, "Print the results as JSON, with each observation's"}});
  return {
      .name = "compare",
      .summary = "Compare how well fitted models predict, by cross-validation",
      .examples = {"mixwell compare linear-fit quadratic-fit",
                   "mixwell compare pooled by-school --groups school",
                   "mixwell compare out_1.csv,out_2.csv --model model.stan --data data.json"},
      .options = std::move(options),
      .run = [arguments] { return run_compare(*arguments); },
  };
}

}  // namespace mixwell::cli
