#include "apps/cli/target_inputs.hpp"

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "mixwell/error.hpp"
#include "mixwell/formula.hpp"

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

std::unique_ptr<Target> TargetArguments::compile(const CompileOptions& options,
                                                 const DataVisitor& once_bound) const {
  const std::initializer_list<bool> given{!program.model.empty(), !density.empty(),
                                          !log_density.empty()};
  if (std::ranges::count(given, true) != 1) {
    throw InputError(
        "give one target: a Stan program, --density 'FORMULA' or --log-density 'FORMULA'");
  }
  if (!program.model.empty()) {
    if (bounds.empty()) return program.compile(options, once_bound);
    throw InputError("--bounds is for formulas; a Stan program declares its own");
  }
  if (once_bound) once_bound({});
  std::vector<Variable> variables;
  std::ranges::transform(bounds, std::back_inserter(variables), parse_bounds);
  return std::make_unique<Density>(density.empty() ? compile_log_density(log_density, variables)
                                                   : compile_density(density, variables));
}

Recipe TargetArguments::recipe() const {
  if (!program.model.empty()) return program.recipe();
  return {.density = density, .log_density = log_density, .bounds = bounds};
}

}  // namespace mixwell::cli
