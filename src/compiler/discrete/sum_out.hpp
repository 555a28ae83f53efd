#pragma once

#include <optional>
#include <vector>

#include "compiler/discrete/bins.hpp"
#include "compiler/discrete/isolate.hpp"

namespace mixwell::discrete {

// The density with an integer parameter summed over `values`. Requires that no bin is shared.
ir::Function sum_out(const Isolated& parts, const Bins& bins, int argument, ir::Range values);

// A density of one point, in which the parameter of each argument starts at offsets[argument].
// An argument that has no offset stays apart.
using Offsets = std::vector<std::optional<std::size_t>>;
ir::Function join_arguments(const ir::Function& density, const Offsets& offsets,
                            std::size_t dimension);

}  // namespace mixwell::discrete
