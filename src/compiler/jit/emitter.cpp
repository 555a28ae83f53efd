#include "compiler/jit/emitter.hpp"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <utility>

namespace mixwell::jit {

using ir::Status;

Emitter::Emitter(const ir::Function& function, llvm::Module& module, const std::string& name)
    : Emitter(std::make_shared<Facts>(function), module, name) {}

Emitter::Emitter(std::shared_ptr<Facts> facts, llvm::Module& module, const std::string& name)
    : facts_(std::move(facts)), ir_(module.getContext()), values_(function_.nodes.size()) {
  llvm::FastMathFlags flags;
  flags.setAllowContract();
  ir_.setFastMathFlags(flags);
  begin_function(module, name);
  llvm::Type* pointer = ir_.getPtrTy();
  Value* tape = ir_.CreateLoad(pointer, block_field(MemoryPlan::tape, 0));
  Value* capacity = ir_.CreateLoad(ir_.getInt64Ty(), block_field(MemoryPlan::tape, 1));
  ir_.CreateStore(tape, tape_top_ = stack(pointer));
  ir_.CreateStore(element(tape, capacity), tape_end_ = stack(pointer));
}

void Emitter::begin_function(llvm::Module& module, const std::string& name) {
  llvm::Type* pointer = ir_.getPtrTy();
  code_ = llvm::Function::Create(
      llvm::FunctionType::get(ir_.getInt8Ty(), {pointer, pointer, pointer}, false),
      name.empty() ? llvm::Function::InternalLinkage : llvm::Function::ExternalLinkage, name,
      module);
  code_->setDoesNotThrow();
  // Callers on Apple's processors count on it.
  code_->addRetAttr(llvm::Attribute::ZExt);
  code_->addFnAttr("prefer-vector-width", "512");
  code_->addFnAttr("min-legal-vector-width", "512");
  machine_ = code_->getArg(0);
  blocks_ = code_->getArg(1);
  arguments_ = code_->getArg(2);
  ir_.SetInsertPoint(llvm::BasicBlock::Create(ir_.getContext(), "", code_));

  fixed_base_ = ir_.CreateLoad(pointer, block_field(MemoryPlan::fixed, 0));
}

MemoryPlan Emitter::emit() {
  emit_region(ir::root);
  for (const auto& [cached, argument] : cached_arguments_) {
    ir_.CreateStore(ir_.CreateLoad(ir_.getDoubleTy(), cached), argument);
  }
  ir_.CreateRet(ir_.getInt8(static_cast<std::uint8_t>(Status::Done)));
  return plan_;
}

llvm::Type* Emitter::type_of(ir::Type type, bool is_vector) {
  llvm::Type* scalar = type == ir::Type::Real  ? ir_.getDoubleTy()
                       : type == ir::Type::Int ? static_cast<llvm::Type*>(ir_.getInt64Ty())
                                               : ir_.getInt1Ty();
  return is_vector ? llvm::FixedVectorType::get(scalar, lanes_) : scalar;
}

llvm::Value* Emitter::constant_address(const void* address) {
  return ir_.CreateIntToPtr(ir_.getInt64(reinterpret_cast<std::uintptr_t>(address)),
                            ir_.getPtrTy());
}

llvm::AllocaInst* Emitter::stack(llvm::Type* type, std::int64_t count) {
  llvm::BasicBlock& entry = code_->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin())
      .CreateAlloca(count == 1 ? type : llvm::ArrayType::get(type, count));
}

std::span<const Id> Emitter::nodes_from(Id id) const {
  const std::vector<Id>& nodes = function_.in(function_[id].region);
  const auto position = [this](Id node) { return usage_.position(node); };
  return {std::ranges::lower_bound(nodes, position(id), {}, position),
          std::ranges::upper_bound(nodes, section_end_, {}, position)};
}

llvm::CallInst* Emitter::call_address(const void* function, llvm::Type* result,
                                      llvm::ArrayRef<Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (const Value* argument : arguments) types.push_back(argument->getType());
  llvm::CallInst* made = ir_.CreateCall(llvm::FunctionType::get(result, types, false),
                                        constant_address(function), arguments);
  made->setDoesNotThrow();
  return made;
}

llvm::Value* Emitter::lane_numbers() {
  llvm::SmallVector<llvm::Constant*> numbers;
  for (int lane = 0; lane < lanes_; ++lane) numbers.push_back(ir_.getInt64(lane));
  return llvm::ConstantVector::get(numbers);
}

