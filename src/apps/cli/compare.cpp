#include <fmt/format.h>

#include "apps/cli/estimation.hpp"
#include "io/json_output.hpp"
#include "mixwell/analyses.hpp"

namespace mixwell::cli {
namespace {

struct Arguments {
  RunArguments runs;
  std::string variable;
  std::size_t threads = 0;
  bool is_json = false;
};

std::string json_of(const Criterion& criterion) {
  return JsonObject()
      .add("elpd", criterion.elpd)
      .add("std_error", criterion.std_error)
      .add("effective_parameters", criterion.effective_parameters)
      .add("pointwise", io::json_array(criterion.pointwise))
      .text();
}

void print_json(const Comparison& comparison) {
  std::vector<std::string> models;
  for (const Standing& standing : comparison.standings) {
    const CrossValidation& result = comparison.results[standing.model];
    models.push_back(JsonObject()
                         .add_text("run", comparison.names[standing.model])
                         .add("difference", standing.difference)
                         .add("difference_error", standing.std_error)
                         .add("weight", standing.weight)
                         .add("loo", json_of(result.loo))
                         .add("waic", json_of(result.waic))
                         .add("pareto_k", io::json_array(result.pareto_k))
                         .add_texts("problems", result.problems)
                         .add_texts("cautions", result.cautions)
                         .text());
  }
  fmt::print("{}\n", JsonObject()
                         .add("models", json_list(models))
                         .add_texts("cautions", comparison.cautions)
                         .text());
}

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
  if (arguments.is_json) {
    print_json(comparison);
  } else {
    fmt::print("{}", comparison.report());
  }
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
