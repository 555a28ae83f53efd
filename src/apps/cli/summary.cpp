#include <fmt/format.h>

#include <memory>

#include "apps/cli/command.hpp"
#include "apps/cli/terminal.hpp"
#include "mixwell/json.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/summaries.hpp"

namespace mixwell::cli {
namespace {

struct Arguments {
  std::vector<std::string> paths;
  std::size_t threads = 0;
  bool is_json = false;
  bool shows_all = false;
};

Exit run_summary(const Arguments& arguments) {
  const Fit fit = read_fit({arguments.paths.begin(), arguments.paths.end()}, Keep::summaries,
                           arguments.threads);
  if (arguments.is_json) {
    std::vector<std::string> lines;
    for (const Summary& summary : fit.summaries)
      lines.push_back(
          fmt::format("\n  {}: {}", json_string(summary.name), json_of(summary).text()));
    fmt::print("{{{}\n}}\n", fmt::join(lines, ","));
    return Exit::done;
  }
  fmt::print("{} draws in {} chain{}\n", total_draws(fit), fit.chains.size(),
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
