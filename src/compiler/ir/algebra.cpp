// The builder's algebraic rules. Those on reals keep the meaning of NaN and infinity.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "compiler/ir/builder.hpp"

namespace mixwell::ir {
namespace {

// Puts `x % m` and `m * (x / m)` back together, as flattening a matrix's indices needs.
bool rejoin_quotient(const Function& function, Linear& form) {
  for (const auto [remainder, factor] : form.terms) {
    const Node& node = function[remainder];
    if (node.op != Op::Mod) continue;
    const std::int64_t divisor = function.integer(node[1]).value_or(0);
    for (const auto [quotient, multiple] : form.terms) {
      const Node& other = function[quotient];
      if (other.op != Op::Div || other.operands != node.operands || multiple != factor * divisor) {
        continue;
      }
      form.add_term(remainder, -factor);
      form.add_term(quotient, -multiple);
      form.add(function, node[0], factor);
      return true;
    }
  }
  return false;
}

bool is_power_of_two(double x) {
  int exponent = 0;
  return std::abs(std::frexp(x, &exponent)) == 0.5 && std::abs(exponent) < 1000;
}

}  // namespace

Id Builder::linear(Linear form) {
  while (rejoin_quotient(function_, form)) {
  }
  // Outer terms come first, so that their partial sum leaves the inner loops.
  auto terms = form.terms;
  std::stable_sort(terms.begin(), terms.end(),
                   [&](const auto& a, const auto& b) { return depth_of(a.id) < depth_of(b.id); });
  Id sum = none;
  for (const auto& [id, factor] : terms) {
    const Id term = factor == 1 ? id : make(Op::Mul, Type::Int, {id, integer(factor)});
    sum = sum == none ? term : make(Op::Add, Type::Int, {sum, term});
  }
  if (sum == none) return integer(form.constant);
  return form.constant == 0 ? sum : make(Op::Add, Type::Int, {sum, integer(form.constant)});
}

Id Builder::simplify_integer(Op op, const Ids& operands) {
  const Id a = operands.front();
  const Id b = operands.back();
  Linear form;
  switch (op) {
    case Op::Add:
    case Op::Sub:
      form.add(function_, a, 1);
      form.add(function_, b, op == Op::Add ? 1 : -1);
      return linear(form);
    case Op::Neg:
      form.add(function_, a, -1);
      return linear(form);
    case Op::Mul:
      if (function_.integer(a)) return mul(b, a);
      if (const auto factor = function_.integer(b)) {
        form.add(function_, a, *factor);
        return linear(form);
      }
      return none;
    case Op::Div:
    case Op::Mod:
      return simplify_quotient(op, a, function_.integer(b).value_or(0));
    case Op::Min:
    case Op::Max: {
      const Range difference = difference_range(function_, a, b);
      if (difference.high <= 0) return op == Op::Min ? a : b;
      if (difference.low >= 0) return op == Op::Min ? b : a;
      return none;
    }
    default:
      return none;
  }
}

Id Builder::simplify_quotient(Op op, Id dividend, std::int64_t divisor) {
  if (divisor == 1) return op == Op::Div ? dividend : integer(0);
  if (divisor <= 0 || function_[dividend].range.low < 0) return none;
  Linear quotient;
  Linear remainder(function_, dividend);
  for (const auto& [id, factor] : Linear(remainder).terms) {
    if (factor % divisor != 0) continue;
    quotient.add_term(id, factor / divisor);
    remainder.add_term(id, -factor);
  }
  const Range range = remainder.range(function_);
  const double whole = std::floor(range.low / static_cast<double>(divisor));
  if (whole != std::floor(range.high / static_cast<double>(divisor))) return none;
  quotient.constant = static_cast<std::int64_t>(whole);
  remainder.constant -= quotient.constant * divisor;
  return linear(op == Op::Div ? quotient : remainder);
}

Id Builder::simplify_comparison(Op op, Id a, Id b) {
  if (function_[a].type == Type::Real) {
    // Compares integers as such, so that their ranges can decide.
    const auto as_integer = [&](Id id) {
      if (function_[id].op == Op::ToReal) return function_[id][0];
      const double value = function_.real(id).value_or(0.5);
      const bool is_whole = value == std::trunc(value) && std::abs(value) < 1e15;
      return is_whole ? integer(static_cast<std::int64_t>(value)) : none;
    };
    if (function_[a].op != Op::ToReal && function_[b].op != Op::ToReal) return none;
    const Ids integers{as_integer(a), as_integer(b)};
    return integers[0] != none && integers[1] != none ? apply(op, integers) : none;
  }
  const Range difference = difference_range(function_, a, b);
  if (difference.low > 0 || (difference.low == 0 && op == Op::Less)) return boolean(false);
  if (difference.high < 0) return boolean(op != Op::Equal);
  if (difference.high == 0 && (op == Op::LessEqual || difference.low == 0)) return boolean(true);
  const Node chosen = function_[a];
  if (chosen.op == Op::Select && function_.integer(b) &&
      (function_.integer(chosen[1]) || function_.integer(chosen[2]))) {
    return select(chosen[0], apply(op, {chosen[1], b}), apply(op, {chosen[2], b}));
  }
  return none;
}

Id Builder::simplify_logic(Op op, const Ids& operands) {
  Id a = operands.front();
  Id b = operands.back();
  if (op == Op::Not) return function_[a].op == Op::Not ? function_[a][0] : none;
  if (a == b) return a;
  if (function_.integer(a)) std::swap(a, b);
  const auto known = function_.integer(b);
  if (!known) return none;
  return (*known != 0) == (op == Op::And) ? a : b;
}

Id Builder::simplify_select(Id condition, Id a, Id b) {
  if (const auto known = function_.integer(condition)) return *known != 0 ? a : b;
  if (a == b) return a;
  if (function_[condition].op == Op::Not) return select(function_[condition][0], b, a);
  if (function_[a].type != Type::Bool) return none;
  if (const auto known = function_.integer(b)) {
    return *known != 0 ? apply(Op::Or, {negate(condition), a}) : both(condition, a);
  }
  if (const auto known = function_.integer(a)) {
    return *known != 0 ? apply(Op::Or, {condition, b}) : both(negate(condition), b);
  }
  return none;
}

Id Builder::simplify_arithmetic(Op op, Id a, Id b) {
  const auto left = function_.real(a);
  const auto right = function_.real(b);
  const auto negated = [&](Id id) { return function_[id].op == Op::Neg ? function_[id][0] : none; };
  switch (op) {
    case Op::Add:
      if (left) return add(b, a);
      if (right == 0.0) return a;
      if (negated(b) != none) return sub(a, negated(b));
      return negated(a) != none ? sub(b, negated(a)) : none;
    case Op::Sub:
      if (right == 0.0) return a;
      if (left == 0.0) return neg(b);
      return negated(b) != none ? add(a, negated(b)) : none;
    case Op::Mul:
      if (left) return mul(b, a);
      if (right == 1.0) return a;
      if (right == -1.0) return neg(a);
      if (a == b) return apply(Op::Square, {a});
      if (negated(a) != none) return neg(mul(negated(a), b));
      if (negated(b) != none) return neg(mul(a, negated(b)));
      if (const Node inner = function_[a];
          right && inner.op == Op::Mul && is_power_of_two(*right)) {
        if (const auto factor = function_.real(inner[1]))
          return mul(inner[0], real(*factor * *right));
      }
      return none;
    case Op::Div:
      return right && is_power_of_two(*right) ? mul(a, real(1 / *right)) : none;
    case Op::Scale:
      if (left == 0.0) return real(0);
      return left || (right && std::isfinite(*right)) ? mul(a, b) : none;
    case Op::Max:
      return a == b ? a : none;
    case Op::Pow:
      return right ? simplify_power(a, *right) : none;
    default:
      return none;
  }
}

Id Builder::simplify_power(Id base, double exponent) {
  if (exponent == 0) return real(1);
  if (exponent == 1) return base;
  if (exponent == 2) return apply(Op::Square, {base});
  if (exponent == 3) return mul(apply(Op::Square, {base}), base);
  if (exponent == 4) return apply(Op::Square, {apply(Op::Square, {base})});
  if (exponent == 0.5) return apply(Op::Sqrt, {base});
  if (exponent == -1 || exponent == -2) return div(real(1), simplify_power(base, -exponent));
  return none;
}

Id Builder::simplify_function(Op op, Id x) {
  const Op inner = function_[x].op;
  if (!is_pure(inner)) return none;
  const Id y = function_[x][0];
  const auto unless_negative = [&](Id value) {
    return select(less(value, real(0)), real(std::numeric_limits<double>::quiet_NaN()), value);
  };
  const auto log_inv_logit = [&](Id logit) { return neg(apply(Op::Log1pExp, {neg(logit)})); };
  switch (op) {
    case Op::Neg:
      return inner == Op::Neg ? y : none;
    case Op::Square:
      if (inner == Op::Sqrt) return unless_negative(y);
      [[fallthrough]];
    case Op::Abs:
      return inner == Op::Neg || inner == Op::Abs ? apply(op, {y}) : none;
    case Op::Exp:
      return inner == Op::Log ? unless_negative(y) : none;
    case Op::Log:
      if (inner == Op::Exp) return y;
      return inner == Op::InvLogit ? log_inv_logit(y) : none;
    case Op::Log1p:
      if (inner == Op::Neg && function_[y].op == Op::InvLogit) {
        return log_inv_logit(neg(function_[y][0]));
      }
      return none;
    default:
      return none;
  }
}

}  // namespace mixwell::ir
