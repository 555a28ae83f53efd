#include <fmt/format.h>

#include <algorithm>

#include "mixwell/error.hpp"
#include "mixwell/formula.hpp"
#include "mixwell/program.hpp"
#include "mixwell/runs.hpp"
#include "ranks/messages.hpp"
#include "stan/shards/loading.hpp"

namespace mixwell {
namespace {

StanSource source_of(const Recipe& recipe) {
  StanSource source{
      .text = recipe.program, .include_paths = recipe.include_paths, .included = recipe.included};
  if (!recipe.program_file.empty()) source.path = recipe.program_file;
  return source;
}

std::uint64_t data_seed(const SampleOptions& options) {
  return options.recipe.data_seed.value_or(options.seed.value_or(0));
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

std::unique_ptr<Target> compile_program(const SampleOptions& options, Data* kept) {
  const Recipe& recipe = options.recipe;
  const StanSource source = source_of(recipe);
  if (recipe.data_files.empty() && recipe.data_options.empty() && !recipe.data_hash.empty() &&
      recipe.data_hash != hash_of({})) {
    throw InputError(options.output.string() +
                     ": this run's data were not in files; give the same data again");
  }
  DataSources sources = typed_sources(recipe.data_files, recipe.data_options);
  const CompileOptions settings{
      .seed = data_seed(options),
      .missing = {sources.may_be_missing.begin(), sources.may_be_missing.end()}};
  Data data = bind_data(source, std::move(sources));
  refuse_other_data(options, hash_of(data));
  if (kept != nullptr) return compile(source, *kept = std::move(data), settings);
  return compile_consuming(source, std::move(data), settings);
}

std::unique_ptr<Target> compile_sharded(const SampleOptions& options) {
  shards::Loaded loaded = shards::load(source_of(options.recipe), options);
  refuse_other_data(options, loaded.hash);
  return shards::compile(std::move(loaded), {.seed = data_seed(options)}, options.communicator);
}

std::unique_ptr<Target> compile_whole(const SampleOptions& options, Data* data) {
  const Recipe& recipe = options.recipe;
  if (!recipe.program.empty()) return compile_program(options, data);
  if (recipe.density.empty() && recipe.log_density.empty()) {
    throw InputError(options.output.string() +
                     ": this run's density was a function in C++ or Python; resume it from there");
  }
  std::vector<Variable> bounds(recipe.bounds.size());
  std::ranges::transform(recipe.bounds, bounds.begin(), parse_bounds);
  return std::make_unique<Density>(recipe.density.empty()
                                       ? compile_log_density(recipe.log_density, bounds)
                                       : compile_density(recipe.density, bounds));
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
          .program_file = absolute(program.path),
          .include_paths = std::move(program.include_paths)};
}

std::unique_ptr<Target> compile_recipe(SampleOptions& options, Data* data) {
  const Recipe& recipe = options.recipe;
  std::unique_ptr<Target> target = shards::has_shards(recipe) ? compile_sharded(options) : nullptr;
  ranks::together(options.communicator, [&] {
    if (!target) target = compile_whole(options, data);
    if (!recipe.proposal.empty()) options.proposal = compile_proposal(recipe.proposal, *target);
  });
  return target;
}

}  // namespace mixwell
