#pragma once

// Fitted Stan programs side by side, as `mixwell compare` and `mixwell evidence` put them. This
// needs mixwell::stan. Each function throws InputError for runs of different observations.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mixwell/sample.hpp"
#include "mixwell/stan_parts.hpp"

namespace mixwell {

struct FittedModel {
  std::string name;
  Draws draws;
  // Null if it is not to be had, and `obstacle` then says why.
  std::shared_ptr<const Target> target{};
  std::string obstacle{};
  // Refits take the adaptation, target_accept and max_depth. The recipe's tables help to tell rows
  // apart. Its hash stands in for data that are gone, and vouches for those of the target.
  SampleOptions sampling{};
  // Reasons not to trust the draws, which they do not show themselves.
  std::vector<std::string> findings{};
};

// With the fit's adaptation and findings.
FittedModel fitted_model(std::string name, Fit fit, std::shared_ptr<const Target> target = {});

// Files that take the place of those which a run names.
struct Replacements {
  std::filesystem::path program{};
  std::vector<std::string> data{};
};

// A run's folder, or Stan CSV files or their folder, with the program and the data that they name.
FittedModel open_fitted(std::string name, const std::vector<std::filesystem::path>& paths,
                        const Replacements& given = {});

// What the comments of CSV files in that folder say of their origin. The program is not read.
Recipe recipe_named_in(const Draws& draws, const std::filesystem::path& folder);

// Of the chains that have one which can be used again.
std::vector<Adaptation> adaptations_of(const std::vector<ChainReport>& chains);

// Sorts observations into sets: by a data variable or a table's column that any of the models has,
// or else by a number for each observation of the first model.
struct Labelling {
  std::string column{};
  std::vector<double> values{};

  [[nodiscard]] bool is_given() const { return !column.empty() || !values.empty(); }
};

struct ValidationOptions {
  // Holds each observation's log likelihood; by default log_lik, if the draws have it.
  std::string variable{};
  Observed observed{};
  std::size_t threads = 0;
  // Fixes the folds and the refits.
  std::size_t seed = 0;

  // Whether a high Pareto k is met by moment matching, and then by refits.
  bool mends = true;
  // For each model. Beyond this, observations or groups share their refits.
  std::size_t max_refits = 100;
  // For each chain of a refit. By default it goes on until its stopping rule is met.
  std::optional<std::size_t> draws{};

  // In place of one observation at a time: so many random folds, or the folds that are given.
  std::optional<std::size_t> folds{};
  Labelling given_folds{};
  // Each is left out whole: alone, or with `folds` among others.
  Labelling groups{};

  // Takes on trust that the models have the same observations in the same order.
  bool assume_paired = false;
  // Hears of each long step as it begins, in a sentence.
  std::function<void(const std::string&)> on_step = [](const auto&) {};
};

// Figures for single observations are in the order of the first model's data.
Comparison compare(const std::vector<FittedModel>& models, const ValidationOptions& options = {});

// For one model. `model` may throw InputError if the draws hold the log likelihoods.
CrossValidation cross_validate(const Draws& draws,
                               const std::function<std::shared_ptr<const StanModel>()>& model,
                               const ValidationOptions& options = {});

struct LogLikelihoods {
  // log_lik.1 and so on, in the order of the data.
  Draws draws;
  // The data variable whose elements they are, if there is one.
  std::string variable;
};

// Throws InputError if the likelihood cannot be split, or there would be more than `most_values`.
LogLikelihoods log_likelihoods(const StanModel& model, const Draws& draws,
                               std::size_t most_values = SIZE_MAX, const Observed& observed = {});

struct WeighingOptions {
  // Each model takes the next seed.
  EvidenceOptions bridge{};
  Observed observed{};
  // Integrates each program as it stands, as is always done for any other target.
  bool assume_normalised = false;
  bool assume_paired = false;
};

Odds weigh_evidence(const std::vector<FittedModel>& models, const WeighingOptions& options = {});

}  // namespace mixwell
