#pragma once

#include <cstdint>
#include <string_view>

#include "compiler/runtime/machine.hpp"

namespace mixwell::ir {

using runtime::Status;
using runtime::Word;
using runtime::Words;

// The type of a value, or of a buffer's elements.
enum class Type : std::uint8_t { None, Bool, Int, Real };

// clang-format off
enum class Op : std::uint8_t {
  Constant,  // of a Word

  // Pure scalar operations. Integer Div truncates; real Min and Max ignore a NaN.
  Add, Sub, Mul, Div, Mod, Neg, Min, Max, Less, LessEqual, Equal, And, Or, Not, Select,
  ToReal, ToInt,
  Scale,  // a * b, but zero wherever a is zero
  Abs, Square, Sqrt, Cbrt, Exp, Expm1, Log, Log1p, Sin, Cos, Tan, Asin, Acos, Atan,
  Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Erf, Erfc, Lgamma, Digamma, Trigamma, Tetragamma,
  Floor, Ceil, Round, Trunc, InvLogit, Log1pExp, Pow, Atan2, LogAddExp,
  WithPartials,  // (value, x, dvalue/dx, ...)
  External,      // a runtime::ScalarFunction of the operands

  // Buffers. One that is allocated lives to the end of its region.
  Table,     // constant
  Argument,  // the caller's, by its ArgumentPosition
  Alloc,     // (size)

  Load,        // (buffer, index)
  Size,        // (buffer), for one that Reserve sizes
  Store,       // (buffer, index, value)
  Accumulate,  // (buffer, index, value)
  AccumulateLog,  // (slot, 0, value) adds the value's logarithm; lanes multiply instead
  Reserve,     // (buffer, size) sizes an empty buffer, once in its life
  Call,        // a runtime::Operation on arrays, each given by five operands
  CallReverse,

  For,    // (count); its own value is the index, from 0
  While,  // (buffer) repeats while the first element is not zero
  If,     // (condition)

  Check,   // (condition) ends the function with its Status unless it holds
  Draw,    // a runtime::RandomFunction of the operands
  Write,   // adds its operand, or else its text, to the machine's text
  Print,
  Push,    // (value) onto the tape, for the Pop with the same TapeTag
  Pop,
  Record,  // (row, value) into the machine's column of its OutputKey
  Export,  // (buffer, size) into the machine's export of its OutputKey
};
// clang-format on

struct OpInfo {
  Op op;
  std::string_view name;
  // Roughly, in additions.
  int cost = 1;
  // For a real function of one real.
  double (*unary)(double) = nullptr;
};

const OpInfo& info(Op op);

double log_add_exp(double a, double b);

constexpr bool is_pure(Op op) { return op <= Op::External; }
constexpr bool is_buffer(Op op) { return op >= Op::Table && op <= Op::Alloc; }
constexpr bool is_access(Op op) {
  return op == Op::Load || op == Op::Store || op == Op::Accumulate;
}
constexpr bool acts_on_machine(Op op) { return op >= Op::Draw; }
constexpr bool is_loop(Op op) { return op == Op::For || op == Op::While; }
constexpr bool is_control(Op op) { return is_loop(op) || op == Op::If; }
constexpr bool is_call(Op op) { return op == Op::Call || op == Op::CallReverse; }

// The meaning of a pure operation other than Constant and External, whose first operand has the
// given type. It never traps: integer division by zero gives zero.
Word evaluate(Op op, Type operand_type, Word a, Word b, Word c);

}  // namespace mixwell::ir
