#include "apps/cli/inputs.hpp"

#include <fmt/format.h>

#include <array>

#include "mixwell/program.hpp"

namespace mixwell::cli {
namespace {

using Texts = std::vector<std::string>;

// The options that a run records, besides its files.
constexpr std::array<std::pair<std::string_view, Texts ModelArguments::*>, 4> recorded_lists{
    {{"set", &ModelArguments::values},
     {"columns", &ModelArguments::columns},
     {"levels", &ModelArguments::levels},
     {"missing", &ModelArguments::missing}}};

}  // namespace

Option ModelArguments::data_option() {
  return {
      .name = "DATA",
      .destination = &data,
      .help = "Its data: tables (CSV), JSON or R dump files",
      .companions = {
          {"--set", &values, "The value of a data variable, such as K=3", "NAME=VALUE"},
          {"--columns", &columns, "The table's column for a variable, or the columns of a matrix",
           "NAME=A,B"},
          {"--levels", &levels, "An int variable takes labels; if listed, in this order",
           "NAME[=A,B]"},
          {"--missing", &missing, "Data variables whose missing entries are unknowns", "NAME,NAME"},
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
  if (!decimal.empty()) options["decimal"] = {decimal};
  return options;
}

DataSources ModelArguments::data_sources() const { return typed_sources(data, data_options()); }

std::unique_ptr<StanModel> ModelArguments::compile(CompileOptions options) const {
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
  if (!decimal.empty()) lines.push_back("mixwell_decimal = " + decimal);
  return lines;
}

ModelArguments ModelArguments::recorded_in(const Draws& draws,
                                           const std::filesystem::path& folder) {
  const auto setting = [&](const std::string& key) {
    const auto found = draws.settings.find("mixwell_" + key);
    return found == draws.settings.end() ? std::string() : found->second;
  };
  const auto numbered = [&](std::string_view key) {
    Texts texts;
    while (!texts.emplace_back(setting(fmt::format("{}_{}", key, texts.size() + 1))).empty()) {
    }
    texts.pop_back();
    return texts;
  };
  const auto file = [&](const std::string& path) {
    return path.empty() || is_fifo(folder / path) ? path
                                                  : proximate(absolute(folder / path)).string();
  };
  ModelArguments recorded{.model = file(setting("program")), .decimal = setting("decimal")};
  for (const std::string& path : numbered("data")) recorded.data.push_back(file(path));
  for (const auto& [key, list] : recorded_lists) recorded.*list = numbered(key);
  return recorded;
}

}  // namespace mixwell::cli
