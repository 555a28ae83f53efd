#pragma once

#include <functional>

#include "compiler/lang/builder.hpp"

namespace mixwell::lang {

// What stands for an expression. `copy` is the original with its operands already replaced.
using ExprEdit = std::function<ExprPtr(const Builder& make, const Expr& original, ExprPtr copy)>;

// A copy of a program, with every expression edited in its blocks of statements and in the user's
// functions that they call, directly or through `reduce_sum` and the like.
Program map_program(const Program& program, const ExprEdit& edit);

}  // namespace mixwell::lang
