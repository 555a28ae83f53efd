#pragma once

#include "compiler/ir/function.hpp"

namespace mixwell::autodiff {

// The positions of the arguments that differentiation knows. Any others are constants to it.
constexpr int point_argument = 0;
constexpr int result_argument = 1;
constexpr int gradient_argument = 2;

// From a function that adds a scalar to its result, one that also overwrites its gradient argument
// with that scalar's gradient at the point.
ir::Function differentiate(const ir::Function& function);

}  // namespace mixwell::autodiff
