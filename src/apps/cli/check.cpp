#include <fmt/core.h>

#include <memory>

#include "apps/cli/estimation.hpp"
#include "apps/cli/shown_run.hpp"

namespace mixwell::cli {
namespace {

struct CheckArguments {
  ShownArguments run;
  ModelArguments program;
  bool is_json = false;
};

Exit check_program(const CheckArguments& arguments) {
  const std::vector<std::string>& paths = arguments.run.paths;
  if (paths.size() > 1 || arguments.is_json) {
    throw InputError(
        "a program is checked alone, for its syntax and types. To check it against "
        "data, sample it, and then give this command the run's folder. See `mixwell check "
        "--help`.");
  }
  StanSource source = StanSource::read(paths[0]);
  source.include_paths = arguments.program.include_paths;
  for (const std::string& warning : check(source)) fmt::print(stderr, "{}\n", warning);
  fmt::print("{}: no errors\n", paths[0]);
  return Exit::done;
}

Exit check_run(const CheckArguments& arguments) {
  const ShownRun run(arguments.run);
  if (!run.options.checks) {
    throw InputError("these draws do not name a Stan program; give it with --model, and --data");
  }
  Checks checks = run.options.checks();
  const bool is_trusted = run.fit.verdict().problems.empty();
  if (!is_trusted) {
    checks.notes.emplace_back(
        "These checks rest on draws that cannot be trusted; `mixwell summary` says why.");
  }
  print_result(checks, arguments.is_json);
  return is_trusted && checks.tests() > 0 ? Exit::done : Exit::not_converged;
}

}  // namespace

Command check_command() {
  const auto arguments = std::make_shared<CheckArguments>();
  return {.name = "check",
          .summary = "Check a program's syntax and types, or a fitted model against its data",
          .examples = {"mixwell check model.stan", "mixwell check fit",
                       "mixwell check fit --along age --json"},
          .options = {{"WHAT", &arguments->run.paths,
                       "A Stan program; or a run's folder, or a CSV file for each chain", "", true},
                      arguments->program.include_option(),
                      arguments->run.checks_option(),
                      {"--json", &arguments->is_json, "Print a run's checks as JSON"}},
          .run = [arguments] {
            const std::string& first = arguments->run.paths[0];
            const bool is_run = std::filesystem::is_directory(first) || first.ends_with(".csv");
            return is_run ? check_run(*arguments) : check_program(*arguments);
          }};
}

}  // namespace mixwell::cli
