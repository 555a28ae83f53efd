#pragma once

// How a function reads its data, where those are too large for the cache.

#include <vector>

#include "compiler/ir/partition.hpp"
#include "compiler/ir/usage.hpp"

namespace mixwell::passes {

// The products of a data matrix of at least `least_size` elements and a vector that can wait for a
// loop: it is the first to read the result and the last to write its adjoint, a row an iteration.
std::vector<ir::Partition::Product> products_to_join(const ir::Function& function,
                                                     const ir::Usage& usage, ir::Id loop,
                                                     std::int64_t least_size);

// Roughly how many words of data one run of the loop reads.
double words_of_data(const ir::Function& function, ir::Id loop);

// Whether chains that evaluate the function in step would save much of their time.
bool is_worth_sharing(const ir::Function& function);

}  // namespace mixwell::passes
