#pragma once

#include <functional>
#include <set>

#include "compiler/ir/usage.hpp"

namespace mixwell::passes {

// The nodes inside a control node that some of its nodes need: their operands, the control around
// them, and all writes to the buffers allocated there that they use. It stops at each node for
// which `is_given` holds.
std::set<ir::Id> slice_of(const ir::Function& function, const ir::Usage& usage, ir::Id control,
                          const ir::Ids& wanted, const std::function<bool(ir::Id)>& is_given = {});

}  // namespace mixwell::passes
