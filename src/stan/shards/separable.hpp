#pragma once

#include "compiler/lang/program.hpp"
#include "mixwell/data.hpp"

namespace mixwell::shards {

// The data variables that count the rows of those named. Throws InputError if one has none.
NameSet row_counts(const lang::Program& program, const NameSet& cut);

// The program for each shard and for no rows, once it is proved to be a sum over them. Otherwise
// throws InputError, with the place that stands in the way.
lang::Program for_shards(lang::Program program, const NameSet& cut, bool omits_row_outputs);

}  // namespace mixwell::shards
