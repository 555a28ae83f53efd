#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/lang/function_table.hpp"
#include "compiler/lang/program.hpp"

namespace mixwell::lang {

std::vector<Type> types_of(const std::vector<ExprPtr>& values);

// Converts a value to a type that it is known to promote to.
ExprPtr promote(ExprPtr value, const Type& type);

// The type that is left after indexing, for no more indices than the type takes.
Type indexed_type(const Type& type, const std::vector<Index>& indices);

// Makes checked nodes, all at one place in the source.
class Builder {
 public:
  Builder(FunctionTable& functions, const Span& span) : functions_(functions), span_(span) {}

  [[nodiscard]] ExprPtr expr(Type type, decltype(Expr::node) node) const;
  [[nodiscard]] ExprPtr integer(std::int64_t value) const;
  [[nodiscard]] ExprPtr real(double value) const;
  [[nodiscard]] ExprPtr text(std::string value) const;
  [[nodiscard]] ExprPtr name(const Variable* variable) const;
  [[nodiscard]] ExprPtr member(ExprPtr tuple, int position) const;
  [[nodiscard]] std::vector<ExprPtr> members(const ExprPtr& tuple) const;
  // With no positions, the container itself.
  [[nodiscard]] ExprPtr element(ExprPtr container, const std::vector<ExprPtr>& positions) const;
  [[nodiscard]] ExprPtr conditional(ExprPtr condition, ExprPtr if_true, ExprPtr if_false) const;
  // The size along one index, counted from 1.
  [[nodiscard]] ExprPtr extent(ExprPtr container, int index) const;

  [[nodiscard]] ExprPtr call(const Choice& choice, std::vector<ExprPtr> arguments) const;
  // Of a prelude function, whatever the user has defined.
  [[nodiscard]] ExprPtr call(std::string_view name, std::vector<ExprPtr> arguments) const;

  void add(Block& block, decltype(Stmt::node) node) const;
  // Declares a variable in `block`, and gives its name.
  ExprPtr copy(Block& block, ExprPtr value) const;
  // An expression that can be used many times at no cost: `value` itself if it is such, or a copy.
  ExprPtr once(Block& block, ExprPtr value) const;

  // Nests a loop for each size, the first outermost, around the statements that `fill` adds.
  using LoopBody = std::function<void(Block& body, const std::vector<ExprPtr>& indices)>;
  void loops(Block& block, const std::vector<ExprPtr>& sizes, const LoopBody& fill) const;

  [[nodiscard]] Variable* variable(std::string_view name, const Type& type) const;
  [[nodiscard]] FunctionTable& functions() const { return functions_; }
  [[nodiscard]] const Span& span() const { return span_; }

 private:
  FunctionTable& functions_;
  Span span_;
};

}  // namespace mixwell::lang