llvm::Value* Emitter::widened(Id id) {
  if (shapes_[id] == Shape::Varying) return values_[id];
  Value* splat = ir_.CreateVectorSplat(lanes_, values_[id]);
  return shapes_[id] == Shape::Uniform ? splat : ir_.CreateAdd(splat, lane_numbers());
}

llvm::Value* Emitter::active(Value* condition) {
  return mask_ != nullptr ? ir_.CreateAnd(mask_, condition) : condition;
}

llvm::Value* Emitter::any(Value* lanes) {
  // A loop's totals may be narrower than its rounds.
  const unsigned width = llvm::cast<llvm::FixedVectorType>(lanes->getType())->getNumElements();
  return ir_.CreateIsNotNull(ir_.CreateBitCast(lanes, ir_.getIntNTy(width)));
}

void Emitter::when(Value* condition, bool is_rare, const std::function<void()>& body) {
  auto* taken = llvm::BasicBlock::Create(ir_.getContext(), "", code_);
  auto* after = llvm::BasicBlock::Create(ir_.getContext(), "", code_);
  ir_.CreateCondBr(
      condition, taken, after,
      is_rare ? llvm::MDBuilder(ir_.getContext()).createUnlikelyBranchWeights() : nullptr);
  ir_.SetInsertPoint(taken);
  body();
  ir_.CreateBr(after);
  ir_.SetInsertPoint(after);
}

void Emitter::either(Value* condition, const std::function<void()>& body,
                     const std::function<void()>& otherwise) {
  auto* taken = llvm::BasicBlock::Create(ir_.getContext(), "", code_);
  auto* other = llvm::BasicBlock::Create(ir_.getContext(), "", code_);
  auto* after = llvm::BasicBlock::Create(ir_.getContext(), "", code_);
  ir_.CreateCondBr(condition, taken, other);
  for (const auto& [block, fill_in] : {std::pair(taken, &body), {other, &otherwise}}) {
    ir_.SetInsertPoint(block);
    (*fill_in)();
    ir_.CreateBr(after);
  }
  ir_.SetInsertPoint(after);
}

void Emitter::leave_if(Value* condition, Value* status) {
  llvm::BasicBlock*& exit = exits_[status];
  if (exit == nullptr) {
    exit = llvm::BasicBlock::Create(ir_.getContext(), "", code_);
    llvm::IRBuilder<>(exit).CreateRet(status);
  }
  auto* after = llvm::BasicBlock::Create(ir_.getContext(), "", code_);
  ir_.CreateCondBr(condition, exit, after,
                   llvm::MDBuilder(ir_.getContext()).createUnlikelyBranchWeights());
  ir_.SetInsertPoint(after);
}

// Uniform work inside may rely on the condition, so it is skipped when no lane is active.
void Emitter::masked(Value* condition, const std::function<void()>& body) {
  Value* outer = mask_;
  mask_ = active(condition);
  when(any(mask_), false, body);
  mask_ = outer;
}

void Emitter::repeat(Value* count, std::int64_t step, bool is_descending,
                     const std::function<void(Value*)>& body) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(count);
      known != nullptr && known->getSExtValue() > 0 && known->getSExtValue() <= step) {
    body(integer(0));
    return;
  }
  when(ir_.CreateICmpSGT(count, integer(0)), false, [&] {
    Value* first = is_descending ? ir_.CreateAnd(ir_.CreateSub(count, integer(1)), integer(-step))
                                 : integer(0);
    llvm::BasicBlock* before = ir_.GetInsertBlock();
    auto* top = llvm::BasicBlock::Create(ir_.getContext(), "", code_);
    ir_.CreateBr(top);
    ir_.SetInsertPoint(top);
    llvm::PHINode* index = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    index->addIncoming(first, before);
    body(index);
    Value* next = ir_.CreateNSWAdd(index, integer(is_descending ? -step : step));
    index->addIncoming(next, ir_.GetInsertBlock());
    auto* after = llvm::BasicBlock::Create(ir_.getContext(), "", code_);
    ir_.CreateCondBr(
        is_descending ? ir_.CreateICmpSGE(next, integer(0)) : ir_.CreateICmpSLT(next, count), top,
        after);
    ir_.SetInsertPoint(after);
  });
}

