#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mixwell/sample.hpp"

// The folders that runs write: starting them, reading them, and going on from them. Each function
// throws InputError for a folder that is damaged or holds no run.
namespace mixwell {

// Whether the folder has a run's record, and not only draws.
bool holds_run(const std::filesystem::path& folder);

// The options of the run in this folder, with its seed and its recipe. Those that are functions
// (`proposal`, `blocks`) cannot be stored, and must be set again.
SampleOptions recorded_options(const std::filesystem::path& folder);

// Whether the options have the `proposal` and the `blocks` that the run in `options.output` had.
bool has_recorded_moves(const SampleOptions& options);

// Goes on with the run in `options.output`, to the very draws that it would have made unbroken.
// Start from recorded_options. Raising `draws`, `min_ess` or `max_draws`, or lowering `max_mcse`,
// extends the run. Any other change that would alter the draws is refused, and so is another
// target, program or data hash.
Fit resume(const Target& target, const SampleOptions& options);

// Whether that run has finished with the very goal of these options, which leaves nothing to do.
bool is_complete(const SampleOptions& options);

// Every rank makes this call, for work that may fail on only some. The first such rank's exception
// then comes out on all, so that none waits for ever. A null job is one rank.
void on_every_rank(Communicator* job, const std::function<void()>& work);

// A run's folder, finished or not, or Stan CSV files from anywhere, with whatever they tell of
// their run. One that has not finished ends as `interrupted`.
Fit read_fit(const std::vector<std::filesystem::path>& paths, Keep keep = Keep::draws,
             std::size_t threads = 0);

inline bool has_shards(const Recipe& recipe) {
  return recipe.shards > 0 || !recipe.shard_files.empty();
}

// The seed of the transformed data block: for a run with these options, or for the run that wrote
// these draws, if their files say.
std::optional<std::uint64_t> data_seed_of(const SampleOptions& options);
std::optional<std::uint64_t> data_seed_of(const Draws& draws);

// Of the names, shapes and values, so that saving a file in another form leaves it the same.
std::string hash_of(const Data& data);

// Makes the target of `options.recipe` from the recorded text and the data files, and sets the
// proposal that the recipe has. Data that have changed are refused. `data` gets those of a program.
// This and the rest need mixwell::stan.
std::unique_ptr<Target> compile_recipe(SampleOptions& options, Data* data = nullptr);

struct RecipeCallbacks {
  // Gets what was decided about the data, and the program's warnings; on the first rank only.
  std::function<void(const std::vector<std::string>&)> on_notes = [](const auto&) {};
  // Between compiling and sampling.
  std::function<void()> on_compiled = [] {};
};

// Compiles `options.recipe` and samples it, into `options.output` or else a new folder named after
// `options.name`. The folder is claimed before compiling, so a run that is killed even then can be
// resumed. `options` gains the seed and the folder.
Fit sample_recipe(SampleOptions& options, const RecipeCallbacks& callbacks = {});

struct StanSource;

// The part of a recipe that is the program, with all that it includes.
Recipe recipe_of(StanSource program);

}  // namespace mixwell
