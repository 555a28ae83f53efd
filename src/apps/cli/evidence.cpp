#include <algorithm>

#include "apps/cli/estimation.hpp"

namespace mixwell::cli {
namespace {

struct Arguments {
  RunArguments runs;
  std::size_t seed = 0, threads = 0;
  bool is_normalised = false, is_json = false;
};

Evidence evidence_of(const Arguments& arguments, std::size_t run) {
  const Draws draws = arguments.runs.read(run);
  const std::unique_ptr<StanModel> model = arguments.runs.compile(run, draws);
  const EvidenceOptions options{arguments.seed + run, arguments.threads};
  return arguments.is_normalised
             ? bridge_sampling(*model, draws, options)
             : marginal_likelihood(*model, draws, options, split_lists(arguments.runs.observed));
}

Exit run_evidence(const Arguments& arguments) {
  const std::vector<std::string>& names = arguments.runs.runs;
  std::vector<Evidence> all;
  for (std::size_t run = 0; run < names.size(); ++run) all.push_back(evidence_of(arguments, run));
  print_result(weigh_evidence(names, all), arguments.is_json);
  const bool is_sound = std::ranges::all_of(all, [](const auto& e) { return e.problems.empty(); });
  return is_sound ? Exit::done : Exit::not_converged;
}

}  // namespace

Command evidence_command() {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<Option> options = arguments->runs.options();
  options.insert(
      options.end(),
      {{"--assume-normalised", &arguments->is_normalised,
        "Integrate the program as it stands: its priors are proper, with every constant"},
       {"--seed", &arguments->seed, "Fixes the result (default: 0)", "S"},
       {"--threads", &arguments->threads, "Threads (default: all cores)", "N"},
       {"--json", &arguments->is_json, "Print the results as JSON"}});
  return {
      .name = "evidence",
      .summary = "Estimate the marginal likelihood of finished runs, and their Bayes factors",
      .examples = {"mixwell evidence fit", "mixwell evidence null-fit alternative-fit"},
      .options = std::move(options),
      .run = [arguments] { return run_evidence(*arguments); },
  };
}

}  // namespace mixwell::cli
