#pragma once

// Passes that let more of a gradient go to a device. Both come after differentiation.

#include "compiler/ir/function.hpp"

namespace mixwell::device {

// A tape makes a loop's rows run in order. This keeps each taped value in a buffer, at the indices
// of the loops around it, wherever their lengths are bounded.
ir::Function untape(const ir::Function& function);

// Writes large dense products, and their derivatives, as loops with many short rows.
ir::Function expand_products(const ir::Function& function, bool is_forced);

}  // namespace mixwell::device
