// Sums over the lanes of a loop, which each lane keeps for itself until the loop ends.

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>
#include <numbers>
#include <tuple>
#include <utility>

#include "base/machine.hpp"
#include "compiler/ir/linear.hpp"
#include "compiler/jit/emitter.hpp"

namespace mixwell::jit {
namespace {
constexpr std::int64_t most_totals = 256;
}

void Emitter::plan_totals(Id loop) {
  const double rounds = ir::expected_count(function_, loop) / lanes_;
  // Vectors that share a total wait for each other, which only other work can hide.
  const bool would_wait =
      rounds > 1 && ir::expected_cost(function_, function_[loop].body) <= cheap_body;
  function_.walk_inside(loop, [&](Id id) {
    const Node& node = function_[id];
    if (node.op == Op::AccumulateLog) {
      const Product& product = products_[id] = {stack(type_of(ir::Type::Real, true)),
                                                stack(type_of(ir::Type::Int, true))};
      ir_.CreateStore(llvm::ConstantFP::get(type_of(ir::Type::Real, true), 1), product.mantissa);
      ir_.CreateStore(llvm::ConstantInt::get(type_of(ir::Type::Int, true), 0), product.exponent);
    }
    if (node.op != Op::Accumulate || shapes_[node[0]] == Shape::Varying ||
        shapes_[node[1]] == Shape::Consecutive || !usage_.is_only_accumulated_in(node[0], loop)) {
      return;
    }
    Totals wanted{node[0], node[1], 0, 1, nullptr, id, lanes_};
    if (usage_.contains(loop, node[1])) {
      const ir::Range range = function_[node[1]].range;
      const double count = range.high - range.low + 1;
      const bool pays = shapes_[node[1]] == Shape::Uniform ? rounds > 2 : rounds > 2 * count;
      if (!ir::is_in_bounds(function_, node[0], node[1]) || count > most_totals || !pays ||
          !owns_whole_range(id))
        return;
      wanted.index = ir::none;
      wanted.first = static_cast<std::int64_t>(range.low);
      wanted.count = static_cast<std::int64_t>(count);
    }
    const auto same = std::find_if(totals_.begin(), totals_.end(), [&](const Totals& totals) {
      return std::tie(totals.buffer, totals.index, totals.first, totals.count) ==
             std::tie(wanted.buffer, wanted.index, wanted.first, wanted.count);
    });
    totals_of_[id] = same - totals_.begin();
    if (same != totals_.end()) return;
    const ir::Type type = function_[node[0]].type;
    if (should_spare_registers() && !would_wait && wanted.index != ir::none &&
        lanes_ > base::processor().lanes) {
      // There are seldom registers for a total in each of the vectors abreast.
      wanted.lanes = base::processor().lanes;
      llvm::Type* shared = llvm::FixedVectorType::get(type_of(type), wanted.lanes);
      ir_.CreateStore(llvm::Constant::getNullValue(shared), wanted.address = stack(shared));
    } else {
      wanted.address = fixed_storage(ir::none, type_of(type, true), wanted.count);
      fill(wanted.address, integer(wanted.count * lanes_), {.type = type, .fill = ir::Fill::Zero});
    }
    totals_.push_back(wanted);
  });
}

void Emitter::add_to_total(const Totals& total, Value* terms) {
  llvm::Type* type = llvm::FixedVectorType::get(terms->getType()->getScalarType(), total.lanes);
  Value* old = ir_.CreateLoad(type, total.address);
  if (total.lanes == lanes_) {
    Value* added = sum(old, terms);
    ir_.CreateStore(mask_ != nullptr ? ir_.CreateSelect(mask_, added, old) : added, total.address);
    return;
  }
  if (mask_ != nullptr)
    terms = ir_.CreateSelect(mask_, terms, llvm::Constant::getNullValue(terms->getType()));
  for (int lane = 0; lane < lanes_; lane += total.lanes)
    old =
        sum(old, ir_.CreateShuffleVector(terms, llvm::createSequentialMask(lane, total.lanes, 0)));
  ir_.CreateStore(old, total.address);
}

void Emitter::add_up_totals() {
  for (const Totals& totals : totals_) {
    llvm::Type* type =
        llvm::FixedVectorType::get(type_of(function_[totals.buffer].type), totals.lanes);
    const auto add = [&](Value* position, Value* index) {
      Value* lanes = element(totals.address, ir_.CreateMul(position, integer(lanes_)));
      add_to_element(element(target_of(totals.writer, totals.buffer), index),
                     ir_.CreateLoad(type, lanes));
    };
    if (totals.index == ir::none) {
      repeat(integer(totals.count), 1, false, [&](Value* position) {
        add(position, ir_.CreateAdd(position, integer(totals.first)));
      });
    } else if (ir::is_in_bounds(function_, totals.buffer, totals.index)) {
      add(integer(0), values_[totals.index]);
    } else {
      // The index has been checked only if the loop used it.
      Value* bits = ir_.CreateLoad(llvm::FixedVectorType::get(ir_.getInt64Ty(), totals.lanes),
                                   totals.address);
      when(any(ir_.CreateIsNotNull(bits)), false, [&] { add(integer(0), values_[totals.index]); });
    }
  }
  totals_.clear();
  totals_of_.clear();
}

// The product is brought back to [1, 2) at every step. A factor so extreme that this would lose
// digits, or one that is not positive, has its logarithm added directly.
void Emitter::emit_log_factor(Id id) {
  const Node& node = function_[id];
  const Product& product = products_[id];
  llvm::Type* reals = type_of(ir::Type::Real, true);
  llvm::Type* integers = type_of(ir::Type::Int, true);
  const auto constant = [&](double value) { return llvm::ConstantFP::get(reals, value); };
  Value* factor = widened(node[2]);
  Value* is_ordinary = ir_.CreateAnd(ir_.CreateFCmpOGT(factor, constant(0x1p-1000)),
                                     ir_.CreateFCmpOLT(factor, constant(0x1p1000)));
  Value* extreme = active(ir_.CreateNot(is_ordinary));
  when(any(extreme), true, [&] {
    Value* outer = std::exchange(mask_, extreme);
    add_to_element(target_of(id, node[0]), lane_by_lane([&](Value* lane) {
                     return call(ir::info(Op::Log).unary, ir_.getDoubleTy(),
                                 {ir_.CreateExtractElement(factor, lane)});
                   }));
    mask_ = outer;
  });
  Value* old = ir_.CreateLoad(reals, product.mantissa);
  Value* bits = ir_.CreateBitCast(
      ir_.CreateSelect(active(is_ordinary), ir_.CreateFMul(old, factor), old), integers);
  Value* exponent = ir_.CreateSub(ir_.CreateLShr(bits, 52), llvm::ConstantInt::get(integers, 1023));
  ir_.CreateStore(ir_.CreateAdd(ir_.CreateLoad(integers, product.exponent), exponent),
                  product.exponent);
  Value* mantissa =
      ir_.CreateOr(ir_.CreateAnd(bits, (1LL << 52) - 1), ir_.CreateBitCast(constant(1), integers));
  ir_.CreateStore(ir_.CreateBitCast(mantissa, reals), product.mantissa);
}

void Emitter::add_up_products() {
  for (const auto& [id, product] : std::exchange(products_, {})) {
    Value* exponent =
        ir_.CreateAddReduce(ir_.CreateLoad(type_of(ir::Type::Int, true), product.exponent));
    llvm::CallInst* mantissa =
        ir_.CreateFMulReduce(llvm::ConstantFP::get(ir_.getDoubleTy(), 1),
                             ir_.CreateLoad(type_of(ir::Type::Real, true), product.mantissa));
    mantissa->setHasAllowReassoc(true);
    Value* powers = ir_.CreateFMul(ir_.CreateSIToFP(exponent, ir_.getDoubleTy()),
                                   llvm::ConstantFP::get(ir_.getDoubleTy(), std::numbers::ln2));
    add_to_element(
        target_of(id, function_[id][0]),
        ir_.CreateFAdd(call(ir::info(Op::Log).unary, ir_.getDoubleTy(), {mantissa}), powers));
  }
}

}  // namespace mixwell::jit
