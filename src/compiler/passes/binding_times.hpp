#pragma once

#include <vector>

#include "compiler/ir/usage.hpp"

namespace mixwell::passes {

// Which nodes must wait for the function's arguments. The others are static: they depend on data
// alone and can run at load, speculatively if they stand under a dynamic branch or loop.
std::vector<bool> find_dynamic(const ir::Function& function, const ir::Usage& usage);

}  // namespace mixwell::passes
