#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "mixwell/sample.hpp"

// The folders that runs write: reading them, and going on from them. Each function throws
// InputError for a folder that is damaged or holds no run.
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

// A run's folder, finished or not, or Stan CSV files from anywhere, with whatever they tell of
// their run. One that has not finished ends as `interrupted`.
Fit read_fit(const std::vector<std::filesystem::path>& paths, Keep keep = Keep::draws,
             std::size_t threads = 0);

// Of the names, shapes and values, so that saving a file in another form leaves it the same.
std::string hash_of(const Data& data);

// Makes the target of `options.recipe` from the recorded text and the data files, and sets the
// proposal that the recipe has. Data that have changed are refused. `data` gets those of a program.
// This and the next need mixwell::stan.
std::unique_ptr<Target> compile_recipe(SampleOptions& options, Data* data = nullptr);

struct StanSource;

// The part of a recipe that is the program, with all that it includes.
Recipe recipe_of(StanSource program);

}  // namespace mixwell
