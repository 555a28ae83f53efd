#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/lang/checker.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/type_rules.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::lang {
namespace {

struct Operator {
  std::string_view sign;
  std::size_t operands;
  std::string_view function;
};

constexpr auto kOperators = std::to_array<Operator>({
    {"+", 2, "add"},           {"-", 2, "subtract"},
    {"*", 2, "multiply"},      {"/", 2, "divide"},
    {"%/%", 2, "divide"},      {"%", 2, "modulus"},
    {"\\", 2, "mdivide_left"}, {".*", 2, "elt_multiply"},
    {"./", 2, "elt_divide"},   {"^", 2, "pow"},
    {".^", 2, "pow"},          {"==", 2, "logical_eq"},
    {"!=", 2, "logical_neq"},  {"<", 2, "logical_lt"},
    {"<=", 2, "logical_lte"},  {">", 2, "logical_gt"},
    {">=", 2, "logical_gte"},  {"-", 1, "minus"},
    {"+", 1, "plus"},          {"!", 1, "logical_negation"},
    {"'", 1, "transpose"},
});

std::string_view function_for(std::string_view sign, const std::vector<Type>& types) {
  if (sign == "/" && types[1].form == Form::Matrix && !is_scalar(types[0])) return "mdivide_right";
  return std::ranges::find_if(kOperators,
                              [&](const Operator& candidate) {
                                return candidate.sign == sign && candidate.operands == types.size();
                              })
      ->function;
}

std::string advice(std::string_view sign, const std::vector<Type>& types) {
  const Type& left = types.front();
  const Type& right = types.back();
  if (sign == "%/%" || sign == "%") return "It takes two ints.";
  if (sign == "!") return "It takes an int. For a real, write x == 0.";
  if (!is_numeric(left) || !is_numeric(right)) return "";
  if (left.array_dims > 0 || right.array_dims > 0) {
    return "Arrays have no arithmetic. Use a loop, or convert with to_vector or to_matrix.";
  }
  if (types.size() == 1) return "";
  if (sign == "*" && left == right) {
    return "Use '.*' to multiply element by element, or dot_product for the sum of that.";
  }
  if (sign == "/" && left == right) return "Use './' to divide element by element.";
  if (left.rank() == 1 && right.rank() == 1 && left.form != right.form) {
    return "One is a column and the other a row. Transpose one of them with '.";
  }
  return "";
}

bool is_ordering(const ast::Expr& source) {
  return source.kind == ast::Expr::Kind::Infix && (source.text[0] == '<' || source.text[0] == '>');
}

bool is_zero_or_one(const Expr& value) {
  if (const auto* literal = std::get_if<expr::Int>(&value.node))
    return literal->value == 0 || literal->value == 1;
  if (const auto* choice = std::get_if<expr::Conditional>(&value.node)) {
    return is_zero_or_one(*choice->if_true) && is_zero_or_one(*choice->if_false);
  }
  const Function* function = function_of(value);
  return function != nullptr && function->span.file->is_prelude &&
         function->name.starts_with("logical_");
}

}  // namespace

ExprPtr Checker::operate(std::string_view sign, Exprs operands, const Span& span) {
  const std::vector<Type> types = types_of(operands);
  const bool all_ints = std::ranges::all_of(types, is_int);
  const Visibility visibility = is_prelude() ? Visibility::Prelude : Visibility::Public;
  const std::string_view function = function_for(sign, types);
  const auto choice = functions_.choose(function, types, visibility, span);
  if (!choice || (sign == "%/%" && !all_ints)) {
    const std::string hint = advice(sign, types);
    fail(span,
         fmt::format("{0}{1}{0} cannot be applied to {2}{3}", sign == "'" ? '"' : '\'', sign,
                     to_string(types[0]), types.size() == 2 ? " and " + to_string(types[1]) : ""),
         hint.empty() ? functions_.nearest_signatures(function, types, visibility) : hint);
  }
  if (sign == "/" && all_ints) {
    warn(span, "dividing two ints drops the remainder; write '%/%' to say so, or make one real");
  }
  return at(span).call(*choice, std::move(operands));
}

ExprPtr Checker::unary(const ast::Expr& source) {
  const ExprPtr operand = value(source.operands[0]);
  if (source.text == "-") {
    if (const auto* whole = std::get_if<expr::Int>(&operand->node)) {
      return at(source.span).integer(-whole->value);
    }
    if (const auto* real = std::get_if<expr::Real>(&operand->node)) {
      return at(source.span).real(-real->value);
    }
  }
  return operate(source.text, {operand}, source.span);
}

ExprPtr Checker::infix(const ast::Expr& source) {
  if (source.text == "&&" || source.text == "||") return logical(source);
  const ast::Expr& left = source.operands[0];
  const bool is_bare = left.span.line == source.span.line && left.span.column == source.span.column;
  if (is_ordering(source) && is_ordering(left) && is_bare) {
    warn(source.span, "this compares the 0 or 1 of the first comparison; join the two with '&&'");
  }
  return operate(source.text, {value(source.operands[0]), value(source.operands[1])}, source.span);
}

ExprPtr Checker::logical(const ast::Expr& source) {
  const Builder make = at(source.span);
  const ExprPtr left = condition(source.operands[0]);
  ExprPtr right = condition(source.operands[1]);
  if (!is_zero_or_one(*right)) right = make.call("logical_neq", {right, make.integer(0)});
  return source.text == "&&" ? make.conditional(left, right, make.integer(0))
                             : make.conditional(left, make.integer(1), right);
}

}  // namespace mixwell::lang
