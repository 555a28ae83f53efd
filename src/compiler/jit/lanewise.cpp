#include "compiler/jit/lanewise.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <bit>
#include <limits>
#include <numbers>

#include "base/machine.hpp"

namespace mixwell::jit {
namespace {

using llvm::Value;

constexpr int fraction_bits = 52;
constexpr std::int64_t exponent_bias = 1023;
// Adding this rounds to a whole number, which is then in the low bits.
constexpr double rounder = 0x1.8p52;
constexpr unsigned avx512_lanes = 8;

// The builder and the width of one operation, without the builder's leave to fuse it.
class Lanes {
 public:
  Lanes(llvm::IRBuilderBase& builder, Value* vector)
      : ir(builder),
        guard_(builder),
        reals_(vector->getType()->getWithNewType(builder.getDoubleTy())),
        integers_(reals_->getWithNewType(builder.getInt64Ty())) {
    ir.clearFastMathFlags();
  }
  explicit Lanes(Reals a) : Lanes(*a.ir, a.value) {}
  Lanes(Reals a, Reals b) : Lanes(a.ir != nullptr ? a : b) {}

  Value* operator()(Reals x) const {
    return x.ir != nullptr ? x.value : llvm::ConstantFP::get(reals_, x.constant);
  }
  Value* bits(Reals x) { return ir.CreateBitCast((*this)(x), integers_); }
  Value* plus(Value* integers, std::int64_t number) {
    return ir.CreateAdd(integers, llvm::ConstantInt::get(integers_, number, true));
  }
  Reals reals(Value* bits) { return {ir, ir.CreateBitCast(bits, reals_)}; }
  Reals power_of_two(Value* biased) { return reals(ir.CreateShl(biased, fraction_bits)); }

  [[nodiscard]] bool is_avx512() const {
    return base::processor().lanes == avx512_lanes && count() >= avx512_lanes;
  }

  // Applies the instruction to each register's worth of the operands.
  Reals avx512(llvm::Intrinsic::ID intrinsic, llvm::ArrayRef<Value*> operands) {
    constexpr int current_rounding = 4;
    llvm::SmallVector<Value*> results;
    for (unsigned first = 0; first < count(); first += avx512_lanes) {
      const auto lanes = llvm::createSequentialMask(first, avx512_lanes, 0);
      llvm::SmallVector<Value*> piece;
      for (Value* operand : operands) {
        const bool is_wider = operand->getType()->isVectorTy() && count() > avx512_lanes;
        piece.push_back(is_wider ? ir.CreateShuffleVector(operand, lanes) : operand);
      }
      piece.append({llvm::Constant::getNullValue(piece[0]->getType()), ir.getInt8(0xff),
                    ir.getInt32(current_rounding)});
      results.push_back(ir.CreateIntrinsic(intrinsic, {}, piece));
    }
    return {ir, results.size() == 1 ? results[0] : llvm::concatenateVectors(ir, results)};
  }

  llvm::IRBuilderBase& ir;

 private:
  [[nodiscard]] unsigned count() const {
    return llvm::cast<llvm::FixedVectorType>(reals_)->getNumElements();
  }

