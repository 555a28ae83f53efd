#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/lang/ast.hpp"
#include "compiler/lang/lexer.hpp"

namespace mixwell::formula {

using lang::ast::Expr;

// Text from the user. Its tokens, and the expressions parsed from them, point into it.
class Text {
 public:
  // `label` names it in messages.
  Text(std::string label, std::string_view text);
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;

  // Without the closing End.
  [[nodiscard]] std::span<const lang::Token> tokens() const;
  // `part` is a run of those tokens.
  [[nodiscard]] static Expr parse(std::span<const lang::Token> part);

 private:
  lang::SourceFile file_;
  std::vector<lang::Token> tokens_;
};

// Every name but those of functions, in order of first appearance.
std::vector<const Expr*> names_in(const Expr& expr);

bool is_comparison(const Expr& expr);

// Whether its value is always 0 or 1.
bool is_condition(const Expr& expr);

// Whether it has a condition, a corner or a step, with which to say that a density is zero.
bool is_piecewise(const Expr& expr);

}  // namespace mixwell::formula
