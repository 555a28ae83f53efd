#pragma once

#include "compiler/ir/function.hpp"

namespace mixwell::passes {

// Gives each large loop a Partition, which follows from the program and the data alone. It must
// come after every other pass, since a partition names nodes. Splitting small loops too is for
// tests.
void split_loops(ir::Function& function, int lanes, bool keeps_small_loops);

}  // namespace mixwell::passes
