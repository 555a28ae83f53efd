#pragma once

#include <vector>

#include "compiler/ir/usage.hpp"

namespace mixwell::autodiff {

// Which values and buffers need an adjoint: those that both vary with the point and move the
// result.
std::vector<bool> find_active(const ir::Function& function, const ir::Usage& usage);

}  // namespace mixwell::autodiff
