#include "inference/run/record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "inference/run/stored_run.hpp"
#include "io/file.hpp"
#include "io/json_fields.hpp"
#include "io/output_folder.hpp"
#include "mixwell/options.hpp"
#include "mixwell/runs.hpp"

namespace mixwell::io {

// These names are stored, and must never change.
#define FIELD(name) field(#name, value.name)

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
    FIELD(data_options), FIELD(data_hash), FIELD(data_seed), FIELD(device);
    FIELD(density), FIELD(log_density), FIELD(bounds), FIELD(proposal);
  }
};

template <>
struct Fields<SampleOptions> {
  static void visit(auto& value, auto&& field) {
    for (const SampleOption& option : sample_options()) {
      if (option.role == SampleOption::Role::unrecorded) continue;
      option.visit(value, [&](auto& member) { field(option.stored_name.c_str(), member); });
    }
  }
};

template <>
struct Fields<run::Record> {
  static void visit(auto& value, auto&& field) {
    FIELD(format), FIELD(version), FIELD(build), FIELD(folder), FIELD(options);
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
    FIELD(ending), FIELD(method), FIELD(thin), FIELD(notes), FIELD(problems), FIELD(figures);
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

// Checkpoints hold a hash of these options. Any other counts only when it is not at its default, so
// that adding an option leaves earlier runs able to go on.
constexpr auto always_counted = std::to_array<std::string_view>(
    {"method",        "chains",    "seed",     "warmup",     "thin",   "init",        "init_radius",
     "target_accept", "max_depth", "metric",   "adaptation", "adapts", "stages",      "recentres",
     "path_length",   "envelope",  "sum_out",  "population", "save",   "save_warmup", "format",
     "draws",         "min_ess",   "max_mcse", "max_draws"});

std::string json_of(const SampleOption& option, const SampleOptions& options) {
  std::string json;
  option.visit(options, [&](const auto& value) { json = io::to_json(value); });
  return json;
}

bool counts(const SampleOption& option, const SampleOptions& options) {
  return std::ranges::count(always_counted, option.stored_name) > 0 ||
         json_of(option, options) != json_of(option, {});
}

Members identity_members(const SampleOptions& options) {
  Members members;
  for (const SampleOption& option : sample_options()) {
    if (option.role == SampleOption::Role::identity && counts(option, options))
      members[option.stored_name] = json_of(option, options);
  }
  const auto add = [&](const char* name, const auto& value) { members[name] = io::to_json(value); };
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

void write_record(const SampleOptions& options, const fs::path& first_folder,
                  std::string_view build) {
  Record record{.version = std::string(version()),
                .build = std::string(build),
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
  for (const SampleOption& option : sample_options()) {
    if (option.role == SampleOption::Role::goal && counts(option, options))
      goal += json_of(option, options) + ' ';
  }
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
  Members changed;
  std::ranges::set_symmetric_difference(identity_members(record.options), identity_members(options),
                                        std::inserter(changed, changed.end()));
  if (!changed.empty()) refuse(changed.begin()->first);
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

bool is_complete(const SampleOptions& options) {
  return run::has_finished(options.output) &&
         run::goal_of(options) == run::goal_of(recorded_options(options.output)) &&
         run::holds_every_draw(options.output, options.threads);
}

std::optional<std::uint64_t> data_seed_of(const SampleOptions& options) {
  if (options.recipe.data_seed) return options.recipe.data_seed;
  return options.seed;
}

std::optional<std::uint64_t> data_seed_of(const Draws& draws) {
  const auto seed =
      draws.settings.find(draws.settings.contains("data_seed") ? "data_seed" : "seed");
  return seed == draws.settings.end() ? std::nullopt : parse_number<std::uint64_t>(seed->second);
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
