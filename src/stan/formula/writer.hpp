#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>

#include "stan/formula/arithmetic.hpp"

namespace mixwell::formula {

// factor * exp(exponent), as Stan expressions. An empty factor is 1, and an empty exponent 0.
struct Scaled {
  std::string factor{};
  std::string exponent{};

  [[nodiscard]] std::string factor_or_one() const { return factor.empty() ? "1.0" : factor; }
  [[nodiscard]] std::string exponent_or_zero() const { return exponent.empty() ? "0.0" : exponent; }
  // NaN where the value is negative.
  [[nodiscard]] std::string logarithm() const;
};

// Rewrites formulas as Stan. The expressions that it returns may use locals, which the statements
// declare.
class Writer {
 public:
  struct Binding {
    std::string stan_name;
    bool is_scalar = true;
  };
  using Bindings = std::map<std::string, Binding, std::less<>>;

  explicit Writer(Bindings bindings) : bindings_(std::move(bindings)) {}

  // writer.cpp
  std::string plain(const Expr& expr);
  // Whole numbers stay integers here, for the functions that need them.
  std::string argument(const Expr& expr);
  std::string take_statements() { return std::exchange(statements_, {}); }

  // For a program that Stan refused: throws the error of the first part of `expr` that it refuses
  // on its own, located in the formula. `declarations` are those of the bindings.
  void locate_error(const Expr& expr, const std::string& declarations);

  // scaled.cpp
  // For a scalar. Whatever could overflow or underflow goes into the exponent.
  Scaled scaled(const Expr& expr);

 private:
  using Branch = std::function<Scaled()>;

  // writer.cpp
  std::string name(const Expr& expr);
  std::string infix(const Expr& expr);
  std::string call(const Expr& expr);
  std::string list(std::span<const Expr> elements);
  std::string condition(const Expr& expr);
  std::string let(const std::string& value);
  Scaled choose(const std::string& test, const Branch& if_true, const Branch& if_false);
  [[nodiscard]] bool has_container(const Expr& expr) const;

  // scaled.cpp
  Scaled sum(Scaled a, Scaled b);
  Scaled product(const Expr& expr);
  Scaled power(const Expr& base, const Expr& exponent);
  Scaled whole_power(const Scaled& base, double exponent);
  Scaled scaled_call(const Expr& expr);

  Bindings bindings_;
  std::string statements_;
  int locals_ = 0;
};

// A real literal.
std::string literal(double value);

// The first line of a message about a rewritten program, less its place in that program.
std::string without_place(std::string_view message);

// Throws Stan's objection to `program`, if it has one, as an error at `span`.
void check_at(const lang::Span& span, const std::string& program);

}  // namespace mixwell::formula
