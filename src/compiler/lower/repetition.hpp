#pragma once

// A generated program often writes a loop out: the same statements many times, with other numbers.
// Lowered as that loop, they cost one compilation, and can run in lanes.

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "compiler/lang/program.hpp"

namespace mixwell::lower {

// `count` copies of `period` statements, which all run where the first stands. In the place of each
// later copy stands a repetition with a count of zero.
struct Repetition {
  std::size_t period = 0;
  std::size_t count = 0;
  // For each number in the first copy: that expression, and then its like in each later copy.
  std::vector<std::vector<const lang::Expr*>> numbers{};
};

// By their first statements.
using Repetitions = std::unordered_map<const lang::Stmt*, Repetition>;

// Those among the block's own statements that are longer than anyone writes by hand.
Repetitions find_repetitions(const lang::Block& block);

}  // namespace mixwell::lower
