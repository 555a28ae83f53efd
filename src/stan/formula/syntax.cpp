#include "stan/formula/syntax.hpp"

#include <algorithm>
#include <array>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/parser.hpp"

namespace mixwell::formula {
namespace {

using Kind = Expr::Kind;
using lang::Token;

// Habits from paper and from other languages, which the parser would only call unexpected.
void refuse_habits(std::span<const Token> tokens) {
  const auto is_number = [](const Token& token) {
    return token.kind == Token::Kind::Int || token.kind == Token::Kind::Real;
  };
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const Token& left = tokens[i];
    const Token& right = tokens[i + 1];
    if (left.text == "*" && right.text == "*") {
      const lang::Span span = lang::join(left.span, right.span);
      lang::fail(span, "a power is written with '^'", lang::rewritten(span, "^"));
    }
    const bool ends_value = is_number(left) || left.text == ")";
    const bool is_name = right.kind == Token::Kind::Word;
    if ((ends_value && (is_name || right.text == "(")) || (left.kind == right.kind && is_name)) {
      lang::fail(right.span, "an operator is missing here",
                 lang::rewritten(right.span, "*" + std::string(right.text)));
    }
  }
}

void collect_names(const Expr& expr, std::vector<const Expr*>& names) {
  if (expr.kind == Kind::Name && std::ranges::count(names, expr.text, &Expr::text) == 0) {
    names.push_back(&expr);
  }
  for (const Expr& operand : expr.operands) collect_names(operand, names);
}

}  // namespace

Text::Text(std::string label, std::string_view text)
    : file_{std::move(label), std::string(text)}, tokens_(lang::tokenise({&file_, file_.text})) {}

std::span<const Token> Text::tokens() const { return {tokens_.data(), tokens_.size() - 1}; }

Expr Text::parse(std::span<const Token> part) {
  refuse_habits(part);
  std::vector<Token> tokens(part.begin(), part.end());
  // Some token always follows, if only the End.
  tokens.push_back({Token::Kind::End, "", (part.data() + part.size())->span});
  return lang::Parser(std::move(tokens)).whole_expression();
}

std::vector<const Expr*> names_in(const Expr& expr) {
  std::vector<const Expr*> names;
  collect_names(expr, names);
  return names;
}

bool is_comparison(const Expr& expr) {
  return expr.kind == Kind::Infix && (expr.text.front() == '<' || expr.text.front() == '>');
}

bool is_condition(const Expr& expr) {
  const std::string_view sign = expr.text;
  if (expr.kind == Kind::Prefix) return sign == "!";
  return is_comparison(expr) || (expr.kind == Kind::Infix &&
                                 (sign == "==" || sign == "!=" || sign == "&&" || sign == "||"));
}

bool is_piecewise(const Expr& expr) {
  constexpr auto functions =
      std::to_array<std::string_view>({"abs", "min", "max", "fmin", "fmax", "fdim", "fmod", "step",
                                       "int_step", "floor", "ceil", "round", "trunc"});
  return is_condition(expr) || expr.kind == Kind::Conditional || expr.text == "%" ||
         (expr.kind == Kind::Call && std::ranges::count(functions, expr.text) > 0) ||
         std::ranges::any_of(expr.operands, is_piecewise);
}

}  // namespace mixwell::formula
