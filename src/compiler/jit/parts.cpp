// A split loop becomes a function that runs one part, and a call that shares the parts out.

#include <llvm/IR/Module.h>

#include <algorithm>

#include "compiler/jit/emitter.hpp"

namespace mixwell::jit {
namespace {

bool is_whole(const ir::Partition::Sum& sum) {
  return std::ranges::all_of(sum.reach, [&](ir::Span reach) { return reach == sum.elements; });
}

}  // namespace

llvm::Value* Emitter::words_of(llvm::ArrayRef<Value*> values) {
  Value* words = stack(ir_.getInt64Ty(), std::ssize(values) + 1);
  for (std::int64_t k = 0; k < std::ssize(values); ++k)
    ir_.CreateStore(values[k], element(words, integer(k)));
  return words;
}

llvm::Value* Emitter::word_at(llvm::Type* type, Value* words, std::int64_t position) {
  return ir_.CreateLoad(type, element(words, integer(position)));
}

bool Emitter::is_slot_sum(const ir::Partition::Sum& sum) const {
  return function_.buffer_size(sum.buffer) == 1 && is_whole(sum);
}

llvm::Value* Emitter::zeroed_slot() {
  Value* slot = stack(ir_.getDoubleTy());
  ir_.CreateStore(llvm::ConstantFP::get(ir_.getDoubleTy(), 0), slot);
  return slot;
}

// Gives the part what the loop takes from outside, and returns what must be passed for that.
std::vector<llvm::Value*> Emitter::capture_for(Emitter& part, Id loop) {
  std::set<Id> taken = usage_.taken_from_outside({&loop, 1});
  // A slot whose address is handed over can no longer live in a register.
  for (const ir::Partition::Sum& sum : ir::partition_of(function_[loop])->sums) {
    if (is_slot_sum(sum)) taken.erase(sum.buffer);
  }
  Value* captures = part.word_at(ir_.getPtrTy(), part.arguments_, PartArguments::kCaptures);
  std::vector<Value*> passed;
  for (const Id id : taken) {
    const bool is_buffer = ir::is_buffer(function_[id].op);
    Value* value = is_buffer ? address_of(id) : values_[id];
    if (!llvm::isa<llvm::Constant>(value)) {
      passed.push_back(value);
      value = part.word_at(value->getType(), captures, std::ssize(passed) - 1);
    }
    (is_buffer ? part.buffers_[id].address : part.values_[id]) = value;
  }
  return passed;
}

void Emitter::emit_split(Id loop) {
  const ir::Partition& partition = *ir::partition_of(function_[loop]);
  Emitter part(facts_, *code_->getParent(), "");
  const std::vector<Value*> captures = capture_for(part, loop);
  part.emit_part(loop);

  std::vector<Value*> sums;
  for (const ir::Partition::Sum& sum : partition.sums)
    sums.push_back(is_slot_sum(sum) ? zeroed_slot() : address_of(sum.buffer));
  for (const ir::Partition::Plot& plot : partition.plots) sums.push_back(address_of(plot.buffer));
  for (const ir::Partition::Product& product : partition.products)
    sums.push_back(address_of(ir::call_arrays(function_[product.reverse])[2].adjoint));
  static_assert(sizeof(SplitCall) == 7 * sizeof(ir::Word));
  emit_split_call(words_of({constant_address(&partition), part.code_,
                            integer(part.plan_.fixed_words), integer(part.plan_.blocks),
                            values_[function_[loop][0]], words_of(captures), words_of(sums)}));
  for (std::size_t k = 0; k < partition.sums.size(); ++k) {
    if (!is_slot_sum(partition.sums[k])) continue;
    add_to_element(address_of(partition.sums[k].buffer), word_at(ir_.getDoubleTy(), sums[k], 0));
  }
}

void Emitter::emit_part(Id loop) {
  static_assert(sizeof(PartArguments) == 7 * sizeof(ir::Word));
  llvm::Type* pointer = ir_.getPtrTy();
  const auto field = [&](PartArguments::Field which) {
    return word_at(ir_.getInt64Ty(), arguments_, which);
  };
  part_ = {loop, field(PartArguments::kBegin), field(PartArguments::kEnd)};
  const auto tape = [&] { return ir_.CreateLoad(pointer, block_field(MemoryPlan::tape, 0)); };
  ir_.CreateStore(element(tape(), field(PartArguments::kTapeUsed)), tape_top_);

  Value* addresses = word_at(pointer, arguments_, PartArguments::kSums);
  std::vector<std::pair<Value*, std::int64_t>> slots;
  std::int64_t position = 0;
  for (const ir::Partition::Sum& sum : ir::partition_of(function_[loop])->sums) {
    Value* address = is_slot_sum(sum) ? slots.emplace_back(zeroed_slot(), position).first
                                      : word_at(pointer, addresses, position);
    ++position;
    for (const Id writer : sum.writers) part_.sums[{writer, sum.buffer}] = {address, is_whole(sum)};
  }

  emit_for(loop);

  for (const auto& [slot, at] : slots)
    add_to_element(word_at(pointer, addresses, at), word_at(ir_.getDoubleTy(), slot, 0));
  ir_.CreateStore(ir_.CreatePtrDiff(ir_.getDoubleTy(), ir_.CreateLoad(pointer, tape_top_), tape()),
                  element(arguments_, integer(PartArguments::kTapeUsed)));
  ir_.CreateRet(ir_.getInt8(static_cast<std::uint8_t>(ir::Status::Done)));
}

void Emitter::repeat_loop(Id loop, const std::function<void(Value*)>& body) {
  const Node& node = function_[loop];
  if (loop != part_.loop) return repeat(values_[node[0]], node.lanes, node.is_descending, body);
  repeat(ir_.CreateSub(part_.end, part_.begin), node.lanes, node.is_descending,
         [&](Value* step) { body(ir_.CreateNSWAdd(part_.begin, step)); });
}

llvm::Value* Emitter::target_of(Id writer, Id buffer) {
  const auto sum = part_.sums.find({writer, buffer});
  return sum != part_.sums.end() ? sum->second.address : address_of(buffer);
}

bool Emitter::owns_whole_range(Id writer) const {
  const Id buffer = function_[writer][0];
  if (part_.loop == ir::none || usage_.contains(part_.loop, buffer)) return true;
  const auto sum = part_.sums.find({writer, buffer});
  return sum != part_.sums.end() && sum->second.is_whole;
}

}  // namespace mixwell::jit
