#pragma once

// Inline code for the elementary functions, on vectors of any width. Each treats special values as
// the C library does. docs/architecture.md gives their accuracy.

#include <optional>

#include "compiler/ir/op.hpp"
#include "compiler/jit/lanewise.hpp"

namespace mixwell::jit {

struct VectorResult {
  Reals value;
  // The rare lanes that are left to the C library, if there can be any.
  Truths is_left{};
};

// Nothing if the function has no such code on this processor. A function of one real ignores `b`.
std::optional<VectorResult> vector_function(ir::Op op, Reals a, Reals b);

}  // namespace mixwell::jit
