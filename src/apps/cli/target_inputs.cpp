#include "apps/cli/target_inputs.hpp"

#include <algorithm>
#include <filesystem>

#include "mixwell/error.hpp"
#include "mixwell/runs.hpp"

namespace mixwell::cli {

std::vector<Option> TargetArguments::options_with(std::vector<Option> others) {
  others.insert(
      others.begin(),
      {program.model_option(false),
       program.data_option(),
       program.include_option(),
       {"--density", &density, "In place of MODEL: a density, up to a constant", "FORMULA"},
       {"--log-density", &log_density, "The same, given by its logarithm", "FORMULA"},
       {"--bounds", &bounds, "For a variable of the formula; an end may be left out", "x=LO:HI"}});
  return others;
}

std::string TargetArguments::name() const {
  return program.model.empty() ? "formula" : std::filesystem::path(program.model).stem().string();
}

Recipe TargetArguments::recipe() const {
  const std::initializer_list<bool> given{!program.model.empty(), !density.empty(),
                                          !log_density.empty()};
  if (std::ranges::count(given, true) != 1) {
    throw InputError(
        "give one target: a Stan program, --density 'FORMULA' or --log-density 'FORMULA'");
  }
  if (!program.model.empty() && !bounds.empty())
    throw InputError("--bounds is for formulas; a Stan program declares its own");
  if (!is_program())
    return {
        .device = program.device, .density = density, .log_density = log_density, .bounds = bounds};
  return {.program = program.source().text,
          .program_file = program.model,
          .include_paths = program.include_paths,
          .data_files = program.data,
          .data_options = program.data_options(),
          .device = program.device};
}

std::unique_ptr<Target> TargetArguments::compile(const CompileOptions& options) const {
  if (is_program()) return program.compile(options);
  SampleOptions formula{.recipe = recipe()};
  return compile_recipe(formula);
}

}  // namespace mixwell::cli
