#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "mixwell/error.hpp"
#include "mixwell/text.hpp"

namespace mixwell::cli {

enum class Exit : std::uint8_t { done = 0, failed = 1, bad_input = 2, not_converged = 3 };

// "--max-draws", for "max_draws".
inline std::string flag_for(std::string_view name) {
  std::string flag = "--" + std::string(name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

// Throws InputError, which names the flag.
template <class Number>
Number number_for(const std::string& flag, const std::string& text) {
  if (const std::optional<Number> number = parse_number<Number>(text)) return *number;
  const char* wanted = std::is_integral_v<Number> ? "a whole number from 0" : "a number";
  throw InputError(flag + " needs " + wanted + ", not '" + text + '\'');
}

// Commands describe their options as data, so that only main.cpp compiles the option parser.
struct Option {
  // "--seed" for an option; "MODEL" for a positional argument.
  std::string name;
  // A bool is a flag. A vector collects every occurrence. A value already there is the default.
  std::variant<bool*, std::string*, std::vector<std::string>*, double*, std::size_t*,
               std::optional<double>*, std::optional<std::size_t>*, std::optional<std::string>*>
      destination;
  std::string help;
  // Stands for the value in the help, as in "--output DIR".
  std::string placeholder{};
  bool required = false;
  // The words that a shell offers. Without any, it offers paths for a positional argument, or for
  // a placeholder that holds DIR or FILE.
  std::vector<std::string> choices{};
  // Options that every command with this one has too. all_commands lists them after it.
  std::vector<Option> companions{};
  // It takes every word up to the next option, as a shell's wildcard gives them.
  bool takes_several = false;
};

struct Command {
  std::string name;
  std::string summary;
  // Whole command lines, shown at the end of the help.
  std::vector<std::string> examples;
  std::vector<Option> options;
  // Owns the storage that `options` points into. InputError and RunError may escape from it.
  std::function<Exit()> run;
};

// In the order of the help.
std::vector<Command> all_commands();

}  // namespace mixwell::cli
