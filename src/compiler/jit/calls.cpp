// Calls from compiled code into the runtime: operations, output, and requests to stop.

#include <algorithm>
#include <exception>
#include <new>

#include "base/interrupt.hpp"
#include "base/memory.hpp"
#include "base/work_meter.hpp"
#include "compiler/jit/emitter.hpp"
#include "compiler/runtime/data_products.hpp"
#include "compiler/runtime/search.hpp"
#include "mixwell/error.hpp"

namespace mixwell::jit {
namespace {

using ir::Status;
using runtime::Machine;

// About a second's work.
constexpr double most_unwatched_steps = 1 << 28;
// A `while` loop calls the work meter only after so many additions, so a short one never does.
constexpr std::int64_t least_charge = 1 << 14;

// No exception may cross compiled code. A request to stop stands, for the outermost caller to find.
template <class Work>
Status guarded(Machine* machine, const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    machine->text = runtime::out_of_memory;
  } catch (const std::exception& error) {
    machine->text = error.what();
  } catch (const Stopped&) {
    machine->text = "interrupted";
  }
  return Status::Fatal;
}

Status run_operation(const runtime::Operation* operation, Machine* machine,
                     const runtime::Array* arrays, std::size_t count, std::int64_t is_reverse) {
  return guarded(machine, [&] {
    return is_reverse != 0 ? operation->reverse(*machine, {arrays, count})
                           : operation->forward(*machine, {arrays, count});
  });
}

Status run_in_lanes(const runtime::Search* search, Machine* machine,
                    const runtime::ArrayInLanes* arrays, std::size_t count, std::uint64_t active,
                    std::int64_t is_reverse) {
  return guarded(machine, [&] {
    return call_in_lanes(*search, *machine, {arrays, count}, active, is_reverse != 0);
  });
}

Status charge(std::int64_t work) {
  return base::spend_work(work) ? Status::Done : Status::Rejected;
}

Status run_split(const SplitCall* call, Machine* machine) {
  return guarded(machine, [&] { return run_split_loop(*call, *machine); });
}

std::int64_t must_stop() {
  return StopScope::current() != nullptr && StopScope::current()->is_stopped() ? 1 : 0;
}

void write_text(Machine* machine, const std::string* text) { machine->text += *text; }
void write_real(Machine* machine, double value) { machine->write(value); }
void write_integer(Machine* machine, std::int64_t value) { machine->write(value); }
void print(Machine* machine) { machine->print(); }

Status record(Machine* machine, std::int64_t column, std::int64_t row, std::int64_t bits) {
  return guarded(machine, [&] {
    machine->columns[column].record(row, {.integer = bits});
    return Status::Done;
  });
}

Status export_words(Machine* machine, std::int64_t key, const ir::Word* words, std::int64_t count) {
  return guarded(machine, [&] {
    runtime::Words& kept = machine->exports[key];
    const bool grows = std::cmp_greater(count, kept.capacity());
    if (grows && !base::has_room_for(static_cast<double>(count) * sizeof(ir::Word)))
      throw std::bad_alloc();
    kept.assign(words, words + count);
    return Status::Done;
  });
}

const runtime::Operation* operation_of(const ir::Function& function, Id call) {
  const runtime::Operation* operation = &function[call].get<runtime::Operation>();
  for (const Id id : function.in(function[call].region)) {
    const ir::Partition* partition = ir::partition_of(function[id]);
    if (partition == nullptr) continue;
    for (const ir::Partition::Product& product : partition->products) {
      if (product.call == call || product.reverse == call) operation = product.operation.get();
    }
  }
  return operation;
}

}  // namespace

// An innermost loop of unknown length is left alone: it is the hottest code, and it ends by itself.
bool Emitter::may_run_long(Id loop) const {
  const auto& count = function_[function_[loop][0]].range;
  const double each = ir::most_steps(function_, function_[loop].body, most_unwatched_steps);
  return (each > 1 ? count.high * each : count.low) >= most_unwatched_steps;
}

void Emitter::emit_poll() {
  Value* requests = ir_.CreateLoad(ir_.getInt32Ty(), constant_address(&base::stopped_scopes), true);
  when(ir_.CreateIsNotNull(requests), true, [&] {
    leave_if(ir_.CreateIsNotNull(call(must_stop, ir_.getInt64Ty(), {})),
             ir_.getInt8(static_cast<int>(Status::Fatal)));
  });
}

