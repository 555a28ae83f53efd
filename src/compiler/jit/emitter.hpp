#pragma once

// Translates the IR to LLVM's. A loop with lanes becomes vector code here: its values are scalars
// or vectors by their Shape, and its branches and its tail are masks.

#include <llvm/IR/IRBuilder.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "compiler/ir/lanes.hpp"
#include "compiler/ir/usage.hpp"
#include "compiler/jit/entry.hpp"

namespace mixwell::jit {

using ir::Id;
using ir::Node;
using ir::Op;
using ir::Shape;

inline const llvm::Align word_alignment(sizeof(ir::Word));
// In additions. A loop's body of no more than this is over before a sum can take its next term.
inline constexpr double cheap_body = 16;

class Emitter {
 public:
  Emitter(const ir::Function& function, llvm::Module& module, const std::string& name);
  // For a short function without lanes: nothing is fused, or given to the vector maths.
  void round_as_interpreted() { ir_.clearFastMathFlags(); }

  MemoryPlan emit();

 private:
  using Value = llvm::Value;

  // Shared with the emitters of split loops.
  struct Facts {
    explicit Facts(const ir::Function& source) : function(source), usage(source), shapes(source) {}
    const ir::Function& function;
    ir::Usage usage;
    ir::LaneShapes shapes;
  };

  // The split loop whose body is being emitted, and the iterations that one call of it runs.
  struct Part {
    struct Sum {
      Value* address;
      bool is_whole;  // every part has a copy of every element
    };
    Id loop = ir::none;
    Value *begin = nullptr, *end = nullptr;
    std::map<std::pair<Id, Id>, Sum> sums{};  // by writer and buffer
  };

  struct Buffer {
    Value* address = nullptr;
    // For one that Reserve sizes: its block, and where its address and size are kept.
    int block = 0;
    Value* address_slot = nullptr;
    Value* size_slot = nullptr;
    Value* mask = nullptr;  // the lanes that were active when it was allocated
  };

  // Each lane's own running totals for some elements of a buffer, added up after the loop.
  struct Totals {
    Id buffer;
    Id index;  // of the one element, if that is known before the loop
    std::int64_t first, count;
    Value* address;
    Id writer;  // one of those that add to them
    int lanes;  // fewer than the loop's if its vectors share one total
  };

  // Each lane's running product for one AccumulateLog, as a mantissa and a sum of exponents.
  struct Product {
    Value *mantissa, *exponent;
  };

  // emitter.cpp
  Emitter(std::shared_ptr<Facts> facts, llvm::Module& module, const std::string& name);
  void begin_function(llvm::Module& module, const std::string& name);
  void emit_region(ir::RegionId region);
  void emit_node(Id id);
  void emit_for(Id id);
  void emit_while(const Node& node);
  void emit_if(const Node& node);
  void emit_check(const Node& node);
  void repeat(Value* count, std::int64_t step, bool is_descending,
              const std::function<void(Value*)>& body);
  void when(Value* condition, bool is_rare, const std::function<void()>& body);
  void either(Value* condition, const std::function<void()>& body,
              const std::function<void()>& otherwise);
  void leave_if(Value* condition, Value* status);
  void masked(Value* condition, const std::function<void()>& body);
  Value* active(Value* condition);
  Value* any(Value* lanes);
  Value* widened(Id id);
  Value* operand(Id id, bool is_vector) { return is_vector ? widened(id) : values_[id]; }
  llvm::Type* type_of(ir::Type type, bool is_vector = false);
  Value* integer(std::int64_t value) { return ir_.getInt64(value); }
  Value* lane_numbers();
  Value* constant_address(const void* address);
  llvm::AllocaInst* stack(llvm::Type* type, std::int64_t count = 1);
  // The nodes of its region from this one on, as far as the section goes.
  [[nodiscard]] std::span<const Id> nodes_from(Id id) const;

  template <class Pointer>
  llvm::CallInst* call(Pointer function, llvm::Type* result, llvm::ArrayRef<Value*> arguments) {
    return call_address(reinterpret_cast<const void*>(function), result, arguments);
  }
  llvm::CallInst* call_address(const void* function, llvm::Type* result,
                               llvm::ArrayRef<Value*> arguments);

  // rounds.cpp
  // Whether a loop with lanes gains from sparing registers.
  [[nodiscard]] bool should_spare_registers() const;
  void emit_lanes(Id id);
  void leave_lanes(Id loop);
  // Switches off the lanes past the loop's end, or steps back. Returns the first lane's iteration.
  Value* mask_round(Id loop, Value* first);
  void emit_round(Id loop, Value* first);
  Value* distance_to_next_tile(Value* first);
  void fetch_ahead(const Node& load, Value* ahead);

  // calls.cpp
  void emit_call(Id id);
  void emit_call_in_lanes(Id id);
  // Charges a pass of a `while` loop to the work meter, by way of a slot for what is still owed.
  void emit_charge(const Node& loop, Value* owed);
  void emit_split_call(Value* split);
  void emit_output(const Node& node);
  [[nodiscard]] bool may_run_long(Id loop) const;
  void emit_poll();
  void leave_on_failure(Value* status);

