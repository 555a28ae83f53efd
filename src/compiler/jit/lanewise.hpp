#pragma once

// Arithmetic on vectors of any width, as operators that emit it, so that code reads as formulas.
// Each rounds as written: nothing is fused but by multiply_add.

#include <cstdint>
#include <limits>
#include <span>

namespace llvm {
class IRBuilderBase;
class Value;
}  // namespace llvm

namespace mixwell::jit {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

// A vector of doubles, or a constant that takes the width of the other operands.
struct Reals {
  Reals(llvm::IRBuilderBase& builder, llvm::Value* vector) : ir(&builder), value(vector) {}
  Reals(double number) : constant(number) {}  // NOLINT(google-explicit-constructor)

  llvm::IRBuilderBase* ir = nullptr;
  llvm::Value* value = nullptr;
  double constant = 0;
};

struct Truths {
  llvm::IRBuilderBase* ir = nullptr;
  llvm::Value* value = nullptr;
};

Reals operator+(Reals a, Reals b);
Reals operator-(Reals a, Reals b);
Reals operator*(Reals a, Reals b);
Reals operator/(Reals a, Reals b);
Reals operator-(Reals a);
// Rounds once, on a processor that can.
Reals multiply_add(Reals a, Reals b, Reals c);
// The constant term comes first.
Reals polynomial(std::span<const double> terms, Reals x);
Reals abs(Reals x);
Reals sqrt(Reals x);

Truths operator<(Reals a, Reals b);
Truths operator==(Reals a, Reals b);
Truths operator|(Truths a, Truths b);
Truths operator!(Truths a);
Reals select(Truths condition, Reals a, Reals b);

// These pass a NaN on.
inline Reals at_least(double least, Reals x) { return select(x < least, least, x); }
inline Reals at_most(double most, Reals x) { return select(most < x, most, x); }

// `x`, negated wherever that bit of `source` is set. The last bit is the sign.
Reals negated_by(Reals x, Reals source, int bit = 63);
Truths has_bits(Reals x, std::uint64_t mask);
Reals without_bits(Reals x, std::uint64_t mask);

// A whole number, and the same as the low bits of a real.
struct Whole {
  Reals value, bits;
};
// The nearest to the product, which must be below 2^51.
Whole nearest_whole(Reals x, double factor);
// 2^(power + offset), which must be a normal number.
Reals power_of_two(const Whole& power, int offset = 0);
// For powers up to 2000, so the result may overflow or be denormal.
Reals times_power_of_two(Reals x, const Whole& power);

// A number as mantissa * 2^exponent, with the mantissa between 0.7 and 1.5. Zero and infinity give
// an infinite exponent, and a negative number a NaN in either part.
struct Split {
  Reals exponent, mantissa;
};
Split split(Reals x);

}  // namespace mixwell::jit
