#include <fmt/core.h>

#include <algorithm>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/parser.hpp"

namespace mixwell::lang {
namespace {

using ast::Expr;
using Kind = Expr::Kind;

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

Expr Parser::node(Kind kind, const Span& start, std::string_view text,
                  std::vector<Expr> operands) const {
  int below = 0;
  for (const Expr& operand : operands) below = std::max(below, operand.height);
  if (below >= kMaxNesting) too_deep(previous().span);
  return {kind, since(start), text, std::move(operands), below + 1};
}

void Parser::expressions(std::vector<Expr>& list, std::string_view closer) {
  do {
    list.push_back(expression());
  } while (accept(","));
  expect(closer, "or ','");
}

Expr Parser::expression_unless(bool is_omitted) {
  return is_omitted ? Expr{Kind::Omitted, peek().span} : expression();
}

Expr Parser::expression() {
  const Nested nested(*this);
  const Span start = peek().span;
  Expr condition = infix(1);
  if (!accept("?")) return condition;
  Expr if_true = expression();
  expect(":", "between the two values of '?'");
  Expr if_false = expression();
  return node(Kind::Conditional, start, "",
              list_of(std::move(condition), std::move(if_true), std::move(if_false)));
}

Expr Parser::whole_expression() {
  Expr whole = expression();
  if (peek().kind != Token::Kind::End) expected("an operator");
  return whole;
}

// Stops before a comparison, since '>' ends the constraint.
Expr Parser::bound() { return infix(kAdditive); }

Expr Parser::infix(int least_precedence) {
  const Span start = peek().span;
  Expr left = prefix();
  while (precedence(peek()) >= least_precedence) {
    const Token& sign = advance();
    Expr right = infix(precedence(sign) + 1);
    left = node(Kind::Infix, start, sign.text, list_of(std::move(left), std::move(right)));
  }
  return left;
}

// A power binds more tightly than the sign before it, and groups to the right.
Expr Parser::prefix() {
  const Token& first = peek();
  if (accept("-") || accept("+") || accept("!")) {
    const Nested nested(*this);
    return node(Kind::Prefix, first.span, first.text, list_of(prefix()));
  }
  Expr base = postfix();
  if (!at("^") && !at(".^")) return base;
  const Nested nested(*this);
  const std::string_view sign = advance().text;
  return node(Kind::Infix, first.span, sign, list_of(std::move(base), prefix()));
}

Expr Parser::postfix() {
  const Span start = peek().span;
  Expr value = primary();
  for (;;) {
    if (accept("'")) {
      value = node(Kind::Transpose, start, "'", list_of(std::move(value)));
    } else if (is_member(peek())) {
      const std::string_view position = advance().text.substr(1);
      value = node(Kind::Member, start, position, list_of(std::move(value)));
    } else if (accept("[")) {
      std::vector<Expr> operands = list_of(std::move(value));
      do {
        operands.push_back(index());
      } while (accept(","));
      expect("]", "after the indices");
      value = node(Kind::Indexed, start, "", std::move(operands));
    } else {
      return value;
    }
  }
}

Expr Parser::index() {
  const Span start = peek().span;
  Expr first = expression_unless(at(":") || at(",") || at("]"));
  if (!accept(":") && first.kind != Kind::Omitted) return first;
  Expr last = expression_unless(at(",") || at("]"));
  return node(Kind::Range, start, "", list_of(std::move(first), std::move(last)));
}

Expr Parser::primary() {
  const Token& token = peek();
  const auto leaf = [&](Kind kind) { return Expr{kind, token.span, advance().text}; };
  if (token.kind == Token::Kind::Word) return word();
  if (token.kind == Token::Kind::Int) return leaf(Kind::Int);
  if (token.kind == Token::Kind::Real) return leaf(Kind::Real);
  if (token.kind == Token::Kind::Imaginary) return leaf(Kind::Imaginary);
  if (token.kind == Token::Kind::String) {
    if (is_prelude_) return leaf(Kind::String);
    fail(token.span, "a string can only be given to print, reject or fatal_error");
  }
  if (at("(")) return parenthesised();
  if (is_prelude_ && accept("...")) return node(Kind::Spread, token.span, advance().text, {});
  std::vector<Expr> elements;
  if (accept("{")) {
    if (at("}")) expected("an element", "For an empty array, write rep_array(0, 0).");
    expressions(elements, "}");
    return node(Kind::Array, token.span, "", std::move(elements));
  }
  if (!accept("[")) expected("an expression");
  if (!accept("]")) expressions(elements, "]");
  return node(Kind::RowVector, token.span, "", std::move(elements));
}

Expr Parser::word() {
  const Token& token = peek();
  if (accept("target")) {
    expect("(", "after 'target', whose value is read as target()");
    expect(")", "after 'target('");
    return node(Kind::Target, token.span, "", {});
  }
  if (is_prelude_ && at("build") && peek(1).kind == Token::Kind::Word) return build();
  if (is_reserved(token.text)) {
    const bool is_truth = at("true") || at("false");
    expected("an expression", is_truth ? rewritten(token.span, at("true") ? "1" : "0")
                                       : fmt::format("'{}' is a reserved word.", token.text));
  }
  if (at("(", 1)) return call();
  return {Kind::Name, token.span, advance().text};
}

Expr Parser::call() {
  const Token& name = advance();
  advance();
  Kind kind = Kind::Call;
  std::vector<Expr> arguments;
  if (!accept(")")) {
    arguments.push_back(expression());
    if (accept("|")) kind = Kind::BarCall;
    if (kind == Kind::BarCall ? !at(")") : accept(",")) {
      expressions(arguments, ")");
    } else {
      expect(")", "or ','");
    }
  }
  return node(kind, name.span, name.text, std::move(arguments));
}

Expr Parser::parenthesised() {
  const Span start = advance().span;
  Expr first = expression();
  if (!accept(",")) {
    expect(")", "to match '('");
    return first;
  }
  std::vector<Expr> elements = list_of(std::move(first));
  if (!accept(")")) expressions(elements, ")");
  return node(Kind::Tuple, start, "", std::move(elements));
}

Expr Parser::build() {
  const Span start = advance().span;
  const std::string_view container = advance().text;
  std::vector<Expr> operands = sizes();
  const std::size_t rank = operands.size();
  expect("(", "after the sizes");
  for (std::size_t i = 0; i < rank; ++i) {
    const ast::Name name = new_name("the name of an index");
    operands.push_back({Kind::Name, name.span, name.text});
    expect(i + 1 < rank ? "," : ":", "after the index");
  }
  operands.push_back(expression());
  expect(")", "after the element");
  return node(Kind::Build, start, container, std::move(operands));
}

}  // namespace mixwell::lang
