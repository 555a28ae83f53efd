#include <fmt/core.h>

#include <algorithm>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/parser.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::lang {
namespace {

using StmtKind = ast::Stmt::Kind;

constexpr auto kAssignments =
    std::to_array<std::string_view>({"=", "+=", "-=", "*=", "/=", ".*=", "./="});

}  // namespace

void Parser::declaration_or_statement(std::vector<ast::Stmt>& block) {
  if (at_declaration()) {
    declaration(block, true);
  } else if (!accept(";")) {
    block.push_back(statement());
  }
}

void Parser::declaration(std::vector<ast::Stmt>& block, bool may_initialise) {
  const Span start = peek().span;
  const auto type = std::make_shared<const ast::SizedType>(sized_type());
  const Span type_span = since(start);
  do {
    ast::Stmt result{
        .kind = StmtKind::Declare, .name = new_name("the name of a variable"), .type = type};
    if (at("[")) refuse_old_array(type_span, result.name.text);
    if (at("=") && !may_initialise) {
      fail(peek().span, "data and parameters cannot be given values in the program",
           "Declare this variable in the transformed data or transformed parameters block.");
    }
    if (accept("=")) result.operands.push_back(expression());
    result.span = since(start);
    block.push_back(std::move(result));
  } while (accept(","));
  expect(";", "after the declaration");
}

// `{1, 2} ~ normal(0, 1);` starts as a block does, but a block holds a ';' or an empty block.
bool Parser::at_block() const {
  if (!at("{")) return false;
  std::size_t i = 0;
  for (int depth = 0; i == 0 || depth > 0; ++i) {
    if (at(";", i) || (at("{", i) && at("}", i + 1)) || peek(i).kind == Token::Kind::End)
      return true;
    depth += static_cast<int>(at("{", i)) - static_cast<int>(at("}", i));
  }
  return !at("~", i) && !at("[", i);
}

ast::Stmt Parser::statement() {
  const Nested nested(*this);
  if (at_block()) return block();
  if (at("if") || at("while")) return branch_or_while();
  if (at("for")) return for_loop();
  if (at("profile")) return profile();
  const Span start = peek().span;
  ast::Stmt result = simple_statement();
  result.span = since(start);
  expect(";", "after the statement");
  return result;
}

ast::Stmt Parser::block() {
  const Token& brace = peek();
  expect("{", "to open a block");
  ast::Stmt result{StmtKind::Block, brace.span};
  while (!closes(brace)) declaration_or_statement(result.body);
  return result;
}

// Always a block, so that a lone declaration has a scope of its own.
ast::Stmt Parser::substatement() {
  if (at_block()) return block();
  ast::Stmt result{StmtKind::Block, peek().span};
  declaration_or_statement(result.body);
  return result;
}

ast::Stmt Parser::branch_or_while() {
  const Token& keyword = advance();
  expect("(", fmt::format("after '{}'", keyword.text));
  ast::Stmt result{
      keyword.text == "if" ? StmtKind::If : StmtKind::While, {}, {}, list_of(expression())};
  if (at("=")) fail(peek().span, "'=' assigns, and '==' compares", rewritten(peek().span, "=="));
  expect(")", "after the condition");
  result.span = since(keyword.span);
  result.body.push_back(substatement());
  if (result.kind == StmtKind::If && accept("else")) result.body.push_back(substatement());
  return result;
}

ast::Stmt Parser::for_loop() {
  const Span start = advance().span;
  expect("(", "after 'for'");
  ast::Stmt result{StmtKind::ForEach, {}, new_name("the name of the loop's variable")};
  expect("in", "after the loop's variable");
  result.operands.push_back(expression());
  if (accept(":")) {
    result.kind = StmtKind::For;
    result.operands.push_back(expression());
  }
  expect(")", "after the range of the loop");
  result.span = since(start);
  result.body.push_back(substatement());
  return result;
}

ast::Stmt Parser::profile() {
  advance();
  expect("(", "after 'profile'");
  if (peek().kind != Token::Kind::String) expected("the profile's name in double quotes");
  advance();
  expect(")", "after the profile's name");
  return block();
}

