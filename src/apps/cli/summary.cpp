#include <fmt/format.h>

#include <memory>

#include "apps/cli/command.hpp"
#include "apps/cli/terminal.hpp"
#include "mixwell/json.hpp"
#include "mixwell/questions.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/summaries.hpp"

namespace mixwell::cli {
namespace {

struct SummaryArguments {
  std::vector<std::string> paths;
  SummaryOptions options;
  std::vector<std::string> statements;
  bool is_json = false;
  bool shows_all = false;
};

void print_summary_json(const SummaryTable& table, const std::vector<Chance>& chances) {
  std::vector<std::string> lines;
  const auto add = [&](const std::string& key, const Json& value) {
    lines.push_back(fmt::format("\n  {}: {}", json_string(key), value.text()));
  };
  for (std::size_t i = 0; i < table.summaries.size(); ++i) {
    Json figures = json_of(table.summaries[i]);
    if (table.options.needs_draws())
      figures.add("lower", table.lower[i]).add("upper", table.upper[i]);
    add(table.summaries[i].name, figures);
  }
  for (const auto& [statement, probability, mcse] : chances) {
    add(statement, Json::object({{"probability", probability}, {"mcse", mcse}}));
  }
  fmt::print("{{{}\n}}\n", fmt::join(lines, ","));
}

Exit run_summary(const SummaryArguments& arguments) {
  const SummaryOptions& options = arguments.options;
  const bool needs_draws = options.needs_draws() || !arguments.statements.empty();
  const Fit fit = read_fit({arguments.paths.begin(), arguments.paths.end()},
                           needs_draws ? Keep::draws : Keep::summaries, options.threads);
  std::vector<Chance> chances;
  for (const std::string& text : arguments.statements)
    chances.push_back(probability_of(fit.draws, text));
  const bool has_table = chances.empty() || !options.variables.empty() || options.needs_draws();
  const SummaryTable table = has_table ? summary_table(fit, options) : SummaryTable{};
  if (arguments.is_json) {
    print_summary_json(table, chances);
    return Exit::done;
  }
  fmt::print("{} draws in {} chain{}\n", total_draws(fit), fit.chains.size(),
             fit.chains.size() == 1 ? "" : "s");
  for (const std::string& note : fit.notes) fmt::print("{}\n", note);
  const bool shows_all = arguments.shows_all || !options.variables.empty();
  if (has_table)
    fmt::print("\n{}", shows_all ? table.report(table.summaries.size()) : table.report());
  if (!chances.empty()) fmt::print("\n");
  for (const Chance& chance : chances) fmt::print("{}", chance.report());
  fmt::print("\n");
  print_verdict(fit.verdict());
  return Exit::done;
}

}  // namespace

Command summary_command() {
  const auto arguments = std::make_shared<SummaryArguments>();
  return {
      .name = "summary",
      .summary = "Summarise and judge stored draws, also of a run that is still going",
      .examples = {"mixwell summary fit",
                   "mixwell summary fit --variables b sigma --level 0.95 --hdi",
                   "mixwell summary fit --probability 'b[1] > b[2]'",
                   "mixwell summary output_1.csv output_2.csv --json"},
      .options = {{"DRAWS", &arguments->paths, "A run's folder, or a CSV file for each chain", "",
                   true},
                  {.name = "--variables",
                   .destination = &arguments->options.variables,
                   .help = "Only these variables or elements, in this order",
                   .placeholder = "NAME",
                   .takes_several = true},
                  {"--level", &arguments->options.level,
                   "The share of the draws that each interval holds (default: 0.9)", "P"},
                  {"--hdi", &arguments->options.hdi,
                   "The shortest such interval, in place of the one with equal tails"},
                  {"--probability", &arguments->statements,
                   "A statement to give the probability of, such as 'a[Ohio] > 0'", "STATEMENT"},
                  {"--all", &arguments->shows_all, "Show every column, however many"},
                  {"--json", &arguments->is_json, "Print every column's figures as JSON"},
                  {"--threads", &arguments->options.threads, "Threads (default: all cores)", "N"}},
      .run = [arguments] { return run_summary(*arguments); },
  };
}

}  // namespace mixwell::cli
