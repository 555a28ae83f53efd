// Pure operations, on scalars or on vectors.

#include <llvm/IR/InlineAsm.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "base/machine.hpp"
#include "compiler/ir/builder.hpp"
#include "compiler/jit/emitter.hpp"
#include "compiler/jit/vector_math.hpp"

namespace mixwell::jit {
namespace {

using llvm::Intrinsic::ID;

double draw(const runtime::RandomFunction* function, runtime::Machine* machine,
            const double* arguments) {
  return function->call(*machine->rng, arguments);
}

// Whether two products are equal wherever the data tie, as in `x[i] / s - x[j] / s`. To fuse one
// into their difference would leave the other's rounding error in place of zero.
bool may_cancel(const Node& a, const Node& b) {
  return a.op == b.op && (a.op == Op::Square ||
                          (a.op == Op::Mul &&
                           std::ranges::find_first_of(a.operands, b.operands) != a.operands.end()));
}

}  // namespace

// A branch that is predicted, unlike a select, adds nothing to the latency of a recurrence.
llvm::Value* Emitter::unless_rarely(Value* condition, Value* usual,
                                    const std::function<Value*()>& rare) {
  llvm::BasicBlock* before = ir_.GetInsertBlock();
  llvm::BasicBlock* taken = nullptr;
  Value* exceptional = nullptr;
  when(condition, true, [&] {
    // Keeps LLVM from turning the branch back into a select.
    ir_.CreateCall(
        llvm::InlineAsm::get(llvm::FunctionType::get(ir_.getVoidTy(), false), "", "", true));
    exceptional = rare();
    taken = ir_.GetInsertBlock();
  });
  llvm::PHINode* result = ir_.CreatePHI(usual->getType(), 2);
  result->addIncoming(usual, before);
  result->addIncoming(exceptional, taken);
  return result;
}

llvm::Value* Emitter::integer_operation(const Node& node, Value* a, Value* b) {
  switch (node.op) {
    case Op::Add:
      return ir_.CreateAdd(a, b);
    case Op::Mul:
      return ir_.CreateMul(a, b);
    case Op::Min:
      return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
    case Op::Max:
      return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, a, b);
    case Op::Less:
      return ir_.CreateICmpSLT(a, b);
    case Op::LessEqual:
      return ir_.CreateICmpSLE(a, b);
    case Op::Equal:
      return ir_.CreateICmpEQ(a, b);
    case Op::And:
      return ir_.CreateAnd(a, b);
    case Op::Or:
      return ir_.CreateOr(a, b);
    case Op::Not:
      return ir_.CreateNot(a);
    case Op::ToReal:
      return ir_.CreateSIToFP(a, a->getType()->getWithNewType(ir_.getDoubleTy()));
    default:
      break;
  }
  // Division may be speculated, or run in an inactive lane, so it must not trap on 0 or -1.
  Value* one = llvm::ConstantInt::get(a->getType(), 1);
  Value* is_unsafe = ir_.CreateICmpULE(ir_.CreateAdd(b, one), one);
  Value* divisor = ir_.CreateSelect(is_unsafe, one, b);
  if (node.op == Op::Mod) return ir_.CreateSRem(a, divisor);
  return ir_.CreateSelect(is_unsafe, ir_.CreateMul(a, b), ir_.CreateSDiv(a, divisor));
}

