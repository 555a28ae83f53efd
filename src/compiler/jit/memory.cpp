// Buffers. One that belongs to the lanes of a loop is stored element by element, with the lanes of
// each side by side.

#include <algorithm>

#include "compiler/ir/linear.hpp"
#include "compiler/jit/emitter.hpp"

namespace mixwell::jit {
namespace {

using ir::Word;
using runtime::Block;

constexpr std::int64_t most_stack_words = 512;
// Of all arrays together, so that a long program cannot overflow a thread's stack.
constexpr std::int64_t most_frame_words = 16384;
// More than any block can hold, yet too few to overflow when lanes and bytes multiply them.
constexpr std::int64_t too_many_words = std::int64_t{1} << 40;
constexpr std::int64_t most_unrolled_fill = 16;
constexpr std::int64_t cache_line_words = 8;

std::int64_t grow(runtime::Machine* machine, Block* block, std::int64_t words) {
  if (block->reserve(words)) return 1;
  machine->text = runtime::out_of_memory;
  return 0;
}

void fill_words(Word* words, std::int64_t count, std::int64_t bits) {
  std::fill_n(words, count, Word{.integer = bits});
}

}  // namespace

llvm::Value* Emitter::element(Value* base, Value* index) {
  return ir_.CreateGEP(ir_.getDoubleTy(), base, index);
}

llvm::Value* Emitter::sum(Value* a, Value* b) {
  if (!a->getType()->isFPOrFPVectorTy()) return ir_.CreateAdd(a, b);
  Value* total = ir_.CreateFAdd(a, b);
  // Lets the zero that starts a sum fold away.
  if (auto* addition = llvm::dyn_cast<llvm::Instruction>(total))
    addition->setHasNoSignedZeros(true);
  return total;
}

llvm::Value* Emitter::block_field(int block, int field) {
  static_assert(sizeof(Block) == 2 * sizeof(Word));
  return element(blocks_, integer(2 * block + field));
}

llvm::Value* Emitter::address_of(Id buffer) {
  const Buffer& held = buffers_[buffer];
  return held.address != nullptr ? held.address : ir_.CreateLoad(ir_.getPtrTy(), held.address_slot);
}

llvm::Value* Emitter::fixed_storage(Id buffer, llvm::Type* element_type, std::int64_t count) {
  const std::int64_t words = count * (element_type->isVectorTy() ? lanes_ : 1);
  const bool fits =
      count <= 1 || (words <= most_stack_words && frame_words_ + words <= most_frame_words);
  if (fits && !passed_on_.contains(buffer)) {
    frame_words_ += count > 1 ? words : 0;
    llvm::AllocaInst* storage = stack(element_type, std::max<std::int64_t>(count, 1));
    if (words >= cache_line_words)
      storage->setAlignment(llvm::Align(cache_line_words * sizeof(Word)));
    return storage;
  }
  const std::int64_t first =
      (plan_.fixed_words + cache_line_words - 1) / cache_line_words * cache_line_words;
  plan_.fixed_words = first + (words / cache_line_words + 1) * cache_line_words;
  return element(fixed_base_, integer(first));
}

llvm::Value* Emitter::block_storage(int block, Value* words) {
  when(ir_.CreateICmpSGT(words, ir_.CreateLoad(ir_.getInt64Ty(), block_field(block, 1))), true,
       [&] {
         Value* has_grown = call(grow, ir_.getInt64Ty(), {machine_, block_field(block, 0), words});
         leave_if(ir_.CreateIsNull(has_grown), ir_.getInt8(static_cast<int>(ir::Status::Fatal)));
       });
  return ir_.CreateLoad(ir_.getPtrTy(), block_field(block, 0));
}

void Emitter::fill(Value* address, Value* words, const Node& alloc) {
  if (alloc.fill == ir::Fill::Nothing) return;
  const bool is_vector = lanes_ > 1;
  const Word value = ir::fill_value(alloc.fill, alloc.type);
  llvm::Type* type = type_of(alloc.type, is_vector);
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(words);
  if (known != nullptr && known->getSExtValue() <= most_unrolled_fill * lanes_) {
    Value* filler = alloc.type == ir::Type::Real
                        ? llvm::ConstantFP::get(type, value.real)
                        : llvm::ConstantInt::get(type, value.integer, true);
    for (std::int64_t at = 0; at < known->getSExtValue(); at += lanes_) {
      ir_.CreateAlignedStore(filler, element(address, integer(at)), word_alignment);
    }
  } else if (alloc.fill == ir::Fill::Zero || alloc.type == ir::Type::Real) {
    // All ones is a NaN.
    ir_.CreateMemSet(address, ir_.getInt8(alloc.fill == ir::Fill::Zero ? 0 : 0xff),
                     ir_.CreateMul(words, integer(sizeof(Word))), word_alignment);
  } else {
    call(fill_words, ir_.getVoidTy(), {address, words, integer(value.integer)});
  }
}

void Emitter::emit_argument(Id id) {
  const Node& node = function_[id];
  Value* address = ir_.CreateLoad(ir_.getPtrTy(), element(arguments_, integer(node.position())));
  if (function_.buffer_size(id) == 1 && !node.is_read_only && usage_.writers(id).size() > 1 &&
      function_[usage_.writers(id).back()].op == Op::Accumulate && !is_long(ir::root)) {
    Value* cached = stack(ir_.getDoubleTy());
    ir_.CreateStore(ir_.CreateLoad(ir_.getDoubleTy(), address), cached);
    cached_arguments_.emplace_back(cached, address);
    address = cached;
  }
  fill(address, values_[node[0]], node);
  buffers_[id].address = address;
}

void Emitter::emit_alloc(Id id) {
  const Node& node = function_[id];
  Buffer& buffer = buffers_[id] = {.mask = mask_};
  if (usage_.is_reserved(id)) {
    buffer.block = plan_.blocks++;
    ir_.CreateStore(fixed_base_, buffer.address_slot = fixed_storage(id, ir_.getPtrTy(), 1));
    ir_.CreateStore(integer(0), buffer.size_slot = fixed_storage(id, ir_.getInt64Ty(), 1));
    return;
  }
  Value* count = values_[node[0]];
  if (function_.buffer_size(id) || shapes_[node[0]] != Shape::Uniform) {
    const auto most = static_cast<std::int64_t>(
        std::clamp<double>(function_[node[0]].range.high, 0, too_many_words));
    buffer.address = fixed_storage(id, type_of(node.type, lanes_ > 1), most);
    count = integer(most * lanes_);
  } else {
    if (lanes_ > 1)
      count = ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, count, integer(too_many_words));
    count = ir_.CreateMul(ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, count, integer(0)),
                          integer(lanes_));
    buffer.address = block_storage(plan_.blocks++, count);
  }
  fill(buffer.address, count, node);
}

