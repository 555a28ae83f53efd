#include "compiler/ir/op.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "compiler/runtime/special.hpp"

namespace mixwell::ir {
namespace {

double inv_logit(double x) {
  const double small = std::exp(-std::abs(x));
  return (x >= 0 ? 1 : small) / (1 + small);
}

double log1p_exp(double x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }

constexpr auto ops = std::to_array<OpInfo>({
    {Op::Constant, "constant", 0},
    {Op::Add, "add"},
    {Op::Sub, "sub"},
    {Op::Mul, "mul"},
    {Op::Div, "div", 6},
    {Op::Mod, "mod", 6},
    {Op::Neg, "neg", 1, [](double x) { return -x; }},
    {Op::Min, "min"},
    {Op::Max, "max"},
    {Op::Less, "less"},
    {Op::LessEqual, "less_equal"},
    {Op::Equal, "equal"},
    {Op::And, "and"},
    {Op::Or, "or"},
    {Op::Not, "not"},
    {Op::Select, "select"},
    {Op::ToReal, "to_real"},
    {Op::ToInt, "to_int"},
    {Op::Scale, "scale", 2},
    {Op::Abs, "abs", 1, ::fabs},
    {Op::Square, "square", 1, [](double x) { return x * x; }},
    {Op::Sqrt, "sqrt", 10, ::sqrt},
    {Op::Cbrt, "cbrt", 40, ::cbrt},
    {Op::Exp, "exp", 20, ::exp},
    {Op::Expm1, "expm1", 30, ::expm1},
    {Op::Log, "log", 20, ::log},
    {Op::Log1p, "log1p", 30, ::log1p},
    {Op::Sin, "sin", 30, ::sin},
    {Op::Cos, "cos", 30, ::cos},
    {Op::Tan, "tan", 40, ::tan},
    {Op::Asin, "asin", 40, ::asin},
    {Op::Acos, "acos", 40, ::acos},
    {Op::Atan, "atan", 40, ::atan},
    {Op::Sinh, "sinh", 40, ::sinh},
    {Op::Cosh, "cosh", 40, ::cosh},
    {Op::Tanh, "tanh", 40, ::tanh},
    {Op::Asinh, "asinh", 40, ::asinh},
    {Op::Acosh, "acosh", 40, ::acosh},
    {Op::Atanh, "atanh", 40, ::atanh},
    {Op::Erf, "erf", 40, ::erf},
    {Op::Erfc, "erfc", 40, ::erfc},
    {Op::Lgamma, "lgamma", 70, runtime::log_gamma},
    {Op::Digamma, "digamma", 70, runtime::digamma},
    {Op::Trigamma, "trigamma", 70, runtime::trigamma},
    {Op::Tetragamma, "tetragamma", 70, runtime::tetragamma},
    {Op::Floor, "floor", 1, ::floor},
    {Op::Ceil, "ceil", 1, ::ceil},
    {Op::Round, "round", 2, ::round},
    {Op::Trunc, "trunc", 1, ::trunc},
    {Op::InvLogit, "inv_logit", 30, inv_logit},
    {Op::Log1pExp, "log1p_exp", 50, log1p_exp},
    {Op::Pow, "pow", 60},
    {Op::Atan2, "atan2", 60},
    {Op::LogAddExp, "log_sum_exp", 50},
    {Op::WithPartials, "with_partials", 0},
    {Op::External, "external", 200},
    {Op::Table, "table", 0},
    {Op::Argument, "argument", 0},
    {Op::Alloc, "alloc"},
    {Op::Load, "load"},
    {Op::Size, "size"},
    {Op::Store, "store"},
    {Op::Accumulate, "accumulate", 2},
    {Op::AccumulateLog, "accumulate_log", 8},
    {Op::Reserve, "reserve", 2},
    {Op::Call, "call", 200},
    {Op::CallReverse, "call_reverse", 200},
    {Op::For, "for", 2},
    {Op::While, "while", 2},
    {Op::If, "if", 2},
    {Op::Check, "check"},
    {Op::Draw, "draw", 30},
    {Op::Write, "write", 100},
    {Op::Print, "print", 100},
    {Op::Push, "push"},
    {Op::Pop, "pop"},
    {Op::Record, "record", 5},
    {Op::Export, "export", 100},
});

constexpr bool is_in_enum_order() {
  for (std::size_t i = 0; i < ops.size(); ++i) {
    if (ops[i].op != static_cast<Op>(i)) return false;
  }
  return ops.back().op == Op::Export;
}
static_assert(is_in_enum_order());

Word integer(std::int64_t value) { return {.integer = value}; }
Word truth(bool value) { return {.integer = value ? 1 : 0}; }

// Speculated arithmetic may overflow before its check is reached, so it wraps.
Word wrapped(std::uint64_t value) { return integer(static_cast<std::int64_t>(value)); }

Word evaluate_integer(Op op, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  switch (op) {
    case Op::Add:
      return wrapped(x + y);
    case Op::Sub:
      return wrapped(x - y);
    case Op::Mul:
      return wrapped(x * y);
    case Op::Neg:
      return wrapped(-x);
    case Op::Div:
      return b == -1 ? wrapped(-x) : integer(b == 0 ? 0 : a / b);
    case Op::Mod:
      return integer(b == 0 || b == -1 ? 0 : a % b);
    case Op::Min:
      return integer(std::min(a, b));
    case Op::Max:
      return integer(std::max(a, b));
    case Op::Less:
      return truth(a < b);
    case Op::LessEqual:
      return truth(a <= b);
    case Op::Equal:
      return truth(a == b);
    case Op::And:
      return integer(a & b);
    case Op::Or:
      return integer(a | b);
    case Op::Not:
      return integer(a ^ 1);
    default:
      return {.real = static_cast<double>(a)};
  }
}

Word evaluate_real(Op op, double a, double b) {
  constexpr double int_limit = std::numeric_limits<std::int32_t>::max() + 1.0;
  switch (op) {
    case Op::Add:
      return {a + b};
    case Op::Sub:
      return {a - b};
    case Op::Mul:
      return {a * b};
    case Op::Div:
      return {a / b};
    case Op::Scale:
      return {a == 0 ? 0 : a * b};
    case Op::Min:
      return {std::fmin(a, b)};
    case Op::Max:
      return {std::fmax(a, b)};
    case Op::Pow:
      return {std::pow(a, b)};
    case Op::LogAddExp:
      return {log_add_exp(a, b)};
    case Op::Atan2:
      return {std::atan2(a, b)};
    case Op::Less:
      return truth(a < b);
    case Op::LessEqual:
      return truth(a <= b);
    case Op::Equal:
      return truth(a == b);
    case Op::WithPartials:
      return {a};
    case Op::ToInt:
      return integer(
          std::isnan(a) ? 0 : static_cast<std::int64_t>(std::clamp(a, -int_limit, int_limit - 1)));
    default:
      return {info(op).unary(a)};
  }
}

}  // namespace

double log_add_exp(double a, double b) {
  if (a < b) std::swap(a, b);
  return a + log1p_exp(a == b ? 0 : b - a);
}

const OpInfo& info(Op op) { return ops[static_cast<std::size_t>(op)]; }

Word evaluate(Op op, Type operand_type, Word a, Word b, Word c) {
  if (op == Op::Select) return a.integer != 0 ? b : c;
  return operand_type == Type::Real ? evaluate_real(op, a.real, b.real)
                                    : evaluate_integer(op, a.integer, b.integer);
}

}  // namespace mixwell::ir