void Emitter::emit_for(Id id) {
  const Node& node = function_[id];
  if (node.lanes > 1) {
    emit_lanes(id);
  } else if (shapes_[node[0]] == Shape::Uniform) {
    constexpr int longest_short_loop = 40;
    const bool outer = std::exchange(is_in_short_loop_,
                                     usage_.end(id) - usage_.position(id) <= longest_short_loop);
    repeat_loop(id, [&](Value* index) {
      if (may_run_long(id)) emit_poll();
      values_[id] = index;
      emit_region(node.body);
    });
    is_in_short_loop_ = outer;
  } else {
    Value* counts = widened(node[0]);
    if (mask_ != nullptr) {
      counts = ir_.CreateSelect(mask_, counts, llvm::Constant::getNullValue(counts->getType()));
    }
    Value* outer = mask_;
    repeat(ir_.CreateIntMaxReduce(counts, true), 1, node.is_descending, [&](Value* index) {
      values_[id] = index;
      mask_ = ir_.CreateICmpSLT(ir_.CreateVectorSplat(lanes_, index), counts);
      emit_region(node.body);
    });
    mask_ = outer;
  }
}

void Emitter::emit_while(const Node& node) {
  auto* top = llvm::BasicBlock::Create(ir_.getContext(), "", code_);
  auto* body = llvm::BasicBlock::Create(ir_.getContext(), "", code_);
  auto* after = llvm::BasicBlock::Create(ir_.getContext(), "", code_);
  Value* owed = stack(ir_.getInt64Ty());
  ir_.CreateStore(integer(0), owed);
  ir_.CreateBr(top);
  ir_.SetInsertPoint(top);
  ir_.CreateCondBr(ir_.CreateIsNotNull(ir_.CreateLoad(ir_.getInt64Ty(), address_of(node[0]))), body,
                   after);
  ir_.SetInsertPoint(body);
  emit_poll();
  emit_charge(node, owed);
  emit_region(node.body);
  ir_.CreateBr(top);
  ir_.SetInsertPoint(after);
}

void Emitter::emit_if(const Node& node) {
  Value* condition = values_[node[0]];
  if (shapes_[node[0]] != Shape::Uniform) {
    for (const bool is_body : {!node.is_descending, node.is_descending}) {
      const ir::RegionId region = is_body ? node.body : node.otherwise;
      if (function_.in(region).empty()) continue;
      masked(is_body ? condition : ir_.CreateNot(condition), [&] { emit_region(region); });
    }
    return;
  }
  either(condition, [&] { emit_region(node.body); }, [&] { emit_region(node.otherwise); });
}

void Emitter::emit_check(const Node& node) {
  Value* fails = ir_.CreateNot(values_[node[0]]);
  leave_if(shapes_[node[0]] == Shape::Uniform ? fails : any(active(fails)),
           ir_.getInt8(static_cast<std::uint8_t>(node.status())));
}

void Emitter::emit_node(Id id) {
  const Node& node = function_[id];
  switch (node.op) {
    case Op::Table:
      buffers_[id].address = constant_address(node.get<ir::Table>().values.data());
      break;
    case Op::Argument:
      emit_argument(id);
      break;
    case Op::Alloc:
      emit_alloc(id);
      break;
    case Op::Reserve:
      emit_reserve(node);
      break;
    case Op::Size:
      values_[id] = usage_.is_reserved(node[0])
                        ? ir_.CreateLoad(ir_.getInt64Ty(), buffers_[node[0]].size_slot)
                        : values_[function_[node[0]][0]];
      break;
    case Op::Load:
      if (values_[id] == nullptr) values_[id] = emit_load(node);
      break;
    case Op::Store:
    case Op::Accumulate:
      emit_write(id);
      break;
    case Op::AccumulateLog:
      emit_log_factor(id);
      break;
    case Op::Call:
    case Op::CallReverse:
      lanes_ > 1 ? emit_call_in_lanes(id) : emit_call(id);
      break;
    case Op::For:
      ir::partition_of(node) != nullptr ? emit_split(id) : emit_for(id);
      break;
    case Op::While:
      emit_while(node);
      break;
    case Op::If:
      emit_if(node);
      break;
    case Op::Check:
      emit_check(node);
      break;
    case Op::Draw:
      values_[id] = runtime_function(node, false);
      break;
    case Op::Push:
      emit_push(id);
      break;
    case Op::Pop:
      values_[id] = emit_pop(id);
      break;
    case Op::Write:
    case Op::Print:
    case Op::Record:
    case Op::Export:
      emit_output(node);
      break;
    default:
      if (values_[id] == nullptr && !emit_side_by_side(id)) values_[id] = emit_pure(id);
  }
}

void Emitter::emit_region(ir::RegionId region) {
  if (is_long(region)) return emit_sections(region);
  for (const Id id : function_.in(region)) emit_node(id);
}

}  // namespace mixwell::jit
