#pragma once

// Warnings about programs that are valid, but unlikely to mean what their author did.

#include <string>
#include <vector>

#include "compiler/lang/program.hpp"

namespace mixwell::lang {

using Warnings = std::vector<std::string>;

// A whole container that gets its distribution once for each of its own elements.
Warnings find_repeated_variates(const Program& program);

// A missing Jacobian, a scale that may be negative, or a prior narrower than the declaration.
Warnings find_misfit_densities(const Program& program);

// Where the constants that CmdStan drops depend on parameters, so that its posterior is another.
Warnings find_dropped_constants(const Program& program);

// The checker's warnings, and then all of these.
Warnings lint(const Program& program);

// Collects warnings, one for each place, and only the first few: a generated program may make one
// mistake thousands of times.
class Findings {
 public:
  void add(const Span& span, const std::string& message, const std::string& hint);

  Warnings warnings;

 private:
  std::vector<Span> places_;
};

}  // namespace mixwell::lang
