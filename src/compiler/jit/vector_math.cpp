#include "compiler/jit/vector_math.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <array>
#include <bit>
#include <limits>
#include <numbers>
#include <span>

#include "base/machine.hpp"

namespace mixwell::jit {
namespace {

using llvm::Value;

constexpr double infinity = std::numeric_limits<double>::infinity();
// log(2) in two parts; the first has spare low bits, so that its multiples are exact.
constexpr double log_two_high = 0x1.62e42feep-1;
constexpr double log_two_low = 0x1.a39ef35793c76p-33;
// Adding this rounds to a whole number, which is then in the low bits.
constexpr double rounder = 0x1.8p52;

class Math {
 public:
  Math(llvm::IRBuilder<>& ir, Value* x)
      : ir_(ir), reals_(x->getType()), integers_(reals_->getWithNewType(ir.getInt64Ty())) {}

  Value* exp(Value* x) {
    // The selects pass a NaN on.
    x = ir_.CreateSelect(ir_.CreateFCmpOGT(real(-746), x), real(-746), x);
    x = ir_.CreateSelect(ir_.CreateFCmpOLT(real(710), x), real(710), x);
    Value* shifted = multiply_add(x, real(std::numbers::log2e), real(rounder));
    Value* whole = ir_.CreateFSub(shifted, real(rounder));
    Value* rest = multiply_add(whole, real(-log_two_high), x);
    rest = multiply_add(whole, real(-log_two_low), rest);

    constexpr auto taylor = [] {
      std::array<double, 12> terms{1};
      for (std::size_t k = 1; k < terms.size(); ++k) terms[k] = terms[k - 1] / (k + 1.0);
      return terms;
    }();
    Value* near_one = multiply_add(polynomial(taylor, rest), rest, real(1));
    if (is_avx512()) {
      return avx512(llvm::Intrinsic::x86_avx512_mask_scalef_pd_512, {near_one, whole});
    }
    // Two factors, since 2^whole alone may overflow or be denormal.
    Value* biased =
        ir_.CreateAdd(bits(shifted), integer(2046 - std::bit_cast<std::int64_t>(rounder)));
    Value* half = ir_.CreateLShr(biased, 1);
    const auto power = [&](Value* exponent) {
      return ir_.CreateBitCast(ir_.CreateShl(exponent, 52), reals_);
    };
    return ir_.CreateFMul(ir_.CreateFMul(near_one, power(half)),
                          power(ir_.CreateSub(biased, half)));
  }

  // `less_one`, if given, is x - 1 without rounding error.
  Value* log(Value* x, Value* less_one) {
    const auto [exponent, mantissa] = is_avx512() ? split_by_instruction(x) : split_by_bits(x);
    Value* f = ir_.CreateFSub(mantissa, real(1));
    if (less_one != nullptr) f = ir_.CreateSelect(ir_.CreateFCmpOEQ(mantissa, x), less_one, f);

    // log(1 + f) = 2 atanh(s) = f - s f + 2 s^3 (1/3 + s^2/5 + ...).
    constexpr auto series = [] {
      std::array<double, 10> terms{};
      for (std::size_t k = 0; k < terms.size(); ++k) terms[k] = 2 / (2.0 * k + 3);
      return terms;
    }();
    Value* s = ir_.CreateFDiv(f, ir_.CreateFAdd(f, real(2)));
    Value* square = ir_.CreateFMul(s, s);
    Value* bracket = multiply_add(polynomial(series, square), square, ir_.CreateFNeg(f));
    return multiply_add(exponent, real(std::numbers::ln2), multiply_add(s, bracket, f));
  }

 private:
  // x is mantissa * 2^exponent, with the mantissa near one. Zero and infinity give an infinite
  // exponent, and a negative number a NaN in either part.
  struct Split {
    Value* exponent;
    Value* mantissa;
  };

  Split split_by_instruction(Value* x) {
    constexpr int three_quarters_to_three_halves_or_nan = 0b1111;
    Value* mantissa = avx512(llvm::Intrinsic::x86_avx512_mask_getmant_pd_512,
                             {x, ir_.getInt32(three_quarters_to_three_halves_or_nan)});
    Value* exponent = avx512(llvm::Intrinsic::x86_avx512_mask_getexp_pd_512, {x});
    return {ir_.CreateSelect(ir_.CreateFCmpOLT(mantissa, real(1)),
                             ir_.CreateFAdd(exponent, real(1)), exponent),
            mantissa};
  }

