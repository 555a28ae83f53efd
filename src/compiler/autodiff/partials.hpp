#pragma once

#include <functional>

#include "compiler/ir/builder.hpp"

namespace mixwell::autodiff {

// The derivative of a smooth operation with respect to one operand. `primal` gives the value, in
// `out`, of a node of `function`.
ir::Id partial(ir::Builder& out, const ir::Function& function, ir::Id id, std::size_t operand,
               const std::function<ir::Id(ir::Id)>& primal);

}  // namespace mixwell::autodiff
