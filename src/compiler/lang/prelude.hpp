#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "compiler/lang/ast.hpp"

namespace mixwell::lang {

// The prelude's declarations, each parsed when its name is first asked for.
class Prelude {
 public:
  // In the order of declaration; empty for an unknown name.
  const std::vector<ast::Function>& functions(std::string_view name);
  const std::vector<ast::Pattern>& members(std::string_view set);

  // Of every function, private ones included, in alphabetical order.
  static std::vector<std::string_view> names();

 private:
  std::unordered_map<std::string_view, std::vector<ast::Function>> functions_;
  std::unordered_map<std::string_view, std::vector<ast::Pattern>> sets_;
};

}  // namespace mixwell::lang
