#pragma once

#include <span>

#include "compiler/discrete/bins.hpp"
#include "compiler/discrete/isolate.hpp"

namespace mixwell::discrete {

// The density with an integer parameter summed over `values`. Requires that no bin is shared.
ir::Function sum_out(const Isolated& parts, const Bins& bins, int argument, ir::Range values);

// A density of one point, in which the parameter of each argument starts at offsets[argument].
ir::Function join_arguments(const ir::Function& density, std::span<const std::size_t> offsets,
                            std::size_t dimension);

}  // namespace mixwell::discrete
