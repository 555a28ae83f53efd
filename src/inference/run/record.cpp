#include "inference/run/record.hpp"

#include <fmt/core.h>

#include "io/file.hpp"
#include "io/json_fields.hpp"
#include "io/output_folder.hpp"
#include "mixwell/runs.hpp"

namespace mixwell::io {

// These names are stored, and must never change.
#define FIELD(name) field(#name, value.name)

template <>
std::vector<std::string_view> spellings<Method>() {
  std::vector<std::string_view> names;
  for (int i = 0; i <= static_cast<int>(Method::smc); ++i) {
    names.push_back(name_of(static_cast<Method>(i)));
  }
  return names;
}
template <>
std::vector<std::string_view> spellings<MetricKind>() {
  return {"automatic", "diagonal", "dense"};
}
template <>
std::vector<std::string_view> spellings<Adapts>() {
  return {"everything", "step_size", "nothing"};
}
template <>
std::vector<std::string_view> spellings<Format>() {
  return {"csv", "zarr"};
}
template <>
std::vector<std::string_view> spellings<Ending>() {
  return {"converged", "counted", "gave_up", "interrupted"};
}

template <>
struct Fields<DataValue> {
  static void visit(auto& value, auto&& field) { FIELD(dims), FIELD(values); }
};

template <>
struct Fields<Adaptation> {
  static void visit(auto& value, auto&& field) {
    FIELD(step_size), FIELD(inverse_metric), FIELD(details);
  }
};

template <>
struct Fields<Recipe> {
  static void visit(auto& value, auto&& field) {
    FIELD(program_file), FIELD(include_paths), FIELD(included);
    FIELD(data_files), FIELD(shard_files), FIELD(shards);
    FIELD(data_options), FIELD(data_hash), FIELD(data_seed);
    FIELD(density), FIELD(log_density), FIELD(bounds), FIELD(proposal);
  }
};

template <>
struct Fields<SampleOptions> {
  static void goal(auto& value, auto&& field) {
    FIELD(draws), FIELD(min_ess), FIELD(max_mcse), FIELD(max_draws);
  }
  static void identity(auto& value, auto&& field) {
    FIELD(method), FIELD(chains), FIELD(seed), FIELD(warmup), FIELD(thin);
    FIELD(init), FIELD(init_radius);
    FIELD(target_accept), FIELD(max_depth), FIELD(metric), FIELD(adaptation), FIELD(adapts);
    FIELD(stages), FIELD(recentres), FIELD(path_length), FIELD(envelope), FIELD(sum_out),
        FIELD(population);
    FIELD(save), FIELD(save_warmup), FIELD(format);
  }
  static void visit(auto& value, auto&& field) {
    identity(value, field);
    goal(value, field);
    FIELD(checkpoint_seconds), FIELD(name), FIELD(provenance);
  }
};

template <>
struct Fields<run::Record> {
  static void visit(auto& value, auto&& field) {
    FIELD(format), FIELD(version), FIELD(folder), FIELD(options);
    field("recipe", value.options.recipe);
    FIELD(has_proposal), FIELD(blocks);
  }
};

template <>
struct Fields<ChainReport> {
  static void visit(auto& value, auto&& field) {
    FIELD(draws), FIELD(warmup_steps), FIELD(warmup_seconds), FIELD(sampling_seconds);
    FIELD(adaptation);
  }
};

template <>
struct Fields<Fit> {
  static void visit(auto& value, auto&& field) {
    FIELD(ending), FIELD(method), FIELD(thin), FIELD(notes), FIELD(figures);
    field("labels", value.draws.labels);
    FIELD(chains);
  }
};

template <>
struct Fields<std::pair<const Fit&, run::Pauses>> {
  static void visit(auto& value, auto&& field) {
    Fields<Fit>::visit(value.first, field);
    field("checkpoints", value.second.count);
    field("checkpoint_seconds", value.second.seconds);
  }
};

#undef FIELD

}  // namespace mixwell::io

