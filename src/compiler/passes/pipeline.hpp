#pragma once

#include <span>
#include <string_view>

#include "compiler/passes/passes.hpp"

namespace mixwell::passes {

struct Pass {
  std::string_view name;
  ir::Function (*run)(const ir::Function&, const Context&);
};

// In order.
std::span<const Pass> before_differentiation();
std::span<const Pass> after_differentiation();

}  // namespace mixwell::passes
