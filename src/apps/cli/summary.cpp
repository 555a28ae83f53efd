#include <fmt/format.h>

#include <memory>

#include "apps/cli/command.hpp"
#include "apps/cli/terminal.hpp"
#include "inference/run/fit.hpp"
#include "io/json_output.hpp"
#include "mixwell/runs.hpp"

namespace mixwell::cli {
namespace {

struct Arguments {
  std::vector<std::string> paths;
  std::size_t threads = 0;
  bool is_json = false;
  bool shows_all = false;
};

std::string probabilities_json(const Summary& summary) {
  if (summary.probabilities.empty()) return {};
  std::vector<std::string> members;
  for (const auto& [value, share] : summary.probabilities) {
    members.push_back(fmt::format(R"("{}": {})", static_cast<std::int64_t>(value), share));
  }
  return fmt::format(R"(, "probabilities": {{{}}})", fmt::join(members, ", "));
}

void print_json(const std::vector<Summary>& summaries) {
  using io::json_number;
  fmt::print("{{");
  for (const Summary& s : summaries) {
    fmt::print(R"({}
  {}: {{"mean": {}, "mcse_mean": {}, "sd": {}, "q5": {}, "q50": {}, "q95": {}, "ess_bulk": {}, )"
               R"("ess_tail": {}, "r_hat": {}{}}})",
               &s == summaries.data() ? "" : ",", io::json_string(s.name), json_number(s.mean),
               json_number(s.mcse_mean), json_number(s.sd), json_number(s.q5), json_number(s.q50),
               json_number(s.q95), json_number(s.ess_bulk), json_number(s.ess_tail),
               json_number(s.r_hat), probabilities_json(s));
  }
  fmt::print("\n}}\n");
}

Exit run_summary(const Arguments& arguments) {
  const Fit fit = read_fit({arguments.paths.begin(), arguments.paths.end()}, Keep::summaries,
                           arguments.threads);
  if (arguments.is_json) {
    print_json(fit.summaries);
    return Exit::done;
  }
  fmt::print("{} draws in {} chain{}\n", run::total_draws(fit), fit.chains.size(),
             fit.chains.size() == 1 ? "" : "s");
  for (const std::string& note : fit.notes) fmt::print("{}\n", note);
  fmt::print("\n{}\n", arguments.shows_all ? format_table(fit.summaries, fit.summaries.size())
                                           : format_table(fit.summaries));
  print_verdict(fit.verdict());
  return Exit::done;
}

}  // namespace

Command summary_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "summary",
      .summary = "Summarise and judge stored draws, also of a run that is still going",
      .examples = {"mixwell summary fit", "mixwell summary output_1.csv output_2.csv --json"},
      .options = {{"DRAWS", &arguments->paths, "A run's folder, or a CSV file for each chain", "",
                   true},
                  {"--all", &arguments->shows_all, "Show every column, however many"},
                  {"--json", &arguments->is_json, "Print every column's figures as JSON"},
                  {"--threads", &arguments->threads, "Threads (default: all cores)", "N"}},
      .run = [arguments] { return run_summary(*arguments); },
  };
}

}  // namespace mixwell::cli