ast::Stmt Parser::simple_statement() {
  if (accept("break")) return {StmtKind::Break, {}};
  if (accept("continue")) return {StmtKind::Continue, {}};
  if (accept("return")) {
    return {StmtKind::Return, {}, {}, at(";") ? std::vector<ast::Expr>{} : list_of(expression())};
  }
  if (at("jacobian") || (at("target") && !at("(", 1))) {
    const std::string_view name = advance().text;
    expect("+=", fmt::format("after '{}'", name));
    return {
        name == "target" ? StmtKind::Target : StmtKind::Jacobian, {}, {}, list_of(expression())};
  }
  if (at("print")) return message(StmtKind::Print);
  if (at("reject")) return message(StmtKind::Reject);
  if (at("fatal_error")) return message(StmtKind::FatalError);
  if (is_prelude_ && at("(", 1)) {
    if (at("require")) return message(StmtKind::Require);
    if (at("insist")) return message(StmtKind::Insist);
    if (at("explain")) return message(StmtKind::Explain);
  }
  return expression_statement();
}

ast::Stmt Parser::message(StmtKind kind) {
  expect("(", fmt::format("after '{}'", advance().text));
  ast::Stmt result{kind, {}};
  do {
    if (peek().kind == Token::Kind::String) {
      result.operands.push_back({ast::Expr::Kind::String, peek().span, peek().text});
      advance();
    } else {
      result.operands.push_back(expression());
    }
  } while (accept(","));
  expect(")", "after the message");
  return result;
}

ast::Stmt Parser::expression_statement() {
  const std::size_t start = position_;
  if (at("else")) fail(peek().span, "this 'else' follows no 'if'");
  if ((at("transformed") || at("generated") || at("{", 1)) && is_reserved(peek().text)) {
    expected("a statement", "The block before this one may lack its closing '}'.");
  }
  ast::Expr value = expression();
  if (accept("~")) return tilde(std::move(value));
  if (std::ranges::count(kAssignments, peek().text) > 0) {
    const Token& sign = advance();
    return {StmtKind::Assign, {}, {sign.text, sign.span}, list_of(std::move(value), expression())};
  }
  if (value.kind != ast::Expr::Kind::Call && value.kind != ast::Expr::Kind::BarCall) {
    refuse_statement(start, value);
  }
  return {StmtKind::Call, {}, {}, list_of(std::move(value))};
}

void Parser::refuse_statement(std::size_t start, const ast::Expr& value) const {
  for (std::size_t i = start; i + 1 < position_; ++i) {
    const Span arrow = join(tokens_[i].span, tokens_[i + 1].span);
    if (tokens_[i].text == "<" && tokens_[i + 1].text == "-" && arrow.length == 2) {
      fail(arrow, "assignment is written '=', not '<-'", rewritten(arrow, "="));
    }
  }
  const Token& first = tokens_[start];
  if (first.kind == Token::Kind::Word && peek().kind == Token::Kind::Word &&
      peek().span.line == first.span.line) {
    const bool is_c_type = first.text == "double" || first.text == "float";
    fail(first.span, fmt::format("'{}' is not a type", first.text),
         is_c_type ? rewritten(first.span, "real") : suggest(first.text, type_keyword_names()));
  }
  if (!at(";")) expected("'=' or '~' after this expression");
  fail(value.span, "this value is not used",
       "Assign it with '=', give it a distribution with '~', or add it with 'target +='.");
}

ast::Stmt Parser::tilde(ast::Expr variate) {
  if (peek().kind != Token::Kind::Word) expected("the name of a distribution after '~'");
  const Token& name = advance();
  expect("(", "after the name of the distribution");
  std::vector<ast::Expr> arguments = list_of(std::move(variate));
  if (!accept(")")) expressions(arguments, ")");
  ast::Stmt result{StmtKind::Tilde, {}, {name.text, name.span}};
  result.operands.push_back(
      node(ast::Expr::Kind::Call, name.span, name.text, std::move(arguments)));
  if (!at("T") || !at("[", 1)) return result;
  position_ += 2;
  result.operands.push_back(expression_unless(at(",")));
  expect(",", "between the bounds of the truncation");
  result.operands.push_back(expression_unless(at("]")));
  expect("]", "after the bounds of the truncation");
  return result;
}

}  // namespace mixwell::lang