llvm::Value* Emitter::real_operation(const Node& node, Value* a, Value* b) {
  Value* zero = llvm::Constant::getNullValue(a->getType());
  const auto unary = [&](ID intrinsic) { return ir_.CreateUnaryIntrinsic(intrinsic, a); };
  switch (node.op) {
    case Op::Add:
      return sum(a, b);
    case Op::Sub: {
      const llvm::IRBuilderBase::FastMathFlagGuard guard(ir_);
      if (may_cancel(function_[node[0]], function_[node[1]])) ir_.clearFastMathFlags();
      return ir_.CreateFSub(a, b);
    }
    case Op::Mul:
      return ir_.CreateFMul(a, b);
    case Op::Div:
      return ir_.CreateFDiv(a, b);
    case Op::Neg:
      return ir_.CreateFNeg(a);
    case Op::Square:
      return ir_.CreateFMul(a, a);
    case Op::Scale: {
      Value* product = ir_.CreateFMul(a, b);
      const auto guarded = [&] {
        return ir_.CreateSelect(ir_.CreateFCmpUNE(a, zero), product, zero);
      };
      return is_in_scalar_loop()
                 ? unless_rarely(ir_.CreateFCmpUNO(product, product), product, guarded)
                 : guarded();
    }
    case Op::Min:
      return ir_.CreateMinNum(a, b);
    case Op::Max:
      return ir_.CreateMaxNum(a, b);
    case Op::Less:
      return ir_.CreateFCmpOLT(a, b);
    case Op::LessEqual:
      return ir_.CreateFCmpOLE(a, b);
    case Op::Equal:
      return ir_.CreateFCmpOEQ(a, b);
    case Op::Abs:
      return unary(llvm::Intrinsic::fabs);
    case Op::Sqrt:
      return unary(llvm::Intrinsic::sqrt);
    case Op::Floor:
      return unary(llvm::Intrinsic::floor);
    case Op::Ceil:
      return unary(llvm::Intrinsic::ceil);
    case Op::Round:
      return unary(llvm::Intrinsic::round);
    case Op::Trunc:
      return unary(llvm::Intrinsic::trunc);
    case Op::ToInt: {
      llvm::Type* narrow = a->getType()->getWithNewType(ir_.getInt32Ty());
      return ir_.CreateSExt(
          ir_.CreateIntrinsic(llvm::Intrinsic::fptosi_sat, {narrow, a->getType()}, {a}),
          a->getType()->getWithNewType(ir_.getInt64Ty()));
    }
    default:
      return library_function(node, a, b);
  }
}

llvm::Value* Emitter::lane_by_lane(const std::function<Value*(Value*)>& compute) {
  llvm::Type* type = type_of(ir::Type::Real, true);
  Value* results = stack(type);
  ir_.CreateStore(llvm::Constant::getNullValue(type), results);
  Value* bits = mask_ != nullptr ? ir_.CreateZExt(ir_.CreateBitCast(mask_, ir_.getIntNTy(lanes_)),
                                                  ir_.getInt64Ty())
                                 : integer(-1);
  repeat(integer(lanes_), 1, false, [&](Value* lane) {
    when(ir_.CreateTrunc(ir_.CreateLShr(bits, lane), ir_.getInt1Ty()), false,
         [&] { ir_.CreateStore(compute(lane), element(results, lane)); });
  });
  return ir_.CreateLoad(type, results);
}

llvm::Value* Emitter::library_function(const Node& node, Value* a, Value* b) {
  llvm::SmallVector<Value*, 2> arguments{a, b};
  arguments.resize(node.operands.size());
  const auto call_pure = [&](const void* function, llvm::ArrayRef<Value*> operands) {
    llvm::CallInst* made = call_address(function, operands[0]->getType(), operands);
    made->setDoesNotAccessMemory();
    return made;
  };
  using Binary = double (*)(double, double);
  const Binary binary = node.op == Op::Pow     ? Binary{::pow}
                        : node.op == Op::Atan2 ? Binary{::atan2}
                                               : ir::log_add_exp;
  const void* scalar = arguments.size() == 2
                           ? reinterpret_cast<const void*>(binary)
                           : reinterpret_cast<const void*>(ir::info(node.op).unary);
  if (!a->getType()->isVectorTy()) return call_pure(scalar, arguments);

  const auto from_library = [&] {
    return lane_by_lane([&](Value* lane) {
      llvm::SmallVector<Value*, 2> scalars;
      for (Value* argument : arguments) scalars.push_back(ir_.CreateExtractElement(argument, lane));
      return call_pure(scalar, scalars);
    });
  };
  const std::optional<VectorResult> result = vector_function(node.op, {ir_, a}, {ir_, b});
  if (!result) return from_library();
  Value* usual = result->value.value;
  if (result->is_left.value == nullptr) return usual;
  Value* left = active(result->is_left.value);
  return unless_rarely(any(left), usual, [&] {
    Value* outer = std::exchange(mask_, left);
    Value* rare = from_library();
    mask_ = outer;
    return ir_.CreateSelect(left, rare, usual);
  });
}

