#include <fmt/core.h>

#include "apps/cli/shown_run.hpp"

namespace mixwell::cli {
namespace {

namespace fs = std::filesystem;

struct ReportArguments {
  ShownArguments run;
  std::string output, title;
  std::vector<std::string> plot;
  bool skips_checks = false;
  bool overwrite = false;
  bool is_quiet = false;
};

Exit run_report(const ReportArguments& arguments) {
  ShownRun run(arguments.run);
  run.make_target();
  if (!arguments.title.empty()) run.options.title = arguments.title;
  if (arguments.skips_checks) run.options.checks = nullptr;
  run.explain_missing_checks();
  run.options.plot = arguments.plot;
  run.options.overwrite = arguments.overwrite;
  const fs::path first = arguments.run.paths[0];
  const fs::path folder = is_directory(first) ? first : first.parent_path();
  const fs::path output =
      arguments.output.empty() ? folder / "report.html" : fs::path(arguments.output);
  write_report(output, run.fit, run.options);
  if (!arguments.is_quiet) fmt::print("The report is in {}.\n", output.string());
  return Exit::done;
}

}  // namespace

Command report_command() {
  const auto arguments = std::make_shared<ReportArguments>();
  return {
      .name = "report",
      .summary = "Write a run's verdict, table, plots and checks as one HTML page",
      .examples = {"mixwell report fit", "mixwell report fit --plot 'theta[500]' --output fit.html",
                   "mixwell report output_1.csv output_2.csv"},
      .options = {arguments->run.draws_option(),
                  {"--output", &arguments->output,
                   "The page (default: report.html, beside the draws)", "FILE"},
                  {"--overwrite", &arguments->overwrite,
                   "Replace that file even if it is not an earlier report"},
                  {"--title", &arguments->title, "The page's heading (default: the folder's name)",
                   "TEXT"},
                  {"--plot", &arguments->plot,
                   "A column or variable to plot, when there are too many to plot them all",
                   "NAME"},
                  {"--no-checks", &arguments->skips_checks,
                   "Leave out the checks of the model and its priors"},
                  arguments->run.checks_option(),
                  {"--quiet", &arguments->is_quiet, "Print only errors"}},
      .run = [arguments] { return run_report(*arguments); },
  };
}

}  // namespace mixwell::cli
