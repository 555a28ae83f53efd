#pragma once

// Finds the switches in a function that is handed to a solver.

#include "compiler/ir/function.hpp"
#include "compiler/runtime/solvers.hpp"

namespace mixwell::lower {

struct Inspector {
  runtime::Traits traits;
  // If it has switches, these serve a runtime::Inspection. The first adds their number to its sum,
  // and the second the quantity of one of them, to be differentiated.
  ir::Function report{}, quantity{};
};

// `function` stores its outputs, and takes the arguments of callback_arguments.hpp.
Inspector find_switches(const ir::Function& function);

}  // namespace mixwell::lower
