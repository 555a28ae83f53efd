#include "apps/cli/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "mixwell/devices.hpp"
#include "mixwell/program.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/validation.hpp"

namespace mixwell::cli {
namespace {

using Texts = std::vector<std::string>;

// The options that a run records, besides its files.
constexpr std::array<std::pair<std::string_view, Texts ModelArguments::*>, 5> recorded_lists{
    {{"set", &ModelArguments::values},
     {"columns", &ModelArguments::columns},
     {"levels", &ModelArguments::levels},
     {"missing", &ModelArguments::missing},
     {"sheet", &ModelArguments::sheets}}};
constexpr std::array<std::pair<std::string_view, std::string ModelArguments::*>, 2> recorded_words{
    {{"decimal", &ModelArguments::decimal}, {"encoding", &ModelArguments::encoding}}};

}  // namespace

Option device_option(std::string& device, std::string_view by_default) {
  return {.name = "--device",
          .destination = &device,
          .help = fmt::format(
              "Where large loops run: cpu, gpu, or a number from `mixwell devices` (default: {})",
              by_default),
          .placeholder = "D",
          .choices = {"cpu", "gpu"}};
}

Option ModelArguments::data_option() {
  return {
      .name = "DATA",
      .destination = &data,
      .help = "Its data: tables (CSV or .xlsx), JSON or R dump files; text may be gzipped",
      .companions = {
          {"--set", &values, "The value of a data variable, such as K=3", "NAME=VALUE"},
          {"--columns", &columns, "The table's column for a variable, or the columns of a matrix",
           "NAME=A,B"},
          {"--levels", &levels, "An int variable takes labels; if listed, in this order",
           "NAME[=A,B]"},
          {"--missing", &missing, "Data variables whose missing entries are unknowns", "NAME,NAME"},
          {"--drop-incomplete", &drops_incomplete, "Leave out the rows that lack any other entry"},
          {"--sheet", &sheets, "The sheet of a workbook; repeat it for several tables", "NAME"},
          {.name = "--encoding",
           .destination = &encoding,
           .help = "Of text that is not Unicode, such as windows-1252 or cp949",
           .placeholder = "NAME",
           .choices = {"windows-1252", "cp949"}},
          {.name = "--decimal",
           .destination = &decimal,
           .help = "point or comma, for tables that could be read either way",
           .placeholder = "MARK",
           .choices = {"point", "comma"}}}};
}

StanSource ModelArguments::source() const {
  StanSource source = StanSource::read(model);
  source.include_paths = include_paths;
  return source;
}

std::map<std::string, Texts> ModelArguments::data_options() const {
  std::map<std::string, Texts> options;
  for (const auto& [key, list] : recorded_lists) {
    if (!(this->*list).empty()) options.emplace(key, this->*list);
  }
  for (const auto& [key, word] : recorded_words) {
    if (!(this->*word).empty()) options.emplace(key, Texts{this->*word});
  }
  if (drops_incomplete) options["drop_incomplete"] = {"true"};
  if (keeps_data) options["keep_data"] = {"true"};
  return options;
}

// The other options name variables, and the program may be another.
void ModelArguments::read_as(const std::filesystem::path& run) {
  if (!holds_run(run)) return;
  Recipe recipe = recorded_options(run).recipe;
  const auto is_recorded = [&](const std::string& file) {
    const auto is_same = [&](const std::string& other) {
      std::error_code missing;
      return std::filesystem::equivalent(file, other, missing);
    };
    return std::ranges::any_of(recipe.data_files, is_same) ||
           std::ranges::any_of(recipe.shard_files, is_same);
  };
  if (!std::ranges::all_of(data, is_recorded)) return;
  for (const auto& [key, word] : recorded_words) {
    const Texts& recorded = recipe.data_options[std::string(key)];
    if ((this->*word).empty() && !recorded.empty()) this->*word = recorded[0];
  }
  if (sheets.empty()) sheets = recipe.data_options["sheet"];
  drops_incomplete |= recipe.data_options.contains("drop_incomplete");
}

DataSources ModelArguments::data_sources() const { return typed_sources(data, data_options()); }

std::unique_ptr<StanModel> ModelArguments::compile(CompileOptions options) const {
  require_device(options.device = device);
  const StanSource program = source();
  DataSources sources = data_sources();
  options.missing.assign(sources.may_be_missing.begin(), sources.may_be_missing.end());
  Texts notes;
  Data bound = bind_data(program, std::move(sources), &notes);
  print(notes);
  std::unique_ptr<StanModel> compiled = compile_consuming(program, std::move(bound), options);
  print(compiled->warnings());
  return compiled;
}

std::unique_ptr<StanModel> ModelArguments::compile_like(const FittedProgram& fit,
                                                        CompileOptions options) const {
  DataSources sources = data_sources();
  options.missing.assign(sources.may_be_missing.begin(), sources.may_be_missing.end());
  Texts notes;
  auto compiled = mixwell::compile_like(fit, source(), std::move(sources), options, &notes);
  print(notes);
  return compiled;
}

std::unique_ptr<StanModel> ModelArguments::compile(std::uint64_t seed, FittedProgram& fit) const {
  require_device(device);
  DataSources sources = data_sources();
  fit = {.source = source(),
         .options = {.seed = seed,
                     .missing = {sources.may_be_missing.begin(), sources.may_be_missing.end()}},
         .columns = sources.columns};
  Texts notes;
  fit.data = [bound = bind_data(fit.source, std::move(sources), &notes)] { return bound; };
  print(notes);
  FittedProgram placed = fit;
  placed.options.device = device;
  std::unique_ptr<StanModel> compiled = placed.compile();
  print(compiled->warnings());
  return compiled;
}

void ModelArguments::print(const Texts& notes) const {
  if (!is_silent && !notes.empty()) fmt::print(stderr, "{}\n", fmt::join(notes, "\n"));
}

// The paths are relative, so that they survive a move of the whole project.
std::vector<std::string> ModelArguments::provenance(const std::filesystem::path& folder) const {
  if (model.empty()) return {};
  const auto base = absolute(folder.empty() ? std::filesystem::path("new") / "." : folder);
  const auto line = [&](std::string_view key, const std::filesystem::path& file) {
    // A pipe has no place to be relative to.
    return fmt::format("mixwell_{} = {}", key,
                       (is_fifo(file) ? file : proximate(absolute(file), base)).string());
  };
  std::vector<std::string> lines{line("program", model)};
  for (const std::string& file : data) {
    lines.push_back(line(fmt::format("data_{}", lines.size()), file));
  }
  for (const auto& [key, list] : recorded_lists) {
    std::size_t count = 0;
    for (const std::string& text : this->*list)
      lines.push_back(fmt::format("mixwell_{}_{} = {}", key, ++count, text));
  }
  for (const auto& [key, word] : recorded_words) {
    if (!(this->*word).empty()) lines.push_back(fmt::format("mixwell_{} = {}", key, this->*word));
  }
  if (drops_incomplete) lines.emplace_back("mixwell_drop_incomplete = true");
  return lines;
}

ModelArguments ModelArguments::recorded_in(const Draws& draws,
                                           const std::filesystem::path& folder) {
  Recipe recipe = recipe_named_in(draws, folder);
  ModelArguments recorded{.model = recipe.program_file,
                          .data = recipe.data_files,
                          .include_paths = recipe.include_paths,
                          .drops_incomplete = recipe.data_options.contains("drop_incomplete")};
  for (const auto& [key, list] : recorded_lists)
    recorded.*list = recipe.data_options[std::string(key)];
  for (const auto& [key, word] : recorded_words) {
    for (const std::string& text : recipe.data_options[std::string(key)]) recorded.*word = text;
  }
  return recorded;
}

}  // namespace mixwell::cli
