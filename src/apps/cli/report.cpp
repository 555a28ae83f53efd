#include "mixwell/report.hpp"

#include <fmt/core.h>

#include <memory>

#include "apps/cli/command.hpp"
#include "mixwell/error.hpp"
#include "mixwell/runs.hpp"

namespace mixwell::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::vector<std::string> paths;
  std::string output;
  ReportOptions options{.title = ""};
  bool is_quiet = false;
};

// Null unless it has few enough parameters to be drawn, and can still be made.
std::unique_ptr<Target> drawable_target(Fit& fit, SampleOptions& options) {
  const auto count = fit.figures.find("parameters");
  if (count != fit.figures.end() && (count->second < 1 || count->second > 2)) return nullptr;
  try {
    return compile_recipe(options);
  } catch (const InputError& error) {
    // The reason names files, which a page that is passed around should not.
    fmt::print(stderr, "The true density is left out. {}\n", error.what());
    fit.notes.emplace_back(
        "The true density is left out, since the target could not be made again.");
    return nullptr;
  }
}

Exit run_report(const Arguments& arguments) {
  const fs::path first = arguments.paths[0];
  ReportOptions options = arguments.options;
  Fit fit =
      read_fit({arguments.paths.begin(), arguments.paths.end()}, Keep::draws, options.threads);
  std::unique_ptr<Target> target;
  if (arguments.paths.size() == 1 && holds_run(first)) {
    options.run = recorded_options(first);
    target = drawable_target(fit, options.run);
    options.target = target.get();
    // Moves that were functions in C++ or Python cannot be made again from here.
    options.replays = has_recorded_moves(options.run);
  }
  if (options.title.empty()) options.title = canonical(first).filename().string();
  const fs::path folder = is_directory(first) ? first : first.parent_path();
  const fs::path output =
      arguments.output.empty() ? folder / "report.html" : fs::path(arguments.output);
  write_report(output, fit, options);
  if (!arguments.is_quiet) fmt::print("The report is in {}.\n", output.string());
  return Exit::done;
}

}  // namespace

Command report_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "report",
      .summary = "Write a run's verdict, table and plots as one HTML page",
      .examples = {"mixwell report fit", "mixwell report fit --plot 'theta[500]' --output fit.html",
                   "mixwell report output_1.csv output_2.csv"},
      .options = {{"DRAWS", &arguments->paths, "A run's folder, or a CSV file for each chain", "",
                   true},
                  {"--output", &arguments->output,
                   "The page (default: report.html, beside the draws)", "FILE"},
                  {"--overwrite", &arguments->options.overwrite,
                   "Replace that file even if it is not an earlier report"},
                  {"--title", &arguments->options.title,
                   "The page's heading (default: the folder's name)", "TEXT"},
                  {"--plot", &arguments->options.plot,
                   "A column or variable to plot, when there are too many to plot them all",
                   "NAME"},
                  {"--threads", &arguments->options.threads, "Threads (default: all cores)", "N"},
                  {"--quiet", &arguments->is_quiet, "Print only errors"}},
      .run = [arguments] { return run_report(*arguments); },
  };
}

}  // namespace mixwell::cli