llvm::Value* Emitter::runtime_function(const Node& node, bool is_vector) {
  Value* arguments = stack(ir_.getDoubleTy(), std::ssize(node.operands) + 1);
  const auto compute = [&](Value* lane) -> Value* {
    for (std::int64_t k = 0; k < std::ssize(node.operands); ++k) {
      Value* value = values_[node[k]];
      if (value->getType()->isVectorTy()) value = ir_.CreateExtractElement(value, lane);
      ir_.CreateStore(value, element(arguments, integer(k)));
    }
    if (node.op == Op::External) {
      return call(node.get<runtime::ScalarFunction>().call, ir_.getDoubleTy(), {arguments});
    }
    return call(draw, ir_.getDoubleTy(),
                {constant_address(&node.get<runtime::RandomFunction>()), machine_, arguments});
  };
  return is_vector ? lane_by_lane(compute) : compute(nullptr);
}

// Whether a value could be computed here, by cheap nodes that come later. Adds those to `early`.
bool Emitter::can_emit_early(Id id, std::set<Id>& early) const {
  const Node& node = function_[id];
  if (values_[id] != nullptr || ir::is_buffer(node.op) || early.contains(id)) {
    return !ir::is_buffer(node.op) || (node.is_immutable_buffer() && buffers_.contains(id));
  }
  constexpr std::size_t most_early = 200;
  const bool can = early.size() < most_early && ir::can_speculate(function_, node) &&
                   ir::info(node.op).cost < ir::info(Op::Exp).cost &&
                   std::all_of(
                       node.operands.begin(), node.operands.end(),
                       [&](Id operand) { return can_emit_early(operand, early); });
  if (can) early.insert(id);
  return can;
}

// Scalar code often has several exps or logs that do not wait for each other, as in each step of a
// hidden Markov model. They share one vector.
bool Emitter::emit_side_by_side(Id id) {
  const Node& first = function_[id];
  if (lanes_ > 1 || (first.op != Op::Exp && first.op != Op::Log && first.op != Op::Log1p))
    return false;
  if (!ir_.getFastMathFlags().allowContract()) return false;
  constexpr std::ptrdiff_t farthest = 400;
  const std::span<const Id> nodes = nodes_from(id);
  const auto end = nodes.begin() + std::min(farthest, std::ssize(nodes));
  std::vector<Id> members;
  std::set<Id> early;
  for (auto other = nodes.begin();
       other != end && std::ssize(members) < 2 * base::processor().lanes; ++other) {
    if (function_[*other].op != first.op || values_[*other] != nullptr) continue;
    std::set<Id> more = early;
    if (!can_emit_early(function_[*other][0], more)) continue;
    early = std::move(more);
    members.push_back(*other);
  }
  if (std::ssize(members) < 2) return false;

  for (const Id node : early)
    values_[node] = function_[node].op == Op::Load ? emit_load(function_[node]) : emit_pure(node);
  const unsigned width = std::max<unsigned>(base::processor().lanes, std::bit_ceil(members.size()));
  Value* packed = ir_.CreateVectorSplat(width, values_[first[0]]);
  for (std::size_t k = 1; k < members.size(); ++k)
    packed = ir_.CreateInsertElement(packed, values_[function_[members[k]][0]], k);
  packed = library_function(first, packed, packed);
  for (std::size_t k = 0; k < members.size(); ++k)
    values_[members[k]] = ir_.CreateExtractElement(packed, k);
  return true;
}

llvm::Value* Emitter::emit_pure(Id id) {
  const Node& node = function_[id];
  const bool is_vector = shapes_[id] == Shape::Varying;
  switch (node.op) {
    case Op::Constant:
      return node.type == ir::Type::Real
                 ? llvm::ConstantFP::get(ir_.getDoubleTy(), node.value().real)
                 : llvm::ConstantInt::get(type_of(node.type), node.value().integer);
    case Op::WithPartials:
      return operand(node[0], is_vector);
    case Op::External:
      return runtime_function(node, is_vector);
    case Op::Select:
      if (is_in_scalar_loop() && std::isnan(function_.real(node[1]).value_or(0))) {
        return unless_rarely(values_[node[0]], values_[node[2]], [&] { return values_[node[1]]; });
      }
      return ir_.CreateSelect(values_[node[0]], operand(node[1], is_vector),
                              operand(node[2], is_vector));
    default:
      break;
  }
  Value* a = operand(node[0], is_vector);
  Value* b = node.operands.size() > 1 ? operand(node[1], is_vector) : a;
  return function_[node[0]].type == ir::Type::Real ? real_operation(node, a, b)
                                                   : integer_operation(node, a, b);
}

}  // namespace mixwell::jit
