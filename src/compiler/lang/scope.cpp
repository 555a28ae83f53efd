#include "compiler/lang/scope.hpp"

#include <fmt/core.h>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/type_rules.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::lang {

Scope::Level::~Level() {
  for (; scope_.names_.size() > size_; scope_.names_.pop_back()) {
    scope_.bindings_.erase(scope_.names_.back());
  }
}

Binding& Scope::add(const ast::Name& name, Binding binding) {
  if (is_unnormalised(name.text))
    fail(name.span, "only a function's name can end in _lupdf or _lupmf");
  const auto [found, is_new] = bindings_.try_emplace(name.text, std::move(binding));
  if (!is_new) {
    const Variable* earlier = found->second.variable;
    fail(name.span, fmt::format("'{}' is already declared", name.text),
         earlier == nullptr ? "" : located(earlier->span, "the earlier one is here"));
  }
  names_.push_back(name.text);
  return found->second;
}

Binding* Scope::find(std::string_view name) {
  const auto found = bindings_.find(name);
  return found == bindings_.end() ? nullptr : &found->second;
}

const Expr* Scope::varying_part(const Expr& value) const {
  if (!contains(value.type, Scalar::Real) && !contains(value.type, Scalar::Complex)) return nullptr;
  const auto* name = std::get_if<expr::Name>(&value.node);
  if (name != nullptr && varying_.contains(name->variable)) return &value;
  if (std::holds_alternative<expr::Target>(value.node)) return &value;
  const Expr* found = nullptr;
  for_each_operand(value, [&](const Expr& operand) {
    if (found == nullptr) found = varying_part(operand);
  });
  return found;
}

}  // namespace mixwell::lang
