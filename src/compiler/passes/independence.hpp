#pragma once

#include "compiler/ir/usage.hpp"

namespace mixwell::passes {

// Whether the iterations of a loop could run in any order: none touches an element that another
// writes, unless all only accumulate there.
bool has_independent_iterations(const ir::Function& function, const ir::Usage& usage, ir::Id loop);

// Whether these nodes of a loop are plain accesses, by which no iteration reaches an element that
// another writes.
bool are_independent(const ir::Function& function, const ir::Usage& usage, ir::Id loop,
                     const ir::Ids& accesses);

}  // namespace mixwell::passes