void Emitter::emit_charge(const Node& loop, Value* owed) {
  constexpr double most_for_a_pass = 1e9;
  const double pass = std::min(1 + ir::expected_cost(function_, loop.body), most_for_a_pass);
  Value* total = ir_.CreateAdd(ir_.CreateLoad(ir_.getInt64Ty(), owed),
                               integer(static_cast<std::int64_t>(pass)));
  ir_.CreateStore(total, owed);
  when(ir_.CreateICmpSGE(total, integer(least_charge)), true, [&] {
    ir_.CreateStore(integer(0), owed);
    leave_on_failure(call(charge, ir_.getInt8Ty(), {total}));
  });
}

void Emitter::leave_on_failure(Value* status) { leave_if(ir_.CreateIsNotNull(status), status); }

void Emitter::emit_split_call(Value* split) {
  leave_on_failure(call(run_split, ir_.getInt8Ty(), {split, machine_}));
}

void Emitter::emit_call(Id id) {
  const Node& node = function_[id];
  static_assert(sizeof(runtime::Array) == 4 * sizeof(ir::Word));
  const std::vector<ir::CallArray> arrays = ir::call_arrays(node);
  Value* fields = stack(ir_.getInt64Ty(), 4 * std::ssize(arrays));
  std::int64_t next = 0;
  for (const ir::CallArray& array : arrays) {
    const auto start = [&](Id buffer) {
      return buffer == ir::none ? constant_address(nullptr)
                                : element(target_of(id, buffer), values_[array.offset]);
    };
    for (Value* field :
         {start(array.buffer), start(array.adjoint), values_[array.rows], values_[array.columns]}) {
      ir_.CreateStore(field, element(fields, integer(next++)));
    }
  }
  Value* status = call(run_operation, ir_.getInt8Ty(),
                       {constant_address(operation_of(function_, id)), machine_, fields,
                        integer(std::ssize(arrays)), integer(node.op == Op::CallReverse ? 1 : 0)});
  leave_on_failure(status);
}

void Emitter::emit_call_in_lanes(Id id) {
  const Node& node = function_[id];
  constexpr std::int64_t words = 4 + 3 * runtime::kAbreast;
  static_assert(sizeof(runtime::ArrayInLanes) == words * sizeof(ir::Word));
  const std::vector<ir::CallArray> arrays = ir::call_arrays(node);
  Value* fields = stack(ir_.getInt64Ty(), words * std::ssize(arrays));
  std::int64_t next = 0;
  const auto put = [&](Value* field, std::int64_t size) {
    ir_.CreateAlignedStore(field, element(fields, integer(next)), word_alignment);
    next += size;
  };
  for (const ir::CallArray& array : arrays) {
    for (const Id buffer : {array.buffer, array.adjoint}) {
      put(buffer == ir::none ? constant_address(nullptr) : target_of(id, buffer), 1);
      put(integer(shapes_[buffer] == Shape::Varying ? lanes_ : 1), 1);
    }
    for (const Id number : {array.offset, array.rows, array.columns}) put(widened(number), lanes_);
  }
  Value* active = mask_ == nullptr ? integer((1 << lanes_) - 1)
                                   : ir_.CreateZExt(ir_.CreateBitCast(mask_, ir_.getIntNTy(lanes_)),
                                                    ir_.getInt64Ty());
  const auto& search = dynamic_cast<const runtime::Search&>(node.get<runtime::Operation>());
  leave_on_failure(call(run_in_lanes, ir_.getInt8Ty(),
                        {constant_address(&search), machine_, fields, integer(std::ssize(arrays)),
                         active, integer(node.op == Op::CallReverse ? 1 : 0)}));
}

void Emitter::emit_output(const Node& node) {
  llvm::Type* nothing = ir_.getVoidTy();

  if (node.op == Op::Print) {
    call(print, nothing, {machine_});
  } else if (node.op == Op::Record) {
    leave_on_failure(call(record, ir_.getInt8Ty(),
                          {machine_, integer(node.key()), values_[node[0]],
                           ir_.CreateBitCast(values_[node[1]], ir_.getInt64Ty())}));
  } else if (node.op == Op::Export) {
    leave_on_failure(call(export_words, ir_.getInt8Ty(),
                          {machine_, integer(node.key()), address_of(node[0]), values_[node[1]]}));
  } else if (node.has_payload()) {
    call(write_text, nothing, {machine_, constant_address(&node.get<std::string>())});
  } else if (function_[node[0]].type == ir::Type::Real) {
    call(write_real, nothing, {machine_, values_[node[0]]});
  } else {
    call(write_integer, nothing, {machine_, values_[node[0]]});
  }
}

}  // namespace mixwell::jit