  llvm::IRBuilderBase::FastMathFlagGuard guard_;
  llvm::Type* reals_;
  llvm::Type* integers_;
};

Reals binary(llvm::Instruction::BinaryOps op, Reals a, Reals b) {
  const Lanes lanes(a, b);
  return {lanes.ir, lanes.ir.CreateBinOp(op, lanes(a), lanes(b))};
}

Reals unary(llvm::Intrinsic::ID intrinsic, Reals x) {
  const Lanes lanes(x);
  return {lanes.ir, lanes.ir.CreateUnaryIntrinsic(intrinsic, x.value)};
}

Truths compare(llvm::CmpInst::Predicate predicate, Reals a, Reals b) {
  const Lanes lanes(a, b);
  return {&lanes.ir, lanes.ir.CreateFCmp(predicate, lanes(a), lanes(b))};
}

Split split_by_instruction(Reals x) {
  constexpr int three_quarters_to_three_halves_or_nan = 0b1111;
  Lanes lanes(x);
  const Reals mantissa =
      lanes.avx512(llvm::Intrinsic::x86_avx512_mask_getmant_pd_512,
                   {x.value, lanes.ir.getInt32(three_quarters_to_three_halves_or_nan)});
  const Reals exponent = lanes.avx512(llvm::Intrinsic::x86_avx512_mask_getexp_pd_512, {x.value});
  return {select(mantissa < 1, exponent + 1, exponent), mantissa};
}

Split split_by_bits(Reals x) {
  constexpr auto half_root_two = std::bit_cast<std::int64_t>(std::numbers::sqrt2 / 2);
  constexpr double unit = 0x1p52;
  Lanes lanes(x);
  llvm::IRBuilderBase& ir = lanes.ir;
  const Truths is_denormal = x < std::numeric_limits<double>::min();
  Value* moved = lanes.plus(lanes.bits(select(is_denormal, x * unit, x)),
                            std::bit_cast<std::int64_t>(1.0) - half_root_two);
  Value* mantissa = lanes.plus(ir.CreateAnd(moved, (1LL << fraction_bits) - 1), half_root_two);
  const Reals exponent =
      lanes.reals(ir.CreateOr(ir.CreateLShr(moved, fraction_bits), lanes.bits(unit))) -
      select(is_denormal, unit + exponent_bias + fraction_bits, unit + exponent_bias);
  const Reals at_most_zero = select(x == 0, -infinity, std::numeric_limits<double>::quiet_NaN());
  return {select(compare(llvm::CmpInst::FCMP_OLE, x, 0), at_most_zero,
                 select(x < infinity, exponent, x)),
          lanes.reals(mantissa)};
}

}  // namespace

Reals operator+(Reals a, Reals b) { return binary(llvm::Instruction::FAdd, a, b); }
Reals operator-(Reals a, Reals b) { return binary(llvm::Instruction::FSub, a, b); }
Reals operator*(Reals a, Reals b) { return binary(llvm::Instruction::FMul, a, b); }
Reals operator/(Reals a, Reals b) { return binary(llvm::Instruction::FDiv, a, b); }
Reals operator-(Reals a) {
  return a.ir != nullptr ? Reals(*a.ir, a.ir->CreateFNeg(a.value)) : Reals(-a.constant);
}

Reals multiply_add(Reals a, Reals b, Reals c) {
  const Lanes lanes(a, b);
  return {lanes.ir, lanes.ir.CreateIntrinsic(llvm::Intrinsic::fmuladd, {lanes(c)->getType()},
                                             {lanes(a), lanes(b), lanes(c)})};
}

// Even and odd terms in two chains, which halves the latency.
Reals polynomial(std::span<const double> terms, Reals x) {
  const Reals square = x * x;
  const auto chain = [&](std::size_t first) {
    std::size_t k = first + (terms.size() - 1 - first) / 2 * 2;
    Reals sum = terms[k];
    for (; k > first; k -= 2) sum = multiply_add(sum, square, terms[k - 2]);
    return sum;
  };
  const Reals even = chain(0);
  return multiply_add(chain(1), x, even);
}

Reals abs(Reals x) { return unary(llvm::Intrinsic::fabs, x); }
Reals sqrt(Reals x) { return unary(llvm::Intrinsic::sqrt, x); }

Truths operator<(Reals a, Reals b) { return compare(llvm::CmpInst::FCMP_OLT, a, b); }
Truths operator==(Reals a, Reals b) { return compare(llvm::CmpInst::FCMP_OEQ, a, b); }
Truths operator|(Truths a, Truths b) { return {a.ir, a.ir->CreateOr(a.value, b.value)}; }
Truths operator!(Truths a) { return {a.ir, a.ir->CreateNot(a.value)}; }

Reals select(Truths condition, Reals a, Reals b) {
  const Lanes lanes(*condition.ir, condition.value);
  return {lanes.ir, lanes.ir.CreateSelect(condition.value, lanes(a), lanes(b))};
}

Reals negated_by(Reals x, Reals source, int bit) {
  constexpr int sign = 63;
  Lanes lanes(source);
  Value* flips =
      lanes.ir.CreateAnd(lanes.ir.CreateShl(lanes.bits(source), sign - bit), 1ULL << sign);
  return lanes.reals(lanes.ir.CreateXor(lanes.bits(x), flips));
}

Truths has_bits(Reals x, std::uint64_t mask) {
  return {x.ir, x.ir->CreateIsNotNull(x.ir->CreateAnd(Lanes(x).bits(x), mask))};
}

Reals without_bits(Reals x, std::uint64_t mask) {
  Lanes lanes(x);
  return lanes.reals(lanes.ir.CreateAnd(lanes.bits(x), ~mask));
}

Whole nearest_whole(Reals x, double factor) {
  const Reals bits = multiply_add(x, factor, rounder);
  return {bits - rounder, bits};
}

Reals power_of_two(const Whole& power, int offset) {
  Lanes lanes(power.bits);
  return lanes.power_of_two(lanes.plus(lanes.bits(power.bits), exponent_bias + offset));
}

Reals times_power_of_two(Reals x, const Whole& power) {
  Lanes lanes(x);
  if (lanes.is_avx512()) {
    return lanes.avx512(llvm::Intrinsic::x86_avx512_mask_scalef_pd_512,
                        {x.value, power.value.value});
  }
  // Two factors, each of them normal.
  Value* biased =
      lanes.plus(lanes.bits(power.bits), 2 * exponent_bias - std::bit_cast<std::int64_t>(rounder));
  Value* half = lanes.ir.CreateLShr(biased, 1);
  const Reals partly = x * lanes.power_of_two(half);
  return partly * lanes.power_of_two(lanes.ir.CreateSub(biased, half));
}

Split split(Reals x) { return Lanes(x).is_avx512() ? split_by_instruction(x) : split_by_bits(x); }

}  // namespace mixwell::jit
