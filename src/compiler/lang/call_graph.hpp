#pragma once

#include <deque>
#include <vector>

#include "compiler/lang/program.hpp"

namespace mixwell::lang {

// Sets `has_effects` and `is_recursive`, once every body has been checked.
void mark_effects_and_recursion(std::deque<Function>& functions);

// Everything that a function may call, directly or not.
std::vector<const Function*> reachable_from(const Function& function);

}  // namespace mixwell::lang
