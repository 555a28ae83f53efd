#include <fmt/core.h>

#include <algorithm>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/parser.hpp"

namespace mixwell::lang {
namespace {

using ExprKind = ast::Expr::Kind;

constexpr int kAdditive = 5;

// Zero for anything but an operator that groups to the left.
int precedence(const Token& token) {
  if (token.kind != Token::Kind::Symbol) return 0;
  const std::string_view sign = token.text;
  if (sign == "||") return 1;
  if (sign == "&&") return 2;
  if (sign == "==" || sign == "!=") return 3;
  if (sign == "<" || sign == "<=" || sign == ">" || sign == ">=") return 4;
  if (sign == "+" || sign == "-") return kAdditive;
  if (sign == "*" || sign == "/" || sign == "%" || sign == ".*" || sign == "./") return 6;
  if (sign == "\\" || sign == "%/%") return 7;
  return 0;
}

// The `.1` of `x.1` reads as a number.
bool is_member(const Token& token) {
  return token.kind == Token::Kind::Real && token.text.starts_with('.') &&
         token.text.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

}  // namespace

ast::Expr Parser::node(ExprKind kind, const Span& start, std::string_view text,
                       std::vector<ast::Expr> operands) const {
  int below = 0;
  for (const ast::Expr& operand : operands) below = std::max(below, operand.height);
  if (below >= kMaxNesting) too_deep(previous().span);
  return {kind, since(start), text, std::move(operands), below + 1};
}

void Parser::expressions(std::vector<ast::Expr>& list, std::string_view closer) {
  do {
    list.push_back(expression());
  } while (accept(","));
  expect(closer, "or ','");
}

ast::Expr Parser::expression_unless(bool is_omitted) {
  return is_omitted ? ast::Expr{ExprKind::Omitted, peek().span} : expression();
}

ast::Expr Parser::expression() {
  const Nested nested(*this);
  const Span start = peek().span;
  ast::Expr condition = infix(1);
  if (!accept("?")) return condition;
  ast::Expr if_true = expression();
  expect(":", "between the two values of '?'");
  ast::Expr if_false = expression();
  return node(ExprKind::Conditional, start, "",
              list_of(std::move(condition), std::move(if_true), std::move(if_false)));
}

ast::Expr Parser::whole_expression() {
  ast::Expr whole = expression();
  if (peek().kind != Token::Kind::End) expected("an operator");
  return whole;
}

// Stops before a comparison, since '>' ends the constraint.
ast::Expr Parser::bound() { return infix(kAdditive); }

ast::Expr Parser::infix(int least_precedence) {
  const Span start = peek().span;
  ast::Expr left = prefix();
  while (precedence(peek()) >= least_precedence) {
    const Token& sign = advance();
    ast::Expr right = infix(precedence(sign) + 1);
    left = node(ExprKind::Infix, start, sign.text, list_of(std::move(left), std::move(right)));
  }
  return left;
}

// A power binds more tightly than the sign before it, and groups to the right.
ast::Expr Parser::prefix() {
  const Token& first = peek();
  if (accept("-") || accept("+") || accept("!")) {
    const Nested nested(*this);
    return node(ExprKind::Prefix, first.span, first.text, list_of(prefix()));
  }
  ast::Expr base = postfix();
  if (!at("^") && !at(".^")) return base;
  const Nested nested(*this);
  const std::string_view sign = advance().text;
  return node(ExprKind::Infix, first.span, sign, list_of(std::move(base), prefix()));
}

ast::Expr Parser::postfix() {
  const Span start = peek().span;
  ast::Expr value = primary();
  for (;;) {
    if (accept("'")) {
      value = node(ExprKind::Transpose, start, "'", list_of(std::move(value)));
    } else if (is_member(peek())) {
      const std::string_view position = advance().text.substr(1);
      value = node(ExprKind::Member, start, position, list_of(std::move(value)));
    } else if (accept("[")) {
      std::vector<ast::Expr> operands = list_of(std::move(value));
      do {
        operands.push_back(index());
      } while (accept(","));
      expect("]", "after the indices");
      value = node(ExprKind::Indexed, start, "", std::move(operands));
    } else {
      return value;
    }
  }
}

ast::Expr Parser::index() {
  const Span start = peek().span;
  ast::Expr first = expression_unless(at(":") || at(",") || at("]"));
  if (!accept(":") && first.kind != ExprKind::Omitted) return first;
  ast::Expr last = expression_unless(at(",") || at("]"));
  return node(ExprKind::Range, start, "", list_of(std::move(first), std::move(last)));
}

ast::Expr Parser::primary() {
  const Token& token = peek();
  const auto leaf = [&](ExprKind kind) { return ast::Expr{kind, token.span, advance().text}; };
  if (token.kind == Token::Kind::Word) return word();
  if (token.kind == Token::Kind::Int) return leaf(ExprKind::Int);
  if (token.kind == Token::Kind::Real) return leaf(ExprKind::Real);
  if (token.kind == Token::Kind::Imaginary) return leaf(ExprKind::Imaginary);
  if (token.kind == Token::Kind::String) {
    if (is_prelude_) return leaf(ExprKind::String);
    fail(token.span, "a string can only be given to print, reject or fatal_error");
  }
  if (at("(")) return parenthesised();
  if (is_prelude_ && accept("...")) return node(ExprKind::Spread, token.span, advance().text, {});
  std::vector<ast::Expr> elements;
  if (accept("{")) {
    if (at("}")) expected("an element", "For an empty array, write rep_array(0, 0).");
    expressions(elements, "}");
    return node(ExprKind::Array, token.span, "", std::move(elements));
  }
  if (!accept("[")) expected("an expression");
  if (!accept("]")) expressions(elements, "]");
  return node(ExprKind::RowVector, token.span, "", std::move(elements));
}

ast::Expr Parser::word() {
  const Token& token = peek();
  if (accept("target")) {
    expect("(", "after 'target', whose value is read as target()");
    expect(")", "after 'target('");
    return node(ExprKind::Target, token.span, "", {});
  }
  if (is_prelude_ && at("build") && peek(1).kind == Token::Kind::Word) return build();
  if (is_reserved(token.text)) {
    const bool is_truth = at("true") || at("false");
    expected("an expression", is_truth ? rewritten(token.span, at("true") ? "1" : "0")
                                       : fmt::format("'{}' is a reserved word.", token.text));
  }
  if (at("(", 1)) return call();
  return {ExprKind::Name, token.span, advance().text};
}

ast::Expr Parser::call() {
  const Token& name = advance();
  advance();
  ExprKind kind = ExprKind::Call;
  std::vector<ast::Expr> arguments;
  if (!accept(")")) {
    arguments.push_back(expression());
    if (accept("|")) kind = ExprKind::BarCall;
    if (kind == ExprKind::BarCall ? !at(")") : accept(",")) {
      expressions(arguments, ")");
    } else {
      expect(")", "or ','");
    }
  }
  return node(kind, name.span, name.text, std::move(arguments));
}

ast::Expr Parser::parenthesised() {
  const Span start = advance().span;
  ast::Expr first = expression();
  if (!accept(",")) {
    expect(")", "to match '('");
    return first;
  }
  std::vector<ast::Expr> elements = list_of(std::move(first));
  if (!accept(")")) expressions(elements, ")");
  return node(ExprKind::Tuple, start, "", std::move(elements));
}

ast::Expr Parser::build() {
  const Span start = advance().span;
  const std::string_view container = advance().text;
  std::vector<ast::Expr> operands = sizes();
  const std::size_t rank = operands.size();
  expect("(", "after the sizes");
  for (std::size_t i = 0; i < rank; ++i) {
    const ast::Name name = new_name("the name of an index");
    operands.push_back({ExprKind::Name, name.span, name.text});
    expect(i + 1 < rank ? "," : ":", "after the index");
  }
  operands.push_back(expression());
  expect(")", "after the element");
  return node(ExprKind::Build, start, container, std::move(operands));
}

}  // namespace mixwell::lang