  Split split_by_bits(Value* x) {
    constexpr auto half_root_two = std::bit_cast<std::int64_t>(std::numbers::sqrt2 / 2);
    Value* is_denormal = ir_.CreateFCmpOLT(x, real(std::numeric_limits<double>::min()));
    Value* normal = ir_.CreateSelect(is_denormal, ir_.CreateFMul(x, real(0x1p52)), x);
    Value* moved =
        ir_.CreateAdd(bits(normal), integer(std::bit_cast<std::int64_t>(1.0) - half_root_two));
    Value* mantissa = ir_.CreateAdd(ir_.CreateAnd(moved, (1LL << 52) - 1), integer(half_root_two));
    Value* exponent =
        ir_.CreateBitCast(ir_.CreateOr(ir_.CreateLShr(moved, 52), bits(real(0x1p52))), reals_);
    exponent = ir_.CreateFSub(
        exponent, ir_.CreateSelect(is_denormal, real(0x1p52 + 1023 + 52), real(0x1p52 + 1023)));
    exponent = ir_.CreateSelect(ir_.CreateFCmpOLT(x, real(infinity)), exponent, x);
    Value* at_most_zero = ir_.CreateSelect(ir_.CreateFCmpOEQ(x, real(0)), real(-infinity),
                                           real(std::numeric_limits<double>::quiet_NaN()));
    return {ir_.CreateSelect(ir_.CreateFCmpOLE(x, real(0)), at_most_zero, exponent),
            ir_.CreateBitCast(mantissa, reals_)};
  }

  [[nodiscard]] bool is_avx512() const {
    return base::processor().lanes == 8 &&
           llvm::cast<llvm::FixedVectorType>(reals_)->getNumElements() >= 8;
  }

  Value* avx512(llvm::Intrinsic::ID intrinsic, llvm::SmallVector<Value*> operands) {
    constexpr int current_rounding = 4;
    return in_pieces(ir_, 8, operands, [&](llvm::SmallVector<Value*> piece) {
      piece.append({llvm::Constant::getNullValue(piece[0]->getType()), ir_.getInt8(0xff),
                    ir_.getInt32(current_rounding)});
      return ir_.CreateIntrinsic(intrinsic, {}, piece);
    });
  }

  // Even and odd terms in two chains, which halves the latency. The length must be even.
  Value* polynomial(std::span<const double> terms, Value* x) {
    Value* square = ir_.CreateFMul(x, x);
    Value* even = real(terms[terms.size() - 2]);
    Value* odd = real(terms.back());
    for (std::size_t k = terms.size() - 2; k > 0; k -= 2) {
      even = multiply_add(even, square, real(terms[k - 2]));
      odd = multiply_add(odd, square, real(terms[k - 1]));
    }
    return multiply_add(odd, x, even);
  }

  Value* multiply_add(Value* a, Value* b, Value* c) {
    return ir_.CreateIntrinsic(llvm::Intrinsic::fmuladd, {reals_}, {a, b, c});
  }
  Value* real(double value) { return llvm::ConstantFP::get(reals_, value); }
  Value* integer(std::int64_t value) { return llvm::ConstantInt::get(integers_, value, true); }
  Value* bits(Value* x) { return ir_.CreateBitCast(x, integers_); }

  llvm::IRBuilder<>& ir_;
  llvm::Type* reals_;
  llvm::Type* integers_;
};

}  // namespace

Value* in_pieces(llvm::IRBuilder<>& ir, unsigned width, llvm::ArrayRef<Value*> operands,
                 llvm::function_ref<Value*(llvm::SmallVector<Value*>)> function) {
  const unsigned lanes =
      llvm::cast<llvm::FixedVectorType>(operands[0]->getType())->getNumElements();
  if (lanes == width) return function({operands.begin(), operands.end()});
  llvm::SmallVector<Value*> results;
  for (unsigned first = 0; first < lanes; first += width) {
    llvm::SmallVector<Value*> piece;
    for (Value* operand : operands) {
      piece.push_back(
          operand->getType()->isVectorTy()
              ? ir.CreateShuffleVector(operand, llvm::createSequentialMask(first, width, 0))
              : operand);
    }
    results.push_back(function(piece));
  }
  return llvm::concatenateVectors(ir, results);
}

Value* vector_exp(llvm::IRBuilder<>& ir, Value* x) { return Math(ir, x).exp(x); }

Value* vector_log(llvm::IRBuilder<>& ir, Value* x) { return Math(ir, x).log(x, nullptr); }

Value* vector_log1p(llvm::IRBuilder<>& ir, Value* x) {
  return Math(ir, x).log(ir.CreateFAdd(x, llvm::ConstantFP::get(x->getType(), 1)), x);
}

}  // namespace mixwell::jit
