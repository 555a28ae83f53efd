#include "stan/formula/writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/program.hpp"
#include "mixwell/error.hpp"

namespace mixwell::formula {

using Kind = Expr::Kind;

std::string literal(double value) { return fmt::format("({:.17e})", value); }

std::string Writer::plain(const Expr& expr) {
  const std::span<const Expr> operands = expr.operands;
  switch (expr.kind) {
    case Kind::Int:
    case Kind::Real:
      if (const auto value = constant_value(expr); value && std::isfinite(*value)) {
        return literal(*value);
      }
      lang::fail(expr.span, "this number is out of range");
    case Kind::Name:
      return name(expr);
    case Kind::Call:
    case Kind::BarCall:
      return call(expr);
    case Kind::Prefix:
      return fmt::format("({}{})", expr.text,
                         expr.text == "!" ? condition(operands[0]) : plain(operands[0]));
    case Kind::Infix:
      return infix(expr);
    case Kind::Conditional:
      return choose(
                 condition(operands[0]), [&] { return Scaled{plain(operands[1])}; },
                 [&] { return Scaled{plain(operands[2])}; })
          .factor;
    case Kind::Transpose:
      return plain(operands[0]) + "'";
    case Kind::Indexed: {
      const std::string container = plain(operands[0]);
      return fmt::format("{}[{}]", container, list(operands.subspan(1)));
    }
    case Kind::Array:
      return fmt::format("{{{}}}", list(operands));
    case Kind::RowVector:
      return fmt::format("[{}]", list(operands));
    default:
      lang::fail(expr.span, "this has no meaning in a formula");
  }
}

std::string Writer::argument(const Expr& expr) {
  const std::optional<double> value = constant_value(expr);
  const bool is_whole = value && *value == std::round(*value) && std::abs(*value) < 1e9;
  return is_whole && expr.kind != Kind::Real ? fmt::format("({:.0f})", *value) : plain(expr);
}

std::string Writer::name(const Expr& expr) {
  if (const auto bound = bindings_.find(expr.text); bound != bindings_.end()) {
    return bound->second.stan_name;
  }
  if (const std::optional<double> constant = named_constant(expr.text)) return literal(*constant);
  std::vector<std::string_view> known;
  for (const auto& binding : bindings_) known.emplace_back(binding.first);
  lang::fail(expr.span, fmt::format("'{}' is not a parameter of the target", expr.text),
             suggest(expr.text, known));
}

std::string Writer::infix(const Expr& expr) {
  const Expr& left = expr.operands[0];
  const bool is_logical = expr.text == "&&" || expr.text == "||";
  const std::string a = is_logical ? condition(left) : plain(left);
  const std::string b = is_logical ? condition(expr.operands[1]) : plain(expr.operands[1]);
  // 0 < x < 1 is two comparisons.
  if (is_comparison(expr) && is_comparison(left)) {
    return fmt::format("({} && {} {} {})", a, plain(left.operands[1]), expr.text, b);
  }
  if (expr.text == "%") return fmt::format("fmod({}, {})", a, b);
  // A comparison or a function may give an integer.
  const bool may_be_integer = expr.text == "/" && left.kind != Kind::Name && !constant_value(left);
  return fmt::format("({}{} {} {})", may_be_integer ? "1.0 * " : "", a, expr.text, b);
}

std::string Writer::call(const Expr& expr) {
  const std::span<const Expr> operands = expr.operands;
  std::string function(expr.text == "ln" ? "log" : expr.text);
  if (bindings_.contains(function) && operands.size() == 1) {
    lang::fail(expr.span, fmt::format("'{}' is a variable, but is called as a function", function),
               "A product needs a '*'.");
  }
  if (function == "gamma" && operands.size() == 1) function = "tgamma";
  if (function == "log" && operands.size() == 1 && !has_container(expr)) {
    return scaled(operands[0]).logarithm();
  }
  if ((function == "min" || function == "max") && operands.size() == 2) function.insert(0, "f");
  if (expr.kind == Kind::Call) return fmt::format("{}({})", function, list(operands));
  const std::string variate = argument(operands[0]);
  return fmt::format("{}({} | {})", function, variate, list(operands.subspan(1)));
}

std::string Writer::list(std::span<const Expr> elements) {
  std::string text;
  for (const Expr& element : elements) text += (text.empty() ? "" : ", ") + argument(element);
  return text;
}

std::string Writer::condition(const Expr& expr) {
  return is_condition(expr) ? plain(expr) : fmt::format("({} != 0)", plain(expr));
}

std::string Writer::let(const std::string& value) {
  std::string local = fmt::format("local{}", ++locals_);
  statements_ += fmt::format("real {} = {};\n", local, value);
  return local;
}

Scaled Writer::choose(const std::string& test, const Branch& if_true, const Branch& if_false) {
  std::string before = take_statements();
  const Scaled a = if_true();
  const std::string for_a = take_statements();
  const Scaled b = if_false();
  const std::string for_b = std::exchange(statements_, std::move(before));
  const bool has_exponent = !a.exponent.empty() || !b.exponent.empty();
  if (!has_exponent && for_a.empty() && for_b.empty()) {
    return {fmt::format("({} ? {} : {})", test, a.factor_or_one(), b.factor_or_one())};
  }
  const Scaled result{a.factor.empty() && b.factor.empty() ? "" : let("1"),
                      has_exponent ? let("0") : ""};
  const auto assign = [&](const Scaled& value) {
    return (value.factor.empty() ? "" : fmt::format("{} = {};", result.factor, value.factor)) +
           (value.exponent.empty() ? "" : fmt::format("{} = {};", result.exponent, value.exponent));
  };
  statements_ += fmt::format("if ({}) {{\n{}{}\n}} else {{\n{}{}\n}}\n", test, for_a, assign(a),
                             for_b, assign(b));
  return result;
}

bool Writer::has_container(const Expr& expr) const {
  const auto bound = expr.kind == Kind::Name ? bindings_.find(expr.text) : bindings_.end();
  return expr.kind == Kind::Array || expr.kind == Kind::RowVector ||
         (bound != bindings_.end() && !bound->second.is_scalar) ||
         std::ranges::any_of(expr.operands, [&](const Expr& part) { return has_container(part); });
}

void Writer::locate_error(const Expr& expr, const std::string& declarations) {
  for (const Expr& operand : expr.operands) locate_error(operand, declarations);
  if (expr.operands.empty() && expr.kind != Kind::Call) return;
  take_statements();
  const std::string value = plain(expr);
  check_at(expr.span, fmt::format("parameters {{ {} }} model {{ {} print({}); }}", declarations,
                                  take_statements(), value));
}

std::string without_place(std::string_view message) {
  const std::string_view line = message.substr(0, message.find('\n'));
  const std::size_t colon = line.find(": ");
  return std::string(colon == std::string_view::npos ? line : line.substr(colon + 2));
}

void check_at(const lang::Span& span, const std::string& program) {
  try {
    lang::check_program("", program);
  } catch (const InputError& error) {
    // A hint follows the lines that quote the program.
    const std::string_view whole = error.what();
    const std::size_t after_quote = whole.find('\n', whole.find('^', whole.find("      | ")));
    std::string_view hint = whole.substr(std::min(after_quote, whole.size() - 1) + 1);
    if (hint.find("Write it as") != std::string_view::npos) hint = "";
    lang::fail(span, without_place(whole), std::string(hint));
  }
}

}  // namespace mixwell::formula
