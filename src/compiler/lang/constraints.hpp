#pragma once

#include <string_view>
#include <vector>

#include "compiler/lang/builder.hpp"

namespace mixwell::lang {

// The checked type of a declaration.
struct DeclaredType {
  Type type;
  std::vector<ExprPtr> dims;
  std::string_view constraint;  // the stem of its functions; empty if there is none
  ExprPtr lower, upper, offset, multiplier;
  std::vector<DeclaredType> elements;

  [[nodiscard]] Sizes sizes() const;
};

// Statements that reject a value outside the constraint.
Block validation(const Builder& build, const Variable& variable, const DeclaredType& type);

Parameter make_parameter(const Builder& build, Variable& variable, const DeclaredType& type);

}  // namespace mixwell::lang
