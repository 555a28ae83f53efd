#pragma once

#include <set>
#include <string>

#include "compiler/lang/program.hpp"
#include "mixwell/data.hpp"

namespace mixwell::shards {

using Calls = std::set<const lang::Expr*>;

// Proves that, with the variables in `cut` cut along their first index, which those in `counts`
// count, the log density is a sum over the rows plus terms that need none, and that no output needs
// any, but for those that may be omitted. Returns each `reduce_sum` that is over the rows.
Calls prove_separable(const lang::Program& program, const NameSet& cut, const NameSet& counts,
                      bool omits_row_outputs);

[[noreturn]] void refuse(const lang::Span& span, const std::string& reason,
                         const std::string& hint = "");
constexpr const char* only_rows =
    "A shard holds only rows. Give whatever all shards share in another file.";

}  // namespace mixwell::shards
