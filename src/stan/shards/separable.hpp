#pragma once

#include "compiler/lang/program.hpp"
#include "mixwell/data.hpp"

namespace mixwell::shards {

// The data variables that count the rows of those named. Throws InputError if one has none.
NameSet row_counts(const lang::Program& program, const NameSet& cut);

// Proves that, with those variables cut along their first index, the log density is a sum over the
// rows plus terms that need none, and that no output needs any, but for those that may be omitted.
// Otherwise throws InputError, with the place that stands in the way.
// It also has each `reduce_sum` over rows call its function even when there are none.
void make_separable(lang::Program& program, const NameSet& cut, bool omits_row_outputs);

}  // namespace mixwell::shards
