// bin/stanc, and the build that the makefile asks for.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "apps/cmdstan/executable.hpp"
#include "apps/cmdstan/tools.hpp"
#include "mixwell/error.hpp"
#include "mixwell/json.hpp"
#include "mixwell/process.hpp"
#include "mixwell/program.hpp"
#include "mixwell/text.hpp"

namespace mixwell::cmdstan {
namespace {

namespace fs = std::filesystem;

// Clients insist on a C++ file, and some would compile it to call the model's functions.
constexpr std::string_view no_cpp =
    "#error \"mixwell stands in for CmdStan here, and writes no C++: exposed functions and model "
    "methods need the real CmdStan\"\n";

// BridgeStan's name for the library of NAME.stan is NAME and this.
constexpr std::string_view library_ending = "_model.so";

// None changes what a valid program means. Ours is always optimised, and its messages are plain.
constexpr std::array harmless_flags{
    "--O",   "--O0",     "--O1",         "--Oexperimental",   "--color",
    "-fsoa", "-fno-soa", "--use-opencl", "--allow-undefined", "--standalone-functions"};

struct StancRequest {
  fs::path file;
  std::string name, name_in_messages, output;
  Words include_paths;
  bool wants_info = false, wants_version = false, wants_lint = false;
};

std::string unquoted(std::string_view text) {
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"');
  return std::string(is_quoted ? text.substr(1, text.size() - 2) : text);
}

Words folders_in(std::string_view list) {
  Words folders = split_list(list.find("','") == std::string_view::npos ? unquoted(list) : list);
  for (std::string& folder : folders) folder = unquoted(folder);
  return folders;
}

void add_flag(std::string_view flag, const FlagValue& value, StancRequest& request) {
  if (flag == "--name") {
    request.name = unquoted(value());
  } else if (flag == "--filename-in-msg") {
    request.name_in_messages = unquoted(value());
  } else if (flag == "--o" || flag == "-o" || flag == "--output") {
    request.output = value();
  } else if (flag == "--include-paths" || flag == "--include_paths" || flag == "-I") {
    for (std::string& folder : folders_in(value())) request.include_paths.push_back(folder);
  } else if (flag == "--info") {
    request.wants_info = true;
  } else if (flag == "--warn-pedantic") {
    request.wants_lint = true;
  } else if (flag == "--version") {
    request.wants_version = true;
  } else if (std::ranges::find(harmless_flags, flag) == harmless_flags.end()) {
    throw InputError(fmt::format(
        "mixwell's stanc does not support {}. It checks programs and prints --info; it has no "
        "formatter or C++ output.",
        flag));
  }
}

StancRequest stanc_request(const Words& words) {
  StancRequest request;
  const std::vector<fs::path> files = take_flags(
      words,
      [&](std::string_view flag, const FlagValue& value) { add_flag(flag, value, request); });
  if (files.size() > 1)
    throw InputError(fmt::format("stanc takes one program, not '{}' too", files[0].string()));
  if (!files.empty()) request.file = files[0];
  return request;
}

// Clients differ on whether to quote a path with spaces, so only " --" begins another flag.
Words split_flags(std::string_view flags) {
  Words words;
  while (!(flags = trim(flags)).empty()) {
    const std::size_t equals = flags.find('=');
    const std::size_t end =
        std::min(flags.find(flags.find(' ') < equals ? " " : " --"), flags.size());
    words.emplace_back(trim(flags.substr(0, end)));
    flags.remove_prefix(end);
  }
  return words;
}

StanSource source_of(const StancRequest& request) {
  StanSource source = StanSource::read(request.file);
  // stanc searches the listed paths in order.
  source.include_paths = request.include_paths;
  source.include_paths.emplace_back(beside_the_program);
  if (!request.name_in_messages.empty()) {
    source.path = request.name_in_messages;
    source.include_paths.insert(source.include_paths.end() - 1, request.file.parent_path());
  }
  return source;
}

Outline checked_aloud(const StanSource& source, const StancRequest& request) {
  Outline outline = outline_of(source);
  if (const Words differences = differences_from_cmdstan(source); !differences.empty()) {
    throw InputError(fmt::format(
        "mixwell keeps every constant, so it cannot stand in for CmdStan on this program.\n{}",
        fmt::join(differences, "\n")));
  }
  for (const std::string& warning : request.wants_lint ? check(source) : outline.warnings)
    fmt::print(stderr, "{}\n", warning);
  return outline;
}

Json type_of(const DeclaredVariable& variable) {
  std::vector<Json> parts;
  for (const DeclaredVariable& part : variable.parts) parts.push_back(type_of(part));
  return Json::object({{"type", parts.empty() ? Json(variable.scalar) : Json(parts)},
                       {"dimensions", variable.dimensions}});
}

void print_info(const Outline& outline) {
  Json info = Json::object();
  const auto add_block = [&](std::string_view name, const std::vector<DeclaredVariable>& block) {
    Json variables = Json::object();
    for (const DeclaredVariable& variable : block) variables.add(variable.name, type_of(variable));
    info.add(name, variables);
  };
  add_block("inputs", outline.data);
  add_block("parameters", outline.parameters);
  add_block("transformed parameters", outline.transformed_parameters);
  add_block("generated quantities", outline.generated_quantities);
  fmt::print("{}\n", info.add("included_files", std::views::keys(outline.included)).text());
}

Executable executable_of(const StancRequest& request) {
  Executable executable{
      .name = request.name.empty() ? request.file.stem().string() + "_model" : request.name,
      .source = source_of(request)};
  executable.source.included = checked_aloud(executable.source, request).included;
  return executable;
}

std::string make_setting(const std::string& name) {
  return environment_variable("MIXWELL_" + name);
}

}  // namespace

bool is_switched_on(const std::string& name) {
  constexpr std::array off{"", "0", "false", "False", "FALSE"};
  return std::ranges::find(off, make_setting(name)) == off.end();
}

void run_stanc(const Words& words) {
  const StancRequest request = stanc_request(words);
  if (request.wants_version) return fmt::print("stanc3 v2.39.0 (mixwell {})\n", MIXWELL_VERSION);
  if (request.file.empty()) throw InputError("stanc needs a Stan program");
  const StanSource source = source_of(request);
  if (request.wants_info) return print_info(outline_of(source));
  checked_aloud(source, request);
  if (!request.output.empty()) write_text(request.output, no_cpp);
}

void run_build(const Words& /*words*/) {
  for (const std::string name : {"STAN_MPI", "USER_HEADER"}) {
    if (!is_switched_on(name)) continue;
    throw InputError(fmt::format(
        "mixwell cannot build with {}: it has no MPI for programs, and calls no C++", name));
  }
  const std::string target = make_setting("TARGET");
  const std::string flags = make_setting("STANCFLAGS");
  Words words = split_flags(flags);
  const bool is_library = target.ends_with(library_ending);
  words.push_back(target.substr(0, target.size() - (is_library ? library_ending.size() : 0)) +
                  ".stan");
  Executable executable = executable_of(stanc_request(words));
  if (is_library) return write_library(target, executable.cargo());
  executable.stanc_flags = flags;
  executable.has_threads = is_switched_on("STAN_THREADS");
  executable.has_opencl = is_switched_on("STAN_OPENCL");
  write_text(target + ".hpp", no_cpp);
  write_script(target, R"(model "$0")", executable.cargo());
}

fs::path build_library(const fs::path& program, const Words& include_paths) {
  fs::path library = fs::path(program).replace_extension() += library_ending;
  write_library(library, executable_of({.file = program, .include_paths = include_paths}).cargo());
  return library;
}

}  // namespace mixwell::cmdstan
