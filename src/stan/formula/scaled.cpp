#include <fmt/core.h>

#include <cmath>

#include "stan/formula/writer.hpp"

namespace mixwell::formula {
namespace {

using Kind = Expr::Kind;

// Powers up to this are multiplied out: they overflow only far away, and need no logarithm.
constexpr double largest_plain_power = 4;

// `a sign b`, where an empty operand is the identity.
std::string join(const std::string& a, std::string_view sign, const std::string& b) {
  if (b.empty()) return a;
  if (a.empty() && (sign == "+" || sign == "*")) return b;
  return fmt::format("({} {} {})", a.empty() ? (sign == "/" ? "1.0" : "0.0") : a, sign, b);
}

Scaled negated(const Scaled& a) { return {fmt::format("(-{})", a.factor_or_one()), a.exponent}; }

Scaled absolute(const Scaled& a) {
  return {a.factor.empty() ? "" : fmt::format("abs({})", a.factor), a.exponent};
}

Scaled zero() { return {.exponent = "negative_infinity()"}; }

struct Factors {
  std::vector<const Expr*> conditions;
  std::vector<std::pair<const Expr*, bool>> others;  // true for a divisor
};

void gather(const Expr& expr, bool divides, Factors& factors) {
  if (expr.kind == Kind::Infix && (expr.text == "*" || expr.text == "/")) {
    gather(expr.operands[0], divides, factors);
    gather(expr.operands[1], divides != (expr.text == "/"), factors);
  } else if (is_condition(expr) && !divides) {
    factors.conditions.push_back(&expr);
  } else {
    factors.others.emplace_back(&expr, divides);
  }
}

// The name of a function that gives the logarithm of this one; empty if there is none.
std::string logarithmic(std::string_view function) {
  if (function == "inv_logit") return "log_inv_logit";
  if (function == "Phi") return "std_normal_lcdf";
  if (function == "beta") return "lbeta";
  if (!function.ends_with("_cdf")) return "";
  return std::string(function.substr(0, function.size() - 3)) + "lcdf";
}

}  // namespace

std::string Scaled::logarithm() const {
  const std::string sum = join(factor.empty() ? "" : fmt::format("log({})", factor), "+", exponent);
  return sum.empty() ? "0.0" : sum;
}

Scaled Writer::scaled(const Expr& expr) {
  const std::vector<Expr>& operands = expr.operands;
  const std::string_view sign = expr.text;
  if (expr.kind == Kind::Int || expr.kind == Kind::Real) {
    const std::string number = plain(expr);
    const double size = std::log(*constant_value(expr));
    if (std::isinf(size)) return zero();
    return std::abs(size) > 50 ? Scaled{.exponent = literal(size)} : Scaled{number};
  }
  if (is_condition(expr)) return product(expr);
  if (expr.kind == Kind::Prefix)
    return sign == "-" ? negated(scaled(operands[0])) : scaled(operands[0]);
  if (expr.kind == Kind::Conditional) {
    return choose(
        condition(operands[0]), [&] { return scaled(operands[1]); },
        [&] { return scaled(operands[2]); });
  }
  if (expr.kind == Kind::Call || expr.kind == Kind::BarCall) return scaled_call(expr);
  if (expr.kind != Kind::Infix) return {plain(expr)};
  if (sign == "*" || sign == "/") return product(expr);
  if (sign == "^") return power(operands[0], operands[1]);
  if (sign != "+" && sign != "-") return {plain(expr)};
  Scaled a = scaled(operands[0]);
  Scaled b = scaled(operands[1]);
  return sum(std::move(a), sign == "-" ? negated(b) : std::move(b));
}

// Takes the larger exponent out, which leaves one call of exp.
Scaled Writer::sum(Scaled a, Scaled b) {
  if (a.exponent.empty() && b.exponent.empty()) {
    return {join(a.factor_or_one(), "+", b.factor_or_one())};
  }
  for (Scaled* term : {&a, &b}) *term = {let(term->factor_or_one()), let(term->exponent_or_zero())};
  const auto pick = [&](const std::string& if_a_leads, const std::string& otherwise) {
    return fmt::format("({} > {} ? {} : {})", a.exponent, b.exponent, if_a_leads, otherwise);
  };
  const std::string larger = let(pick(a.exponent, b.exponent));
  // Two zeros have no ratio.
  const std::string unit = fmt::format("({0} > negative_infinity() ? {0} : 0.0)", larger);
  return {let(fmt::format("{} + {} * exp({} - {})", pick(a.factor, b.factor),
                          pick(b.factor, a.factor), pick(b.exponent, a.exponent), unit)),
          larger};
}

// Where a condition among the factors is false, the others need not be defined.
Scaled Writer::product(const Expr& expr) {
  Factors factors;
  gather(expr, false, factors);
  const auto of_others = [&] {
    Scaled result;
    for (const auto& [factor, divides] : factors.others) {
      const Scaled next = scaled(*factor);
      result = {join(result.factor, divides ? "/" : "*", next.factor),
                join(result.exponent, divides ? "-" : "+", next.exponent)};
    }
    return result;
  };
  std::string test;
  for (const Expr* factor : factors.conditions)
    test += (test.empty() ? "" : " && ") + plain(*factor);
  return test.empty() ? of_others() : choose(test, of_others, zero);
}

Scaled Writer::power(const Expr& base, const Expr& exponent) {
  const std::optional<double> fixed = constant_value(exponent);
  if (fixed && *fixed == std::round(*fixed)) return whole_power(scaled(base), *fixed);
  const std::string times = plain(exponent);
  if (const std::optional<double> number = constant_value(base)) {
    if (*number > 0 && std::isfinite(*number)) {
      return {.exponent = join(times, "*", literal(std::log(*number)))};
    }
    return {fmt::format("pow({}, {})", plain(base), times)};
  }
  const Scaled value = scaled(base);
  if (fixed) return {.exponent = join(times, "*", value.logarithm())};
  const std::string held = let(times);
  const std::string of_factor =
      value.factor.empty() ? "" : fmt::format("lmultiply({}, {})", held, value.factor);
  return {.exponent =
              join(of_factor, "+", value.exponent.empty() ? "" : join(held, "*", value.exponent))};
}

Scaled Writer::whole_power(const Scaled& base, double exponent) {
  if (exponent == 0) return {};
  const auto raised = [&](const std::string& logarithm) {
    return logarithm.empty() ? "" : join(literal(exponent), "*", logarithm);
  };
  if (base.factor.empty()) return {.exponent = raised(base.exponent)};
  if (std::abs(exponent) <= largest_plain_power) {
    return {fmt::format("pow({}, {})", base.factor, literal(exponent)), raised(base.exponent)};
  }
  const std::string factor = let(base.factor);
  const bool is_odd = std::fmod(exponent, 2) != 0;
  return {is_odd ? fmt::format("({} < 0 ? -1.0 : 1.0)", factor) : "",
          raised(absolute({factor, base.exponent}).logarithm())};
}

Scaled Writer::scaled_call(const Expr& expr) {
  const std::string_view function = expr.text;
  if (const std::string replacement = logarithmic(function); !replacement.empty()) {
    Expr call = expr;
    call.text = replacement;
    return {.exponent = plain(call)};
  }
  if (function == "pow" && expr.operands.size() == 2) {
    return power(expr.operands[0], expr.operands[1]);
  }
  if (expr.operands.size() != 1) return {plain(expr)};
  const Expr& operand = expr.operands[0];
  if (function == "exp") return {.exponent = plain(operand)};
  if (function == "abs") return absolute(scaled(operand));
  if (function == "square" || function == "inv") {
    return whole_power(scaled(operand), function == "inv" ? -1 : 2);
  }
  if (function == "sqrt") {
    const Scaled value = scaled(operand);
    return {value.factor.empty() ? "" : fmt::format("sqrt({})", value.factor),
            value.exponent.empty() ? "" : join("0.5", "*", value.exponent)};
  }
  const auto with = [&](std::string_view factor, std::string_view exponent) {
    const std::string x = let(plain(operand));
    return Scaled{fmt::format(fmt::runtime(factor), x), fmt::format(fmt::runtime(exponent), x)};
  };
  if (function == "tgamma" || function == "gamma")
    return with("({0} > 0 || sin(pi() * {0}) > 0 ? 1.0 : -1.0)", "lgamma({0})");
  if (function == "erfc") return with("2.0", "std_normal_lcdf(-sqrt2() * {0})");
  if (function == "cosh") return with("((1 + exp(-2 * abs({0}))) / 2)", "abs({0})");
  if (function == "sinh")
    return with("(({0} < 0 ? 0.5 : -0.5) * expm1(-2 * abs({0})))", "abs({0})");
  if (function == "expm1") return with("({0} < 0 ? expm1({0}) : -expm1(-{0}))", "fmax({0}, 0)");
  return {plain(expr)};
}

}  // namespace mixwell::formula