  // memory.cpp
  void emit_argument(Id id);
  void emit_alloc(Id id);
  void emit_reserve(const Node& node);
  Value* emit_load(const Node& node);
  void emit_write(Id id);
  bool can_split_index(Id index) const;
  Value* index_in_lane(Id index, int lane);
  bool is_safe_in_every_lane(const Node& access) const;
  void add_to_element(Value* address, Value* term);
  void add_lane_by_lane(Value* base, Value* indices, Value* terms);
  void write_own_lanes(Value* base, Id index, std::int64_t first, Value* value, Value* mask,
                       bool adds);
  // Writes a whole vector, whose lanes outside the mask keep their values.
  void blend(Value* address, Value* value, Value* mask, bool adds);
  Value* own_lane_positions(Id index, std::int64_t first);
  Value* fixed_storage(Id buffer, llvm::Type* element, std::int64_t count);
  Value* block_storage(int block, Value* words);
  Value* block_field(int block, int field);
  void fill(Value* address, Value* words, const Node& alloc);
  Value* address_of(Id buffer);
  Value* element(Value* base, Value* index);
  Value* sum(Value* a, Value* b);

  // masks.cpp. An address is that of the first lane, or a vector with one for each.
  Value* load_active(llvm::Type* type, Value* address);
  void store_active(Value* value, Value* address);
  [[nodiscard]] bool must_imitate_masks() const;
  Value* addresses_or_spare(Value* address);
  void by_whole_or_lanes(Value* address, const std::function<void()>& whole,
                         const std::function<void(Value*)>& by_lanes);

  // totals.cpp
  void plan_totals(Id loop);
  void add_to_total(const Totals& total, Value* terms);
  void add_up_totals();
  void emit_log_factor(Id id);
  void add_up_products();

  // parts.cpp
  void emit_split(Id loop);
  void emit_part(Id loop);
  std::vector<Value*> capture_for(Emitter& part, Id loop);
  [[nodiscard]] bool is_slot_sum(const ir::Partition::Sum& sum) const;
  Value* zeroed_slot();
  Value* words_of(llvm::ArrayRef<Value*> values);
  Value* word_at(llvm::Type* type, Value* words, std::int64_t position);
  // Over the iterations of a For, or of this part of it.
  void repeat_loop(Id loop, const std::function<void(Value*)>& body);
  // The buffer as a node that writes it must see it, which may be this part's copy.
  Value* target_of(Id writer, Id buffer);
  // Whether no other thread touches what an accumulation's index could reach in any iteration.
  [[nodiscard]] bool owns_whole_range(Id writer) const;

  // sections.cpp
  [[nodiscard]] bool is_long(ir::RegionId region) const;
  void emit_sections(ir::RegionId region);
  void emit_section(std::span<const Id> nodes, const std::set<Id>& inputs);
  // The members that hold these nodes' values and addresses, where those are not constants.
  std::vector<Value**> handles_of(const std::set<Id>& ids);
  Value* home_of(Value** handle);

  // tape.cpp
  void emit_push(Id id);
  Value* emit_pop(Id id);

  // operations.cpp
  Value* emit_pure(Id id);
  Value* unless_rarely(Value* condition, Value* usual, const std::function<Value*()>& rare);
  [[nodiscard]] bool is_in_scalar_loop() const { return lanes_ == 1 && is_in_short_loop_; }
  bool emit_side_by_side(Id id);
  bool can_emit_early(Id id, std::set<Id>& early) const;
  Value* integer_operation(const Node& node, Value* a, Value* b);
  Value* real_operation(const Node& node, Value* a, Value* b);
  Value* library_function(const Node& node, Value* a, Value* b);
  Value* runtime_function(const Node& node, bool is_vector);
  Value* lane_by_lane(const std::function<Value*(Value*)>& compute);

  std::shared_ptr<Facts> facts_;
  const ir::Function& function_ = facts_->function;
  const ir::Usage& usage_ = facts_->usage;
  ir::LaneShapes& shapes_ = facts_->shapes;
  llvm::IRBuilder<> ir_;
  llvm::Function* code_;
  Value *machine_, *blocks_, *arguments_;
  Value *tape_top_, *tape_end_, *fixed_base_;
  MemoryPlan plan_;
  Part part_;
  std::int64_t frame_words_ = 0;

  std::vector<Value*> values_;
  std::map<Id, Buffer> buffers_;
  // Arguments of one element, which live on the stack until the function returns.
  std::vector<std::pair<Value*, Value*>> cached_arguments_;
  std::map<Value*, llvm::BasicBlock*> exits_;

  // The position of the current section's last node.
  int section_end_ = std::numeric_limits<int>::max();
  // What one section takes from another, and the words of fixed memory that carry it.
  std::set<Id> passed_on_;
  std::map<Value**, std::int64_t> homes_;

  int lanes_ = 1;
  // So short that the latency of one iteration, not its length, sets the pace.
  bool is_in_short_loop_ = false;
  Value* mask_ = nullptr;  // null while every lane is active
  // The last round steps back to end on the last iteration, so no lane is ever past the end.
  bool are_all_lanes_in_range_ = false;
  std::map<Id, Product> products_;
  std::vector<Totals> totals_;
  std::map<Id, std::size_t> totals_of_;  // by Accumulate
};

}  // namespace mixwell::jit
