// A loop with lanes, a round at a time.

#include <algorithm>

#include "base/machine.hpp"
#include "compiler/jit/emitter.hpp"

namespace mixwell::jit {
namespace {

// The body is compiled twice, so that only the last round has masks, if it runs so often or has so
// few nodes.
constexpr double many_rounds = 1000;
constexpr int short_body = 60;
// A column that is used again after this many nodes would have been spilled meanwhile.
constexpr int far_use = 12;
// Far enough to hide the wait for main memory.
constexpr int words_ahead = 256;
constexpr int words_per_prefetch = 8;

}  // namespace

// Without AVX-512, a mask takes a vector register, of which there are half as many. Split loops are
// long, so they gain on any processor.
bool Emitter::should_spare_registers() const {
  return part_.loop != ir::none || !base::processor().has_mask_registers;
}

void Emitter::emit_lanes(Id id) {
  const Node& node = function_[id];
  lanes_ = node.lanes;
  shapes_.enter(id);
  plan_totals(id);
  // A loop that pushes and the one that pops must agree on their rounds, whatever each knows.
  const bool uses_tape =
      function_.any_inside(id, [&](Id inner) { return ir::acts_on_machine(function_[inner].op); });
  are_all_lanes_in_range_ =
      function_[node[0]].range.low >= lanes_ && (!uses_tape || function_.integer(node[0]));

  const bool repays_copy = ir::expected_count(function_, id) / lanes_ >= many_rounds ||
                           usage_.end(id) - usage_.position(id) <= short_body;
  const auto whole_round = [&](Value* first) { emit_round(id, first); };
  const auto masked_round = [&](Value* first) { emit_round(id, mask_round(id, first)); };
  const bool is_worth_peeling =
      id == part_.loop ||
      (!base::processor().has_mask_registers && ir::expected_count(function_, id) >= 2 * lanes_);
  if (function_.integer(node[0]).value_or(1) % lanes_ == 0) {
    repeat_loop(id, whole_round);
    return leave_lanes(id);
  }
  if (!is_worth_peeling || !repays_copy || uses_tape) {
    repeat_loop(id, masked_round);
    return leave_lanes(id);
  }

  // The iterations are independent, so without a tape they may as well ascend.
  Value* begin = id == part_.loop ? part_.begin : integer(0);
  Value* end = id == part_.loop ? part_.end : values_[node[0]];
  Value* last = ir_.CreateAnd(end, integer(-lanes_));
  repeat(ir_.CreateSub(last, begin), lanes_, false, [&](Value* step) {
    whole_round(id == part_.loop ? ir_.CreateNSWAdd(begin, step) : step);
  });
  function_.walk_inside(id, [&](Id inner) { values_[inner] = nullptr; });
  Value* has_rest = ir_.CreateAnd(ir_.CreateICmpSLT(last, end), ir_.CreateICmpSGT(end, integer(0)));
  // A few iterations of a cheap body take less time than one round with masks.
  const base::Processor& processor = base::processor();
  if (processor.has_mask_registers || lanes_ > processor.lanes * processor.vectors_abreast ||
      !products_.empty() || ir::expected_cost(function_, node.body) > cheap_body) {
    when(has_rest, true, [&] { masked_round(last); });
    return leave_lanes(id);
  }
  leave_lanes(id);
  when(has_rest, false, [&] {
    repeat(ir_.CreateSub(end, last), 1, false, [&](Value* step) {
      values_[id] = ir_.CreateNSWAdd(last, step);
      emit_region(node.body);
    });
  });
}

void Emitter::leave_lanes(Id loop) {
  mask_ = nullptr;
  add_up_totals();
  add_up_products();
  shapes_.leave(loop);
  lanes_ = 1;
}

llvm::Value* Emitter::mask_round(Id loop, Value* first) {
  Value* count = values_[function_[loop][0]];
  if (!are_all_lanes_in_range_) {
    mask_ = ir_.CreateICmpSLT(lane_numbers(),
                              ir_.CreateVectorSplat(lanes_, ir_.CreateSub(count, first)));
    return first;
  }
  Value* start = ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, first,
                                           ir_.CreateSub(count, integer(lanes_)));
  Value* repeated = ir_.CreateSub(first, start);
  mask_ = base::processor().has_mask_registers
              ? ir_.CreateBitCast(
                    ir_.CreateTrunc(ir_.CreateShl(integer(-1), repeated), ir_.getIntNTy(lanes_)),
                    type_of(ir::Type::Bool, true))
              : ir_.CreateICmpSGE(lane_numbers(), ir_.CreateVectorSplat(lanes_, repeated));
  return start;
}

void Emitter::emit_round(Id loop, Value* first) {
  if (may_run_long(loop)) emit_poll();
  values_[loop] = first;
  const ir::RegionId body = function_[loop].body;
  if (!should_spare_registers()) return emit_region(body);

  const auto is_column = [&](Id id) {
    if (id == ir::none) return false;
    const Node& node = function_[id];
    return node.op == Op::Load && node.region == body && function_[node[0]].op == Op::Table &&
           shapes_[node[1]] == Shape::Consecutive;
  };
  const auto load_of = [&](Id id) {
    return is_column(id) ? llvm::dyn_cast<llvm::LoadInst>(values_[id]) : nullptr;
  };
  const auto columns = static_cast<double>(std::ranges::count_if(function_.in(body), is_column));
  const bool is_tiled = loop == part_.loop && ir::partition_of(function_[loop])->is_tiled;
  const bool is_streamed =
      is_tiled || columns * ir::expected_count(function_, loop) > ir::Partition::streamed_words;
  Value* ahead = is_tiled ? distance_to_next_tile(first) : integer(words_ahead);
  for (const Id id : function_.in(body)) {
    for (const Id operand : function_[id].operands) {
      const llvm::LoadInst* load = load_of(operand);
      if (load == nullptr || usage_.position(id) < usage_.position(operand) + far_use) continue;
      // It is volatile so that LLVM does not make one load of the two.
      values_[operand] = ir_.CreateAlignedLoad(load->getType(), load->getOperand(0), word_alignment,
                                               /*isVolatile=*/true);
    }
    emit_node(id);
    if (is_streamed && load_of(id) != nullptr) fetch_ahead(function_[id], ahead);
  }
}

llvm::Value* Emitter::distance_to_next_tile(Value* first) {
  const auto field = [&](PartArguments::Field which) {
    return word_at(ir_.getInt64Ty(), arguments_, which);
  };
  Value* done = ir_.CreateMul(ir_.CreateSub(first, part_.begin), field(PartArguments::kFetchPace));
  return ir_.CreateSub(ir_.CreateAdd(field(PartArguments::kFetchFrom),
                                     ir_.CreateAShr(done, PartArguments::pace_bits)),
                       first);
}

// The processor's own guesses fall behind when there are many columns.
void Emitter::fetch_ahead(const Node& load, Value* ahead) {
  Value* address = element(element(address_of(load[0]), ahead), values_[load[1]]);
  for (int word = 0; word < lanes_; word += words_per_prefetch) {
    // To read, into the second-level cache, data.
    ir_.CreateIntrinsic(
        llvm::Intrinsic::prefetch, {ir_.getPtrTy()},
        {element(address, integer(word)), ir_.getInt32(0), ir_.getInt32(2), ir_.getInt32(1)});
  }
}

}  // namespace mixwell::jit
