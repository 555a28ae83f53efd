#include "apps/cli/estimation.hpp"

namespace mixwell::cli {
namespace {

struct EvidenceArguments {
  RunArguments runs;
  std::size_t seed = 0, threads = 0;
  bool is_normalised = false, is_json = false;
};

Exit run_evidence(const EvidenceArguments& arguments) {
  const RunArguments& runs = arguments.runs;
  const Odds odds = weigh_evidence(runs.open(), {.bridge = {arguments.seed, arguments.threads},
                                                 .observed = split_lists(runs.observed),
                                                 .assume_normalised = arguments.is_normalised,
                                                 .assume_paired = runs.is_paired});
  print_result(odds, arguments.is_json);
  return odds.is_trusted() ? Exit::done : Exit::not_converged;
}

}  // namespace

Command evidence_command() {
  const auto arguments = std::make_shared<EvidenceArguments>();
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
