#pragma once

// The first step towards a parameter's conditionals: the part of a density that depends on it.
// A density here adds to `result_argument`, and has each parameter in an argument of its own.

#include <optional>

#include "compiler/autodiff/reverse.hpp"

namespace mixwell::discrete {

using autodiff::result_argument;

// Whether a node adds to the result.
bool is_term(const ir::Function& function, ir::Id id);

// Whether a node reads an element of an argument as an integer.
bool is_integer_from(const ir::Function& function, ir::Id id, int position);

// By node: whether it may depend on an argument, through values, buffers or control.
std::vector<bool> find_dependent(const ir::Function& function, int argument);

// The same density with its sums taken apart into as many terms as can be. Empty if it reads its
// own total or prints, so that no term can be left out.
std::optional<ir::Function> separate_terms(ir::Function density);

struct Isolated {
  // A check that depends on the parameter has become a term, of minus infinity for a rejection
  // and plus infinity for a fault, so one bad value spoils no other. It is safe at any point.
  ir::Function dependent;
  // Safe only where some value of the parameter passes those checks.
  ir::Function rest;
};

// For an integer parameter, `values` is a range that it will never leave.
Isolated isolate(const ir::Function& density, int argument, std::optional<ir::Range> values);

}  // namespace mixwell::discrete
