// From files of draws back to the program and the data that made them.

#include <fmt/format.h>

#include <algorithm>

#include "mixwell/error.hpp"
#include "mixwell/output.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/spelling.hpp"
#include "mixwell/text.hpp"
#include "mixwell/validation.hpp"
#include "stan/recipe/kept_files.hpp"
#include "stan/recipe/recorded.hpp"

namespace mixwell {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

std::string setting(const Draws& draws, const std::string& key) {
  const auto found = draws.settings.find(key);
  return found == draws.settings.end() ? std::string() : found->second;
}

// "mixwell_key", or "mixwell_key_1" and so on.
Texts listed(const Draws& draws, const std::string& key) {
  if (std::string only = setting(draws, "mixwell_" + key); !only.empty()) return {only};
  Texts texts;
  for (std::string text;
       !(text = setting(draws, fmt::format("mixwell_{}_{}", key, texts.size() + 1))).empty();) {
    texts.push_back(text);
  }
  return texts;
}

void take_program(Recipe& recipe, const fs::path& file) {
  recipe.program = StanSource::read(file).text;
  recipe.program_file = file;
  recipe.included.clear();
}

void settle_recipe(Recipe& recipe, const Replacements& given) {
  if (!given.data.empty()) {
    recipe.data_files = given.data;
    recipe.shard_files.clear();
    recipe.shards = 0;
    recipe.data_options.erase("keep_data");
  }
  if (!given.data.empty() || !given.program.empty()) recipe.data_hash.clear();
  if (!given.program.empty()) {
    take_program(recipe, given.program);
  } else if (recipe.program.empty() && !recipe.program_file.empty()) {
    take_program(recipe, recipe.program_file);
  }
  if (has_shards(recipe)) {
    throw InputError("this run's data are in shards, and this needs them whole; give them with " +
                     spell::option("data"));
  }
  if ((recipe.program + recipe.density + recipe.log_density).empty())
    throw InputError("these draws do not name their program; give it with " +
                     spell::option("models"));
}

// For draws that are not those of a run with a record.
void take_kept(Recipe& recipe, const FittedProgram& kept) {
  recipe.program = kept.source.text;
  recipe.included = kept.source.included;
  recipe.program_file = kept.source.path;
  recipe.include_paths = kept.source.include_paths;
  recipe.data_hash = kept.data_hash;
  recipe.data_seed = kept.options.seed;
  if (!kept.options.missing.empty()) recipe.data_options["missing"] = kept.options.missing;
}

// To add to an error, if the run's data are not where they were.
std::string advice_on_data(const Recipe& recipe, bool is_of_stand_in) {
  const auto is_gone = [](const std::string& file) { return !fs::exists(file); };
  if (std::ranges::none_of(recipe.data_files, is_gone)) return {};
  return fmt::format(
      "\nIf its data have moved, give them with {}. A run holds its own only if it is made with "
      "{}.",
      spell::option("data"),
      is_of_stand_in ? "MIXWELL_KEEP_DATA=1 in the environment" : spell::option("keep_data"));
}

bool is_of_stand_in(const Draws& draws, const fs::path& folder) {
  return !holds_run(folder) && draws.settings.contains("stancflags");
}

}  // namespace

Recipe recipe_named_in(const Draws& draws, const fs::path& folder) {
  const auto files = [&](const char* key) {
    Texts paths = listed(draws, key);
    for (std::string& path : paths) {
      if (!is_fifo(folder / path)) path = proximate(absolute(folder / path));
    }
    return paths;
  };
  Recipe recipe{.include_paths = files("include_path"),
                .data_files = files("data"),
                .data_hash = setting(draws, "mixwell_data_hash")};
  for (const std::string& file : files("program")) recipe.program_file = file;
  for (const char* key :
       {"set", "columns", "levels", "missing", "sheet", "decimal", "encoding", "drop_incomplete"}) {
    if (Texts texts = listed(draws, key); !texts.empty()) recipe.data_options[key] = texts;
  }
  return recipe;
}

std::vector<Adaptation> adaptations_of(const std::vector<ChainReport>& chains) {
  std::vector<Adaptation> found;
  try {
    for (const ChainReport& chain : chains) {
      if (!found.emplace_back(adaptation_of(chain.adaptation)).step_size) found.pop_back();
    }
  } catch (const InputError&) {
    return {};
  }
  return found;
}

FittedModel open_fitted(std::string name, const std::vector<fs::path>& paths,
                        const Replacements& given) {
  FittedModel fitted = fitted_model(std::move(name), read_fit(paths));
  SampleOptions& options = fitted.sampling;
  std::vector<Adaptation> adaptation = std::move(options.adaptation);
  const fs::path folder = is_directory(paths[0]) ? paths[0] : paths[0].parent_path();
  try {
    if (holds_run(paths[0])) {
      options = recorded_options(folder);
    } else {
      options.output = folder;
      options.recipe = recipe_named_in(fitted.draws, folder);
      options.recipe.data_seed = data_seed_of(fitted.draws);
      if (options.recipe.program_file.empty() && is_directory(paths[0])) {
        if (const auto kept = recipes::read_learned(folder)) take_kept(options.recipe, *kept);
      }
      const auto delta = parse_number<double>(setting(fitted.draws, "delta"));
      if (delta > 0 && delta < 1) options.target_accept = *delta;
    }
    options.recipe.proposal.clear();
    options.recipe.device = "cpu";
    settle_recipe(options.recipe, given);
    fitted.target = compile_recipe(options);
  } catch (const InputError& error) {
    if (!given.program.empty() || !given.data.empty()) throw;
    fitted.obstacle =
        error.what() + advice_on_data(options.recipe, is_of_stand_in(fitted.draws, folder));
  }
  options.adaptation = std::move(adaptation);
  return fitted;
}

std::optional<FittedProgram> open_program(const fs::path& run, const Draws& draws,
                                          const fs::path& program, const Texts& data) {
  const fs::path folder = is_directory(run) ? run : absolute(run).parent_path();
  // Any other file beside a run may be of anything.
  const bool is_of_folder = is_directory(run) || run.filename().string().starts_with("chain-");
  std::optional<FittedProgram> kept = is_of_folder ? recipes::read_learned(folder) : std::nullopt;
  SampleOptions options;
  Recipe& recipe = options.recipe;
  if (is_of_folder && holds_run(folder)) {
    options = recorded_options(folder);
  } else {
    options.output = is_of_folder ? folder : run;
    recipe = recipe_named_in(draws, folder);
    recipe.data_seed = data_seed_of(draws);
    if (kept) take_kept(recipe, *kept);
  }
  if (!data.empty()) {
    // The hash of shards is not that of their rows together.
    if (has_shards(recipe)) recipe.data_hash.clear();
    recipe.data_files = data;
    recipe.shard_files.clear();
    recipe.shards = 0;
  }
  if (!program.empty()) {
    take_program(recipe, program);
  } else if (recipe.program.empty()) {
    if (!is_regular_file(recipe.program_file)) return {};
    take_program(recipe, recipe.program_file);
  }
  FittedProgram found = recipes::program_of(options);
  if (kept) {
    found.columns = std::move(kept->columns);
    found.learned = std::move(kept->learned);
  }
  found.data = [read = std::move(found.data),
                advice = advice_on_data(recipe, is_of_stand_in(draws, folder))] {
    try {
      return read();
    } catch (const InputError& error) {
      throw InputError(error.what() + advice);
    }
  };
  return found;
}

std::optional<FittedProgram> open_program(const fs::path& folder) {
  return open_program(folder, Draws());
}

}  // namespace mixwell
