#pragma once

// Checks of a model against its data, and of what its priors do.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mixwell/draws.hpp"
#include "mixwell/figure.hpp"
#include "mixwell/json.hpp"
#include "mixwell/table.hpp"

namespace mixwell {

enum class Finding : std::uint8_t {
  shown,    // a picture, with no test
  agrees,   // nothing is amiss
  unsure,   // the method cannot tell here, or the data stray as far as chance might
  caution,  // the priors matter, or disagree with the data
  misfit,   // the model does not make data like these
};

std::string_view name_of(Finding finding);

struct Check {
  // The kind of figure, such as "replicates" or "loo-pit". Those of the prior begin with "prior".
  std::string name;
  // The outcome, and any predictor.
  std::vector<std::string> about{};
  std::string title{};
  // What it shows in this run.
  std::string sentence{};
  Finding finding = Finding::shown;
  // The share of replicates that stray at least as far as the data.
  std::optional<double> p_value{};
  // None if there are too few rows to show them in aggregate.
  std::optional<Figure> figure{};

  [[nodiscard]] bool is_of_prior() const { return name.starts_with("prior"); }
};

// How far a parameter's posterior moves when the prior, or the likelihood, is raised to a power
// (Kallioinen, Paananen, Bürkner and Vehtari, 2023). From 0.05 on it counts as sensitive.
struct Sensitivity {
  // As people read it.
  std::string name;
  double prior = 0, likelihood = 0;
  // "prior and data conflict", "the prior decides", "the prior matters", or empty.
  std::string diagnosis{};
};

struct Checks {
  std::vector<Check> checks;
  std::vector<Sensitivity> sensitivities{};
  // What was left out, and why.
  std::vector<std::string> notes{};
  // A p-value at or below this is a misfit. It allows for the number of tests.
  double p_limit = 0;

  // How many of the checks test the model against its data.
  [[nodiscard]] std::size_t tests() const;
  // The gravest.
  [[nodiscard]] Finding finding() const;
  [[nodiscard]] std::string headline() const;
  [[nodiscard]] std::string report() const;
};

Json json_of(const Checks& checks);

struct CheckOptions {
  // Lets figures and sentences show single rows. Otherwise they hold only counts, and the means of
  // at least five rows.
  bool shows_rows = false;
  // The predictors to check along; by default the first twelve.
  std::vector<std::string> along{};
  // Where to find those that the program does not read. The rows must be the fit's, in order.
  DataSources tables{};
  // The data variables that were observed, where the program leaves that unclear.
  std::vector<std::string> observed{};
  std::size_t seed = 0;
  // Zero means all cores. The results do not depend on it.
  std::size_t threads = 0;
};

struct FittedProgram;

// Makes every check that the program allows, and notes the others. Throws InputError if its data
// are gone, if the draws are not of it, or if its likelihood cannot be told from its priors. This
// needs mixwell::stan.
Checks check_fit(const FittedProgram& program, const Draws& draws,
                 const CheckOptions& options = {});

}  // namespace mixwell
