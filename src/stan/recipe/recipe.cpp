#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "inference/run/run.hpp"
#include "mixwell/devices.hpp"
#include "mixwell/error.hpp"
#include "mixwell/formula.hpp"
#include "mixwell/options.hpp"
#include "mixwell/output.hpp"
#include "mixwell/program.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/spelling.hpp"
#include "ranks/messages.hpp"
#include "stan/prediction/plan.hpp"
#include "stan/recipe/kept_files.hpp"
#include "stan/recipe/recorded.hpp"
#include "stan/shards/loading.hpp"

namespace mixwell {
namespace {

StanSource source_of(const Recipe& recipe) {
  StanSource source{
      .text = recipe.program, .include_paths = recipe.include_paths, .included = recipe.included};
  if (!recipe.program_file.empty()) source.path = recipe.program_file;
  return source;
}

void refuse_other_data(const SampleOptions& options, const std::string& hash) {
  const Recipe& recipe = options.recipe;
  if (recipe.data_hash.empty() || hash == recipe.data_hash) return;
  std::vector<std::string> files = recipe.data_files;
  if (!recipe.shard_files.empty()) files.emplace_back("the shards");
  throw InputError(fmt::format(
      "{}: the data have changed since the run in {} began. Put them back, or start a new run.",
      fmt::join(files, ", "), options.output.string()));
}

// Called with the hash of the data once they are read, which is before compiling.
using OnceRead = std::function<void(const std::string&)>;
using OnNotes = decltype(RecipeCallbacks::on_notes);

// Called with the data of a program, which compiling then consumes.
using OnData = std::function<void(const Data&)>;

// Those that a run's folder keeps, or else those of its files.
Data read_data_of(const StanSource& source, const SampleOptions& options,
                  std::vector<std::string>* notes = nullptr) {
  const Recipe& recipe = options.recipe;
  if (!recipe.data_hash.empty()) {
    if (std::optional<Data> kept = recipes::read_kept_data(options.output)) return std::move(*kept);
  }
  if (recipe.data_files.empty() && recipe.data_options.empty() && !recipe.data_hash.empty() &&
      recipe.data_hash != hash_of({})) {
    throw InputError(options.output.string() +
                     ": this run's data were not in files; give the same data again");
  }
  return bind_data(source, typed_sources(recipe.data_files, recipe.data_options), notes);
}

std::unique_ptr<Target> compile_program(const StanSource& source, const SampleOptions& options,
                                        const OnceRead& once_read, const OnNotes& on_notes,
                                        const OnData& on_data) {
  std::vector<std::string> notes;
  Data data = read_data_of(source, options, &notes);
  on_notes(notes);
  once_read(hash_of(data));
  on_data(data);
  CompileOptions settings = recipes::program_of(options).options;
  settings.device = options.recipe.device;
  std::unique_ptr<StanModel> model = compile_consuming(source, std::move(data), settings);
  on_notes(model->warnings());
  return model;
}

std::unique_ptr<Target> compile_sharded(const StanSource& source, const SampleOptions& options,
                                        const OnceRead& once_read, const OnNotes& on_notes) {
  shards::Loaded loaded = shards::load(source, options);
  on_notes(loaded.notes);
  on_notes(loaded.program.warnings);
  ranks::together(options.communicator, [&] { once_read(loaded.hash); });
  return shards::compile(
      std::move(loaded),
      {.seed = data_seed_of(options).value_or(0), .device = options.recipe.device},
      options.communicator);
}

std::unique_ptr<Target> compile_formula(const Recipe& recipe) {
  if (recipe.device != "cpu")
    throw InputError(spell::option("device") + " is for a Stan program; leave it out");
  std::vector<Variable> bounds(recipe.bounds.size());
  std::ranges::transform(recipe.bounds, bounds.begin(), parse_bounds);
  return std::make_unique<Density>(recipe.density.empty()
                                       ? compile_log_density(recipe.log_density, bounds)
                                       : compile_density(recipe.density, bounds));
}

std::unique_ptr<Target> make_target(const StanSource& source, SampleOptions& options,
                                    const OnceRead& once_read, const OnNotes& on_notes,
                                    const OnData& on_data) {
  const Recipe& recipe = options.recipe;
  std::unique_ptr<Target> target =
      has_shards(recipe) ? compile_sharded(source, options, once_read, on_notes) : nullptr;
  ranks::together(options.communicator, [&] {
    if (!recipe.density.empty() || !recipe.log_density.empty()) {
      once_read(hash_of({}));
      target = compile_formula(recipe);
    } else if (recipe.program.empty() && recipe.program_file.empty()) {
      throw InputError(
          options.output.string() +
          ": this run's density was a function in C++ or Python; resume it from there");
    }
    if (!target) target = compile_program(source, options, once_read, on_notes, on_data);
    if (!recipe.proposal.empty()) options.proposal = compile_proposal(recipe.proposal, *target);
  });
  return target;
}

}  // namespace

Recipe recipe_of(StanSource program) {
  if (program.text.find("#include") != std::string::npos) {
    // So that they are found from anywhere.
    program.path = absolute(program.path);
    for (std::string& folder : program.include_paths) folder = std::filesystem::absolute(folder);
    program.gather_includes();
  }
  return {.program = std::move(program.text),
          .included = std::move(program.included),
          .program_file = exists(program.path) ? absolute(program.path) : program.path,
          .include_paths = std::move(program.include_paths)};
}

std::unique_ptr<Target> compile_recipe(SampleOptions& options, Data* data) {
  return make_target(
      source_of(options.recipe), options, std::bind_front(refuse_other_data, std::cref(options)),
      [](const auto&) {},
      [&](const Data& read) {
        if (data != nullptr) *data = read;
      });
}

FittedProgram recipes::program_of(const SampleOptions& options) {
  const DataSources sources = typed_sources({}, options.recipe.data_options);
  const auto read = [output = options.output, recipe = options.recipe] {
    if (has_shards(recipe)) {
      throw InputError("this run's data are in shards, and this needs them whole; give them with " +
                       spell::option("data"));
    }
    SampleOptions run;
    run.output = output;
    run.recipe = recipe;
    Data data = read_data_of(source_of(recipe), run);
    refuse_other_data(run, hash_of(data));
    return data;
  };
  return {.source = source_of(options.recipe),
          .options = {.seed = data_seed_of(options).value_or(0),
                      .missing = {sources.may_be_missing.begin(), sources.may_be_missing.end()}},
          .columns = sources.columns,
          .data = read,
          .data_hash = options.recipe.data_hash};
}

Fit sample_recipe(SampleOptions& options, const RecipeCallbacks& callbacks) {
  const bool leads = ranks::rank_in(options.communicator) == 0;
  Recipe& recipe = options.recipe;
  // Messages name the program as it was given, and the record so that it is found from anywhere.
  const StanSource source = source_of(recipe);
  ranks::together(options.communicator, [&] {
    validate(options);
    if (recipe.program.empty()) return;
    require_device(recipe.device);
    Recipe whole = recipe_of(source);
    recipe.program_file = std::move(whole.program_file);
    recipe.include_paths = std::move(whole.include_paths);
    recipe.included = std::move(whole.included);
  });
  run::settle_seed(options);
  // A run that leaves nothing takes its new folder away.
  const auto remove_if_empty = [](const std::filesystem::path* path) {
    std::error_code ignored;
    remove(*path, ignored);
  };
  const std::unique_ptr<const std::filesystem::path, decltype(remove_if_empty)> tidy(
      options.output.empty() ? &options.output : nullptr);
  std::optional<run::RunFolder> folder;
  const auto claim_folder = [&](const std::string& hash) {
    recipe.data_hash = hash;
    if (!leads) return;
    if (options.output.empty()) options.output = create_numbered_folder(options.name + "-draws");
    folder.emplace(options, run::RunFolder::Purpose::begin);
  };
  std::optional<FittedProgram> fitted;
  const auto note_data = [&](const Data& data) {
    if (!leads) return;
    fitted = recipes::program_of(options);
    fitted->learned = prediction::outline_data(data, fitted->columns);
    if (recipe.data_options.contains("keep_data")) recipes::keep_data(options.output, data);
  };
  const auto note = [&](const auto& notes) {
    if (leads) callbacks.on_notes(notes);
  };
  const std::unique_ptr<Target> target =
      make_target(source, options, claim_folder, note, note_data);
  ranks::together(options.communicator, [&] {
    if (!fitted || !fitted->learned) return;
    fitted->learned =
        prediction::learn(*fitted, dynamic_cast<const StanModel&>(*target), *fitted->learned);
    save_program(options.output, *fitted);
  });
  for (const Data& init : options.init) require_typed_parameters(*target, init);
  callbacks.on_compiled();
  return run::sample_into(folder ? &*folder : nullptr, *target, options);
}

}  // namespace mixwell
