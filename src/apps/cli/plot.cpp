#include <fmt/format.h>

#include "apps/cli/shown_run.hpp"

namespace mixwell::cli {
namespace {

namespace fs = std::filesystem;

struct PlotArguments {
  ShownArguments run;
  std::string output;
  std::string format = "svg";
  bool overwrite = false;
  bool is_quiet = false;
};

void save_all(const ShownRun& run, const PlotArguments& arguments) {
  const fs::path folder = arguments.output.empty() ? "figures" : arguments.output;
  const std::vector<Figure> figures = draw_figures(run.fit, run.options);
  const auto path_of = [&](const Figure& each) {
    return folder / (each.name + '.' + arguments.format);
  };
  for (const Figure& figure : figures) {
    if (arguments.overwrite || !exists(path_of(figure))) continue;
    throw InputError(
        fmt::format("{}: this file exists; name another folder with --output, or give "
                    "--overwrite",
                    path_of(figure).string()));
  }
  std::error_code ignored;  // the first file's error says more
  create_directories(folder, ignored);
  for (const Figure& figure : figures) {
    write_figure(path_of(figure), figure, arguments.overwrite);
    if (!arguments.is_quiet) fmt::print("{}\n", path_of(figure).string());
  }
}

Exit run_plot(PlotArguments arguments) {
  if (arguments.format != "svg" && arguments.format != "png") {
    throw InputError(fmt::format("--format is svg or png, not '{}'", arguments.format));
  }
  // The run's files come first, then the kind of figure, and then its names.
  std::vector<std::string>& words = arguments.run.paths;
  const std::vector<std::string> kinds = figure_kinds();
  const auto kind = std::find_if(words.begin() + 1, words.end(), [&](const std::string& word) {
    return word == "all" || std::ranges::count(kinds, word) > 0 || !word.ends_with(".csv");
  });
  if (kind == words.end()) {
    throw InputError(fmt::format("name a figure after the run: all, {}", fmt::join(kinds, ", ")));
  }
  const std::string name = std::move(*kind);
  const std::vector<std::string> of(kind + 1, words.end());
  words.erase(kind, words.end());
  if (name == "all" && !of.empty()) throw InputError("'all' takes no names");
  ShownRun run(arguments.run);
  if (name == "all" || name == "density" || name == "method") run.make_target();
  if (name == "all") {
    run.explain_missing_checks();
    save_all(run, arguments);
    return Exit::done;
  }
  const Figure figure = draw_figure(run.fit, name, of, run.options);
  const std::string path =
      arguments.output.empty() ? figure.name + '.' + arguments.format : arguments.output;
  write_figure(path, figure, arguments.overwrite);
  if (arguments.is_quiet) return Exit::done;
  for (const std::string_view line : wrap(figure.caption, 98)) fmt::print("{}\n", line);
  fmt::print("The figure is in {}.\n", path);
  return Exit::done;
}

}  // namespace

Command plot_command() {
  const auto arguments = std::make_shared<PlotArguments>();
  return {
      .name = "plot",
      .summary = "Save a figure of the report as SVG or PNG",
      .examples = {"mixwell plot fit trace mu tau --output trace.png",
                   "mixwell plot fit curve hours",
                   "mixwell plot fit all --output figures --format png"},
      .options = {{"WHAT", &arguments->run.paths,
                   fmt::format("A run's folder or CSV files; then `all`, or one of {}, with any "
                               "names of variables",
                               fmt::join(figure_kinds(), ", ")),
                   "", true},
                  {"--output", &arguments->output,
                   "A .svg or .png file (default: the figure's name), or a folder for `all`",
                   "FILE"},
                  {"--format",
                   &arguments->format,
                   "For files that --output does not name (default: svg)",
                   "FORMAT",
                   false,
                   {"svg", "png"}},
                  {"--overwrite", &arguments->overwrite, "Replace files that exist"},
                  arguments->run.checks_option(),
                  {"--quiet", &arguments->is_quiet, "Print only errors"}},
      .run = [arguments] { return run_plot(*arguments); },
  };
}

}  // namespace mixwell::cli