void Emitter::emit_reserve(const Node& node) {
  const Buffer& buffer = buffers_[node[0]];
  Value* address = block_storage(buffer.block, values_[node[1]]);
  ir_.CreateStore(address, buffer.address_slot);
  ir_.CreateStore(values_[node[1]], buffer.size_slot);
  fill(address, values_[node[1]], function_[node[0]]);
}

llvm::Value* Emitter::own_lane_positions(Id index, std::int64_t first) {
  const bool is_vector = shapes_[index] != Shape::Uniform;
  Value* position = operand(index, is_vector);
  position = ir_.CreateSub(position, llvm::ConstantInt::get(position->getType(), first));
  position = ir_.CreateMul(position, llvm::ConstantInt::get(position->getType(), lanes_));
  return is_vector ? ir_.CreateAdd(position, lane_numbers()) : position;
}

// Whether each lane's index is quick to find by scalar code, which beats a gather instruction.
bool Emitter::can_split_index(Id index) const {
  const Node& node = function_[index];
  if (shapes_[index] != Shape::Varying) return true;
  if (node.op == Op::Load) return function_[node[0]].op == Op::Table && is_safe_in_every_lane(node);
  return (node.op == Op::Add || node.op == Op::Mul) && can_split_index(node[0]) &&
         can_split_index(node[1]);
}

llvm::Value* Emitter::index_in_lane(Id index, int lane) {
  const Node& node = function_[index];
  if (shapes_[index] == Shape::Uniform) return values_[index];
  if (shapes_[index] == Shape::Consecutive) return ir_.CreateAdd(values_[index], integer(lane));
  Value* second = index_in_lane(node[1], lane);
  if (node.op == Op::Load)
    return ir_.CreateLoad(ir_.getInt64Ty(), element(address_of(node[0]), second));
  Value* first = index_in_lane(node[0], lane);
  return node.op == Op::Add ? ir_.CreateAdd(first, second) : ir_.CreateMul(first, second);
}

bool Emitter::is_safe_in_every_lane(const Node& access) const {
  const bool is_in_bounds =
      mask_ == nullptr ||
      (are_all_lanes_in_range_ && ir::is_in_bounds_at_any_step(function_, access[0], access[1]));
  return is_in_bounds && can_split_index(access[1]);
}

llvm::Value* Emitter::emit_load(const Node& node) {
  Value* base = address_of(node[0]);
  const Shape index = shapes_[node[1]];
  const bool is_own = shapes_[node[0]] == Shape::Varying;
  if (!is_own && index == Shape::Uniform) {
    return ir_.CreateLoad(type_of(node.type), element(base, values_[node[1]]));
  }
  llvm::Type* type = type_of(node.type, true);
  const bool is_safe = !is_own && is_safe_in_every_lane(node);
  if (is_safe && index == Shape::Varying) {
    Value* gathered = llvm::PoisonValue::get(type);
    for (int lane = 0; lane < lanes_; ++lane) {
      Value* loaded =
          ir_.CreateLoad(type_of(node.type), element(base, index_in_lane(node[1], lane)));
      gathered = ir_.CreateInsertElement(gathered, loaded, lane);
    }
    return gathered;
  }
  Value* address = element(base, is_own ? own_lane_positions(node[1], 0) : values_[node[1]]);
  if (!address->getType()->isVectorTy() && (is_own || is_safe))
    return ir_.CreateAlignedLoad(type, address, word_alignment);
  return load_active(type, address);
}

