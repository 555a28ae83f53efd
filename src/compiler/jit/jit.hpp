#pragma once

#include <memory>

#include "compiler/ir/executable.hpp"

namespace mixwell::jit {

// Machine code for the host. Safe to call from several threads.
std::unique_ptr<ir::Executable> compile(const ir::Function& function);

// Slower code, which rounds every operation as the interpreter does.
std::unique_ptr<ir::Executable> compile_as_interpreted(ir::Function function);

}  // namespace mixwell::jit
