#pragma once

#include "compiler/ir/function.hpp"

namespace mixwell::passes {

// The first half of split_sums: it adds inner sums to the outer, and leaves each term in its loop.
ir::Function flatten_sums(const ir::Function& function);

}  // namespace mixwell::passes
