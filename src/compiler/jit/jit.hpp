#pragma once

#include <memory>

#include "compiler/ir/executable.hpp"

namespace mixwell::jit {

// Machine code for the host. Safe to call from several threads.
std::unique_ptr<ir::Executable> compile(const ir::Function& function);

}  // namespace mixwell::jit
