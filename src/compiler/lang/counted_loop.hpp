#pragma once

#include "compiler/lang/builder.hpp"

namespace mixwell::lang {

// Adds a user's `for` loop. CmdStan reads the end of the range before every pass, so a loop whose
// body may change that becomes a `while`.
void add_counted_loop(const Builder& build, stmt::For loop, Block& block);

}  // namespace mixwell::lang
