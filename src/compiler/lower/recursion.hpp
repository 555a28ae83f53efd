#pragma once

#include "compiler/lower/lowering.hpp"

namespace mixwell::lower {

// Calls a function that cannot be inlined, because it is already being.
Value call_recursively(Lowering& caller, const lang::Function& function,
                       std::vector<Value> arguments);

}  // namespace mixwell::lower