namespace mixwell {
namespace run {
namespace {

namespace fs = std::filesystem;
using Members = std::map<std::string, std::string>;

Members identity_members(const SampleOptions& options) {
  Members members;
  const auto add = [&](const char* name, const auto& value) { members[name] = io::to_json(value); };
  io::Fields<SampleOptions>::identity(options, add);
  const Recipe& recipe = options.recipe;
  add("program", io::checksum(recipe.program));
  add("formula", std::vector{recipe.density, recipe.log_density, io::to_json(recipe.bounds)});
  add("data", recipe.data_hash);
  add("data_seed", recipe.data_seed);
  add("proposal", recipe.proposal);
  return members;
}

// Editors and version control change these unasked.
std::string without_line_ends(std::string_view text) {
  std::string bare(base::without_byte_order_mark(text));
  std::erase_if(bare, [](char c) { return c == '\r' || c == '\n'; });
  return bare;
}

void refuse_edited(const Record& record, const fs::path& file, const std::string& text) {
  const fs::path now = record.locate(file);
  if (!is_regular_file(now) || without_line_ends(base::read_file(now)) == without_line_ends(text))
    return;
  const bool is_main = file == record.options.recipe.program_file;
  throw InputError(fmt::format(
      "{}: this file has changed since the run began. Put it back as it was ({} has its text), or "
      "start a new run.",
      now.string(),
      (record.options.output / (is_main ? io::run_files::program : io::run_files::record))
          .string()));
}

}  // namespace

std::string_view version() { return MIXWELL_VERSION; }

fs::path Record::locate(const fs::path& file) const {
  const fs::path moved =
      (absolute(options.output) / file.lexically_relative(folder)).lexically_normal();
  std::error_code ignored;
  return file.is_absolute() && exists(moved, ignored) ? moved : file;
}

void write_record(const SampleOptions& options, const fs::path& first_folder) {
  Record record{.version = std::string(version()),
                .folder = absolute(first_folder).lexically_normal(),
                .options = options,
                .has_proposal = options.proposal.has_value() || !options.recipe.proposal.empty(),
                .blocks = options.blocks.size()};
  Recipe& recipe = record.options.recipe;
  for (auto* files : {&recipe.data_files, &recipe.shard_files}) {
    for (std::string& file : *files) file = fs::absolute(file).lexically_normal();
  }
  if (!recipe.program.empty())
    io::replace_file(options.output / io::run_files::program, recipe.program);
  io::replace_file(options.output / io::run_files::record, io::to_json(record, "\n") + '\n');
}

Record read_record(const fs::path& folder) {
  if (!holds_run(folder)) {
    throw InputError(fmt::format(
        "{}: {}", folder.string(),
        is_directory(folder) ? "no sampling run is recorded here" : "there is no such folder"));
  }
  const fs::path path = folder / io::run_files::record;
  Record record{.format = 0};
  try {
    io::parse_json(base::read_file(path), path.string(), record);
  } catch (const InputError&) {
    if (record.format <= folder_format) throw;
  }
  if (record.format > folder_format) {
    throw InputError(
        fmt::format("{}: mixwell {} wrote this folder, in format {}; upgrade to read it",
                    folder.string(), record.version, record.format));
  }
  if (record.format == 0 || !record.options.seed) {
    throw InputError(path.string() + ": this file is damaged: it lacks the format or the seed");
  }
  record.options.output = folder;
  Recipe& recipe = record.options.recipe;
  if (exists(folder / io::run_files::program)) {
    recipe.program = base::read_file(folder / io::run_files::program);
  }
  for (auto* files : {&recipe.data_files, &recipe.shard_files}) {
    for (std::string& file : *files) file = record.locate(file);
  }
  return record;
}

std::string goal_of(const SampleOptions& options) {
  std::string goal;
  io::Fields<SampleOptions>::goal(
      options, [&](const char* /*name*/, const auto& value) { goal += io::to_json(value) + ' '; });
  return goal;
}

std::string identity_of(const SampleOptions& options) {
  return io::to_json(identity_members(options));
}

void refuse_changes(const Record& record, const SampleOptions& options) {
  const Recipe& recipe = record.options.recipe;
  refuse_edited(record, recipe.program_file, recipe.program);
  for (const auto& [file, text] : recipe.included) refuse_edited(record, file, text);
  const auto refuse = [&](std::string_view what) {
    throw InputError(fmt::format("{}: this run began with a different `{}`, so it cannot go on",
                                 options.output.string(), what));
  };
  const Members recorded = identity_members(record.options);
  for (const auto& [name, value] : identity_members(options)) {
    if (value != recorded.at(name)) refuse(name);
  }
  if (options.proposal.has_value() != record.has_proposal) refuse("proposal");
  if (options.blocks.size() != record.blocks) refuse("blocks");
}

void write_status(const fs::path& folder, const Fit& fit, Pauses pauses, bool is_durable) {
  const std::pair<const Fit&, Pauses> status(fit, pauses);
  io::replace_file(folder / io::run_files::status, io::to_json(status, "\n") + '\n', is_durable);
}

bool read_status(const fs::path& folder, Fit& fit) {
  const fs::path path = folder / io::run_files::status;
  if (!exists(path)) return false;
  try {
    Fit read = fit;
    io::parse_json(base::read_file(path), path.string(), read);
    fit = std::move(read);
    return true;
  } catch (const InputError& error) {
    fit.notes.push_back(fmt::format("The run's outcome is unknown. {}", error.what()));
    return false;
  }
}

bool has_finished(const fs::path& folder) {
  Fit status;
  return read_status(folder, status) && status.ending != Ending::interrupted;
}

}  // namespace run

bool holds_run(const std::filesystem::path& folder) {
  std::error_code ignored;
  return exists(folder / io::run_files::record, ignored);
}

SampleOptions recorded_options(const std::filesystem::path& folder) {
  return run::read_record(folder).options;
}

bool has_recorded_moves(const SampleOptions& options) {
  const run::Record record = run::read_record(options.output);
  return record.blocks == options.blocks.size() &&
         record.has_proposal == options.proposal.has_value();
}

std::string hash_of(const Data& data) {
  std::uint64_t hash = 0;
  for (const auto& [name, value] : data) {
    hash = io::checksum(name, hash);
    hash = io::checksum(io::bytes_of(std::span(value.dims)), hash);
    hash = io::checksum(io::bytes_of(std::span(value.values)), hash);
  }
  return fmt::format("xxh3:{:016x}", hash);
}

}  // namespace mixwell
