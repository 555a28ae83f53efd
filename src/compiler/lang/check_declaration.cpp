#include <fmt/core.h>

#include "compiler/lang/checker.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::lang {
namespace {

std::string_view scalar_constraint(const ast::SizedType& type) {
  if (type.lower) return type.upper ? "lower_upper_bound" : "lower_bound";
  if (type.upper) return "upper_bound";
  return type.offset || type.multiplier ? "offset_multiplier" : "";
}

}  // namespace

DeclaredType Checker::declared_type(const ast::SizedType& source, bool is_top_level) {
  DeclaredType result;
  for (const ast::Expr& dim : source.array_sizes) result.dims.push_back(size(dim, is_top_level));
  for (const ast::Expr& dim : source.sizes) result.dims.push_back(size(dim, is_top_level));
  if (source.elements.empty()) {
    element_type(source, result);
  } else {
    result.type.form = Form::Tuple;
  }
  for (const ast::SizedType& element : source.elements) {
    result.elements.push_back(declared_type(element, is_top_level));
    result.type.elements.push_back(result.elements.back().type);
  }
  result.type.array_dims += static_cast<int>(source.array_sizes.size());
  if (!is_top_level && !(result.constraint.empty() && scalar_constraint(source).empty())) {
    fail(source.name.span, "a local variable cannot have a constraint",
         "Only the top-level variables of a block other than the model can have one.");
  }
  constraint(source, result);
  return result;
}

void Checker::element_type(const ast::SizedType& source, DeclaredType& result) {
  const auto& [name, span] = source.name;
  if (const TypeKeyword* keyword = find_type_keyword(name)) {
    result.type = {keyword->form, keyword->scalar};
    result.constraint = keyword->constraint;
    if (keyword->form == Form::Matrix && source.sizes.size() == 1) {
      result.dims.push_back(result.dims.back());
    }
    return;
  }
  const Type* bound = find_binding(types_, name);
  if (bound == nullptr || bound->rank() != std::ssize(source.sizes) || !is_numeric(*bound)) {
    fail(span, fmt::format("these sizes do not declare a {}",
                           bound == nullptr ? std::string(name) : to_string(*bound)));
  }
  result.type = *bound;
}

void Checker::constraint(const ast::SizedType& source, DeclaredType& result) {
  if (scalar_constraint(source).empty()) return;
  if (result.type.scalar == Scalar::Complex) {
    fail(source.name.span, "a complex variable cannot have a constraint");
  }
  result.constraint = scalar_constraint(source);
  result.lower = limit(source.lower, result.type, "lower bound");
  result.upper = limit(source.upper, result.type, "upper bound");
  if (!source.offset && !source.multiplier) return;
  if (result.type.scalar == Scalar::Int) {
    fail(source.name.span, "an int cannot have an offset or a multiplier");
  }
  const Builder make = at(source.name.span);
  result.offset = source.offset ? limit(source.offset, result.type, "offset") : make.real(0);
  result.multiplier =
      source.multiplier ? limit(source.multiplier, result.type, "multiplier") : make.real(1);
}

ExprPtr Checker::limit(const std::optional<ast::Expr>& source, const Type& type,
                       std::string_view what) {
  if (!source) return nullptr;
  const ExprPtr result = value(*source);
  const Type scalar = scalar_type(type.scalar);
  const Type& wanted = is_scalar(result->type) ? scalar : type;
  if (!promotion_cost(result->type, wanted)) {
    fail(source->span,
         fmt::format("the {} must be {}{}, but is {}", what, to_string(scalar),
                     type == scalar ? "" : " or " + to_string(type), to_string(result->type)));
  }
  return promote(result, wanted);
}

ExprPtr Checker::size(const ast::Expr& source, bool is_top_level) {
  in_top_level_size_ = is_top_level;
  ExprPtr result = integer(source, "a size");
  in_top_level_size_ = false;
  return result;
}

Variable* Checker::add_variable(const ast::Name& name, const Type& type, Binding::Role role) {
  Variable* variable = at(name.span).variable(name.text, type);
  scope_.add(name, {role, section_, variable});
  const bool is_data = section_ == ast::Section::Data || section_ == ast::Section::TransformedData;
  if (role == Binding::Role::Variable && !is_data) scope_.add_varying(variable);
  return variable;
}

Variable* Checker::declare(const ast::Stmt& source, const DeclaredType& type, Block& block) {
  const Builder make = at(source.span);
  Variable* variable = add_variable(source.name, type.type, Binding::Role::Variable);
  ExprPtr initial;
  if (!source.operands.empty()) {
    initial = converted(value(source.operands[0]), type.type, source.name.span);
  }
  if (!scope_.find(source.name.text)->is_read) {
    make.add(block, stmt::Declare{variable, type.sizes(), initial});
    return variable;
  }
  // Stan lets an initialiser read its own variable, as in `vector[3] x = rep_vector(0, rows(x))`.
  variable->is_assigned = true;
  make.add(block, stmt::Declare{variable, type.sizes(), nullptr});
  make.add(block, stmt::Assign{make.name(variable), initial});
  return variable;
}

void Checker::local(const ast::Stmt& source, Block& block) {
  if (source.type->name.text != "auto") {
    declare(source, declared_type(*source.type, false), block);
    return;
  }
  if (source.operands.empty()) fail(source.span, "an auto variable needs an initialiser");
  const ExprPtr initial = value(source.operands[0]);
  const Variable* variable = add_variable(source.name, initial->type, Binding::Role::Variable);
  at(source.span).add(block, stmt::Declare{variable, std::nullopt, initial});
}

}  // namespace mixwell::lang
