#include "mixwell/effects.hpp"

#include <fmt/format.h>

#include "apps/cli/command.hpp"
#include "apps/cli/terminal.hpp"
#include "mixwell/json.hpp"
#include "mixwell/program.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/summaries.hpp"

namespace mixwell::cli {
namespace {

struct EffectsArguments {
  std::string run;
  std::vector<std::string> columns, held;
  EffectOptions options;
  bool is_json = false;
};

std::string json_text(const SummaryTable& table) {
  std::vector<std::string> lines;
  for (std::size_t k = 0; k < table.summaries.size(); ++k) {
    Json figures = json_of(table.summaries[k]);
    figures.add("lower", table.lower[k]).add("upper", table.upper[k]);
    lines.push_back(
        fmt::format("\n  {}: {}", json_string(display_name(table.summaries[k])), figures.text()));
  }
  return fmt::format("{{{}\n}}\n", fmt::join(lines, ","));
}

Exit run_effects(const EffectsArguments& arguments) {
  EffectOptions options = arguments.options;
  options.of = typed_lists("columns", arguments.columns);
  options.at = typed_lists("at", arguments.held);
  const Fit fit = read_fit({arguments.run}, Keep::draws, options.summary.threads);
  const std::optional<FittedProgram> program = open_program(arguments.run, fit.draws);
  if (!program) throw InputError(arguments.run + ": these draws do not name a Stan program");
  options.seed = data_seed_of(fit.draws).value_or(0);
  const Effects effects = average_effects(*program, fit.draws, options);
  for (const std::string& note : effects.notes) fmt::print(stderr, "{}\n", note);
  fmt::print("{}", arguments.is_json ? json_text(effects.table) : effects.report());
  std::fflush(stdout);
  if (const Verdict verdict = fit.verdict(); !verdict.problems.empty())
    print_verdict(verdict, stderr);
  return Exit::done;
}

}  // namespace

Command effects_command() {
  const auto arguments = std::make_shared<EffectsArguments>();
  EffectOptions& options = arguments->options;
  std::vector<Option> flags{
      {"FIT", &arguments->run, "A run's folder", "", true},
      {"COLUMN", &arguments->columns,
       "A column to set, as in arm or dose=0,10 (default: each but the groups)"},
      {"--at", &arguments->held, "Hold another column at each of these values", "NAME=A,B"},
      {"--by", &options.by, "Average the rows apart for each value of this column", "NAME"},
      {"--weights", &options.weights, "A column that says how much each row counts", "NAME"},
      {"--ratio", &options.ratio, "Ratios in place of differences"},
      {"--pairs", &options.pairs, "Compare every pair of values, and not each with the first"},
      {"--slope", &options.slope, "The average slope of a number, at the rows' own values"},
      {"--outcome", &options.outcome, "The variable to average (default: the first observed)",
       "NAME"},
      {"--level", &options.summary.level, "The probability of each interval (default: 0.9)", "P"},
      {"--hdi", &options.summary.hdi, "The shortest such interval"},
      {"--json", &arguments->is_json, "Print the figures as JSON"},
      {"--threads", &options.summary.threads, "Threads (default: all cores)", "N"}};
  return {
      .name = "effects",
      .summary = "Contrasts and average effects on a fit's outcome, with intervals",
      .examples = {"mixwell effects fit", "mixwell effects fit arm --by sex --ratio",
                   "mixwell effects fit dose=0,10,20 --at age=40"},
      .options = std::move(flags),
      .run = [arguments] { return run_effects(*arguments); },
  };
}

}  // namespace mixwell::cli
