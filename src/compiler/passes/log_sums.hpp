#pragma once

#include "compiler/ir/builder.hpp"
#include "compiler/ir/usage.hpp"

namespace mixwell::passes {

// The operands of a tree of LogAddExp nodes, which is one log of a sum of exponentials.
ir::Ids exponents_of(const ir::Function& function, const ir::Usage& usage, ir::Id id);

// The largest of some values, held finite so that infinite ones keep their meaning when it is
// taken from them. It has no derivative.
ir::Id emit_shift(ir::Builder& out, const ir::Ids& values);

}  // namespace mixwell::passes
