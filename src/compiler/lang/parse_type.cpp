#include <fmt/core.h>

#include <algorithm>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/parser.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::lang {

bool Parser::at_declaration() const {
  if (at("array") || at("tuple") || find_type_keyword(peek().text) != nullptr) return true;
  return is_prelude_ && (at("auto") || std::ranges::count(type_variables_, peek().text) > 0);
}

template <class Part>
std::vector<Part> Parser::tuple_parts(Part (Parser::*part)()) {
  const Nested nested(*this);
  expect("(", "after 'tuple'");
  std::vector<Part> parts = list_of((this->*part)());
  expect(",", "after the first type of a tuple");
  if (accept(")")) return parts;
  do {
    parts.push_back((this->*part)());
  } while (accept(","));
  expect(")", "after the types of the tuple");
  return parts;
}

std::vector<ast::Expr> Parser::sizes() {
  expect("[", fmt::format("and a size after '{}'", previous().text));
  if (at("]") || at(",")) expected("a size", "Only the types of a function go without sizes.");
  std::vector<ast::Expr> list;
  expressions(list, "]");
  return list;
}

ast::SizedType Parser::sized_type() {
  ast::SizedType type;
  if (accept("array")) type.array_sizes = sizes();
  if (!type.array_sizes.empty() && at("array")) {
    fail(peek().span, "an array of arrays is declared with all of its sizes together",
         "For example: array[2, 3] real x;");
  }
  if (!at_declaration()) expected("a type", suggest(peek().text, type_keyword_names()));
  type.name = {peek().text, peek().span};
  if (advance().text == "tuple") {
    type.elements = tuple_parts(&Parser::sized_type);
  } else {
    element_type(type);
  }
  return type;
}

void Parser::element_type(ast::SizedType& type) {
  const TypeKeyword* keyword = find_type_keyword(type.name.text);
  if (keyword == nullptr) {
    if (at("[")) type.sizes = sizes();
    return;
  }
  if (at("<") && !keyword->constraint.empty()) {
    fail(peek().span, fmt::format("{} has its own constraint, and takes no other", keyword->name));
  }
  if (accept("<")) bounds(type);
  if (keyword->sizes == 0) {
    if (at("[")) refuse_old_array(since(type.name.span), "");
    return;
  }
  type.sizes = sizes();
  const bool is_square = keyword->name == "cholesky_factor_cov" && type.sizes.size() == 1;
  if (std::ssize(type.sizes) != keyword->sizes && !is_square) {
    fail(since(type.name.span),
         fmt::format("{} takes {}, but has {}", keyword->name,
                     counted(keyword->sizes, "size", "sizes"), type.sizes.size()));
  }
  if (at("<")) {
    fail(peek().span, "bounds go before the sizes", "For example: vector<lower=0>[N] x;");
  }
}

void Parser::bounds(ast::SizedType& type) {
  do {
    std::optional<ast::Expr>* slot = at("lower")        ? &type.lower
                                     : at("upper")      ? &type.upper
                                     : at("offset")     ? &type.offset
                                     : at("multiplier") ? &type.multiplier
                                                        : nullptr;
    if (slot == nullptr) expected("'lower', 'upper', 'offset' or 'multiplier'");
    const Token& word = advance();
    if (*slot) fail(word.span, fmt::format("'{}' is given twice", word.text));
    expect("=", fmt::format("after '{}'", word.text));
    *slot = bound();
    if ((type.lower || type.upper) && (type.offset || type.multiplier)) {
      fail(word.span, "a variable takes bounds, or an offset and a multiplier, but not both");
    }
  } while (accept(","));
  expect(">", "after the constraint");
}

// At the bracket of `real y[N]` or `real[] y`.
void Parser::refuse_old_array(const Span& type, std::string_view name) {
  const Span open = peek().span;
  for (int depth = 0; peek().kind != Token::Kind::End;) {
    depth += static_cast<int>(at("[")) - static_cast<int>(at("]"));
    advance();
    if (depth == 0) break;
  }
  const std::string replacement = fmt::format("array{} {}{}{}", text_of(since(open)), text_of(type),
                                              name.empty() ? "" : " ", name);
  const bool on_one_line = type.line == previous().span.line;
  fail(since(open), "an array is declared with the word 'array' and its brackets before the type",
       on_one_line ? rewritten(since(type), replacement) : "For example: array[N] real y;");
}

int Parser::unsized_dims() {
  expect("[", "after 'array'");
  int dims = 1;
  while (accept(",")) ++dims;
  if (!accept("]")) expected("']'", "The types of a function have no sizes: array[,] real x");
  return dims;
}

ast::Pattern Parser::pattern() {
  ast::Pattern result;
  if (accept("array")) result.array_dims = unsized_dims();
  if (accept("tuple")) {
    result.form = Form::Tuple;
    result.elements = tuple_parts(&Parser::pattern);
  } else if (is_prelude_ && accept("string")) {
    result.form = Form::String;
  } else if (is_prelude_ && accept("function")) {
    function_pattern(result);
  } else {
    element_pattern(result);
  }
  return result;
}

void Parser::element_pattern(ast::Pattern& pattern) {
  const TypeKeyword* keyword = find_type_keyword(peek().text);
  if (keyword == nullptr) {
    if (!is_prelude_) expected("a type", suggest(peek().text, type_keyword_names()));
    pattern.name = advance().text;
    return;
  }
  const Span span = advance().span;
  pattern.form = keyword->form;
  pattern.scalar = keyword->scalar;
  if (at("[") && (at("]", 1) || at(",", 1))) refuse_old_array(span, "");
  if (!keyword->constraint.empty() || at("[") || at("<")) {
    fail(span, "the types of a function have no sizes and no constraints",
         fmt::format("Write just '{}'.", to_string({keyword->form, keyword->scalar})));
  }
}

void Parser::function_pattern(ast::Pattern& pattern) {
  pattern.form = Form::Function;
  pattern.elements.push_back(this->pattern());
  expect("(", "after the function's result");
  do {
    if (accept("...")) {
      pattern.forwarded = new_name("the name of the further arguments").text;
      break;
    }
    const bool is_data = accept("data");
    pattern.elements.push_back(this->pattern());
    pattern.elements.back().is_data = is_data;
  } while (accept(","));
  expect(")", "after the function's arguments");
}

std::vector<ast::Pattern> Parser::alternatives() {
  std::vector<ast::Pattern> members;
  do {
    members.push_back(pattern());
  } while (accept("|"));
  return members;
}

}  // namespace mixwell::lang
