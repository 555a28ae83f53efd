#include "apps/cli/estimation.hpp"
#include "mixwell/analyses.hpp"

namespace mixwell::cli {
namespace {

struct Arguments {
  RunArguments runs;
  std::string variable;
  std::size_t threads = 0;
  bool is_json = false;
};

Exit run_compare(const Arguments& arguments) {
  const RunArguments& runs = arguments.runs;
  std::vector<CrossValidation> results;
  for (std::size_t run = 0; run < runs.runs.size(); ++run) {
    const Draws draws = runs.read(run);
    results.push_back(
        cross_validate(draws, [&] { return runs.compile(run, draws); },
                       {arguments.variable, split_lists(runs.observed), arguments.threads}));
  }
  const Comparison comparison = compare(runs.runs, std::move(results));
  print_result(comparison, arguments.is_json);
  return Exit::done;
}

}  // namespace

Command compare_command() {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<Option> options = arguments->runs.options();
  options.insert(
      options.end(),
      {{"--variable", &arguments->variable,
        "Holds each observation's log likelihood (default: log_lik, or else found from the "
        "program)",
        "NAME"},
       {"--threads", &arguments->threads, "Threads (default: all cores)", "N"},
       {"--json", &arguments->is_json, "Print the results as JSON, with each observation's"}});
  return {
      .name = "compare",
      .summary = "Compare how well fitted models predict, by PSIS-LOO and WAIC",
      .examples = {"mixwell compare linear-fit quadratic-fit",
                   "mixwell compare out_1.csv,out_2.csv --model model.stan --data data.json"},
      .options = std::move(options),
      .run = [arguments] { return run_compare(*arguments); },
  };
}

}  // namespace mixwell::cli
