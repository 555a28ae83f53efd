#pragma once

// Data variables with missing entries. Those entries become a parameter, ahead of the program's
// own.

#include <string>
#include <vector>

#include "compiler/lang/constraints.hpp"

namespace mixwell::lang {

// The further data that describe the missing entries of a variable.
struct MissingNames {
  explicit MissingNames(const std::string& variable)
      : count(variable + " (missing count)"),
        slots(variable + " (missing slots)"),
        places(variable + " (missing places)") {}

  std::string count;
  // For each entry, zero or its place among the missing ones, from 1.
  std::string slots;
  // For each missing entry, its indices.
  std::string places;
};

// For the program's latest data variable, which has the given type.
void add_missing(const Builder& build, const DeclaredType& type, Program& program);

// Moves the transformed data and the checks that read missing entries into the density. Throws
// InputError if a name is no data variable, or if a size or a random number would have to move.
void defer_uses_of_missing(Program& program, const std::vector<std::string>& missing);

}  // namespace mixwell::lang