void Emitter::add_to_element(Value* address, Value* term) {
  if (term->getType()->isVectorTy()) {
    if (term->getType()->isFPOrFPVectorTy()) {
      llvm::CallInst* total =
          ir_.CreateFAddReduce(llvm::ConstantFP::get(ir_.getDoubleTy(), -0.0), term);
      total->setHasAllowReassoc(true);
      term = total;
    } else {
      term = ir_.CreateAddReduce(term);
    }
  }
  ir_.CreateStore(sum(ir_.CreateLoad(term->getType(), address), term), address);
}

// Indices may repeat among the lanes.
void Emitter::add_lane_by_lane(Value* base, Value* indices, Value* terms) {
  llvm::Type* scalar = terms->getType()->getScalarType();
  Value* addresses = addresses_or_spare(element(base, indices));
  // Going through memory is quicker than taking the vectors apart in registers.
  Value* spilled_addresses = stack(addresses->getType());
  Value* spilled_terms = stack(terms->getType());
  ir_.CreateStore(addresses, spilled_addresses, true);
  ir_.CreateStore(terms, spilled_terms, true);
  for (int lane = 0; lane < lanes_; ++lane) {
    add_to_element(ir_.CreateLoad(ir_.getPtrTy(), element(spilled_addresses, integer(lane)), true),
                   ir_.CreateLoad(scalar, element(spilled_terms, integer(lane)), true));
  }
}

void Emitter::write_own_lanes(Value* base, Id index, std::int64_t first, Value* value, Value* mask,
                              bool adds) {
  Value* positions = own_lane_positions(index, first);
  if (shapes_[index] != Shape::Uniform) {
    if (adds) {
      add_lane_by_lane(base, positions, value);
    } else {
      store_active(value, element(base, positions));
    }
    return;
  }
  blend(element(base, positions), value, mask, adds);
}

void Emitter::blend(Value* address, Value* value, Value* mask, bool adds) {
  Value* old = ir_.CreateAlignedLoad(value->getType(), address, word_alignment);
  if (adds) value = sum(old, value);
  ir_.CreateAlignedStore(mask != nullptr ? ir_.CreateSelect(mask, value, old) : value, address,
                         word_alignment);
}

void Emitter::emit_write(Id id) {
  const Node& node = function_[id];
  const bool adds = node.op == Op::Accumulate;
  Value* base = target_of(id, node[0]);
  Value* value = operand(node[2], lanes_ > 1);
  if (shapes_[node[0]] == Shape::Varying) {
    write_own_lanes(base, node[1], 0, value, mask_ == buffers_[node[0]].mask ? nullptr : mask_,
                    adds);
    return;
  }
  const auto planned = totals_of_.find(id);
  if (adds && shapes_[node[1]] == Shape::Varying && is_safe_in_every_lane(node)) {
    Value* zero = llvm::Constant::getNullValue(value->getType());
    Value* terms = stack(value->getType());
    ir_.CreateStore(mask_ != nullptr ? ir_.CreateSelect(mask_, value, zero) : value, terms, true);
    for (int lane = 0; lane < lanes_; ++lane) {
      Value* index = index_in_lane(node[1], lane);
      if (planned != totals_of_.end()) {
        const Totals& totals = totals_[planned->second];
        base = totals.address;
        index = ir_.CreateAdd(ir_.CreateMul(index, integer(lanes_)),
                              integer(lane - totals.first * lanes_));
      }
      add_to_element(element(base, index), ir_.CreateLoad(value->getType()->getScalarType(),
                                                          element(terms, integer(lane)), true));
    }
    return;
  }
  if (planned != totals_of_.end()) {
    const Totals& totals = totals_[planned->second];
    if (totals.index != ir::none) {
      add_to_total(totals, value);
    } else {
      write_own_lanes(totals.address, node[1], totals.first, value, mask_, true);
    }
    return;
  }

  Value* zero = llvm::Constant::getNullValue(value->getType());
  Value* index = values_[node[1]];
  const Shape shape = shapes_[node[1]];
  if (shape == Shape::Varying && adds) {
    add_lane_by_lane(base, index, value);
  } else if (shape == Shape::Varying) {
    store_active(value, element(base, index));
  } else if (shape == Shape::Uniform && adds) {
    add_to_element(element(base, index),
                   mask_ != nullptr ? ir_.CreateSelect(mask_, value, zero) : value);
  } else if (Value* address = element(base, index);
             must_imitate_masks() && part_.loop == ir::none && is_safe_in_every_lane(node)) {
    // No other thread is near, so inactive lanes may write back what they found.
    blend(address, value, mask_, adds);
  } else {
    store_active(adds ? sum(load_active(value->getType(), address), value) : value, address);
  }
}

}  // namespace mixwell::jit
