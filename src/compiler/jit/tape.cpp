// The tape: a stack of the values that a backward sweep needs.

#include <algorithm>

#include "compiler/jit/emitter.hpp"

namespace mixwell::jit {

void Emitter::emit_push(Id id) {
  const auto words_of = [&](Id push) {
    return shapes_[function_[push][0]] == Shape::Varying ? lanes_ : 1;
  };
  // One test of the tape's capacity serves a whole run of pushes.
  const std::span<const Id> rest = nodes_from(id);
  const auto is_push = [&](Id other) { return function_[other].op == Op::Push; };
  // A section may have ended within the run.
  if (id == function_.in(function_[id].region).front() || !is_push(rest.data()[-1]) ||
      is_long(function_[id].region)) {
    std::int64_t words = 0;
    std::for_each(rest.begin(), std::ranges::find_if_not(rest, is_push),
                  [&](Id push) { words += words_of(push); });
    Value* top = ir_.CreateLoad(ir_.getPtrTy(), tape_top_);
    Value* end = ir_.CreateLoad(ir_.getPtrTy(), tape_end_);
    when(ir_.CreateICmpUGT(element(top, integer(words)), end), true, [&] {
      Value* start = ir_.CreateLoad(ir_.getPtrTy(), block_field(MemoryPlan::tape, 0));
      Value* used = ir_.CreatePtrDiff(ir_.getDoubleTy(), top, start);
      start = block_storage(MemoryPlan::tape, ir_.CreateAdd(used, integer(words)));
      ir_.CreateStore(element(start, used), tape_top_);
      ir_.CreateStore(
          element(start, ir_.CreateLoad(ir_.getInt64Ty(), block_field(MemoryPlan::tape, 1))),
          tape_end_);
    });
  }
  Value* value = values_[function_[id][0]];
  if (function_[function_[id][0]].type == ir::Type::Bool) {
    value = ir_.CreateSExt(value, type_of(ir::Type::Int, words_of(id) > 1));
  }
  Value* top = ir_.CreateLoad(ir_.getPtrTy(), tape_top_);
  ir_.CreateAlignedStore(value, top, word_alignment);
  ir_.CreateStore(element(top, integer(words_of(id))), tape_top_);
}

llvm::Value* Emitter::emit_pop(Id id) {
  const ir::Type type = function_[id].type;
  const bool is_vector = shapes_[id] == Shape::Varying;
  Value* top =
      element(ir_.CreateLoad(ir_.getPtrTy(), tape_top_), integer(is_vector ? -lanes_ : -1));
  ir_.CreateStore(top, tape_top_);
  Value* value = ir_.CreateAlignedLoad(
      type_of(type == ir::Type::Bool ? ir::Type::Int : type, is_vector), top, word_alignment);
  return type == ir::Type::Bool ? ir_.CreateIsNotNull(value) : value;
}

}  // namespace mixwell::jit
