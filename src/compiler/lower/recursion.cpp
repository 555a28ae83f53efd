// A recursive function is compiled on its own, for arguments of any size. A call of it is two
// operations: one runs it and gives the sizes of the result, and the other fetches the result.

#include "compiler/lower/recursion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "base/machine.hpp"
#include "compiler/lower/packing.hpp"
#include "compiler/runtime/kernels.hpp"
#include "mixwell/interrupt.hpp"

namespace mixwell::lower {
namespace {

using ir::Op;
using ir::Status;
using runtime::Array;
using runtime::Machine;

// The arguments of the compiled function. The first three are those of any gradient.
enum CallPosition : std::uint8_t { kCallValues, kCallSum, kCallGradient, kCallSizes, kCallSeed };

// What a machine keeps of the last call that it ran.
enum Kept : std::uint8_t { kResultSizes, kResultValues, kArgumentSizes, kArgumentValues, kScratch };

// Half of the usual stack of a thread.
constexpr std::uintptr_t most_stack_bytes = std::uintptr_t{4} << 20;
// On a smaller stack, the deepest call still needs some.
constexpr std::size_t spare_call_bytes = std::size_t{1} << 18;

const lang::Type real_type{lang::Form::Scalar};

struct Packed {
  ir::CallArray sizes, values;
};

// The sizes start with the number of values, so there is always one.
Packed pack_values(ir::Builder& out, const std::vector<Value>& values) {
  std::vector<Piece> pieces;
  Ids sizes{ir::none};
  for (const Value& value : values) {
    const std::vector<Part> parts = parts_of(value.type);
    for (std::size_t k = 0; k < parts.size(); ++k) {
      pieces.push_back({value.tensors[k], parts[k].is_matrix});
      sizes.insert(sizes.end(), value.tensors[k].dims.begin(), value.tensors[k].dims.end());
    }
  }
  const ir::CallArray packed = pack(out, pieces);
  sizes[0] = packed.rows;
  return {pack_sizes(out, sizes), packed};
}

std::int64_t size_count(const std::vector<lang::Type>& types) {
  std::int64_t count = 1;
  for (const lang::Type& type : types) {
    for (const Part& part : parts_of(type)) count += part.rank;
  }
  return count;
}

// Reads what pack_values wrote, from the buffer that `buffer_of` gives for its size.
template <class BufferOf>
std::vector<Value> unpack_values(ir::Builder& out, const std::vector<lang::Type>& types, Id sizes,
                                 const BufferOf& buffer_of) {
  std::vector<Ids> dims;
  std::vector<Id> offsets{out.integer(0)};
  std::int64_t position = 1;
  for (const lang::Type& type : types) {
    for (const Part& part : parts_of(type)) {
      Ids& own = dims.emplace_back();
      for (int k = 0; k < part.rank; ++k) own.push_back(packed_size(out, sizes, position++));
      offsets.push_back(out.add(offsets.back(), element_count(out, own)));
    }
  }
  const Id buffer = buffer_of(offsets.back());
  std::vector<Value> values;
  std::size_t next = 0;
  for (const lang::Type& type : types) {
    Value value{type};
    for (const Part& part : parts_of(type)) {
      value.tensors.push_back(
          unpack(out, buffer, offsets[next], dims[next], part.type, part.is_matrix));
      ++next;
    }
    values.push_back(settle(out, std::move(value)));
  }
  return values;
}

// Such a function takes the target as a last argument, and gives it back as a last result.
bool carries_target(const Lowering& lowering, const lang::Function& function) {
  return function.has_effects && lowering.target != ir::none;
}

struct CompiledFunction {
  std::string name;
  bool has_effects = false;
  bool explains = false;
  Subroutine value, gradient;
};

// The calls in progress on this thread. Each depth has a machine of its own for each function.
struct CallStack {
  Machine* outermost = nullptr;
  std::uintptr_t base = 0;
  std::uintptr_t depth = 0;
  bool is_reversing = false;
};
thread_local CallStack calls;

// Runs `body(executable, machine)` one call deeper.
template <class Body>
Status descend(const CompiledFunction& function, const Subroutine& code, Machine& caller,
               const Body& body) {
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  CallStack deeper = calls.depth == 0 ? CallStack{&caller, here, 0, calls.is_reversing} : calls;
  ++deeper.depth;
  check_stop();
  if (deeper.base - here > most_stack_bytes || base::stack_at_hand() < spare_call_bytes) {
    if (function.explains) {
      caller.text += fmt::format("{} has called itself {} times without returning", function.name,
                                 deeper.depth);
    }
    return Status::Fatal;
  }
  const Scoped scope(calls, deeper);
  Machine& machine =
      calls.outermost->callee(&code).callee(reinterpret_cast<const void*>(calls.depth));
  const Status status = body(code.executable(), machine);
  if (status != Status::Done) caller.text += std::exchange(machine.text, {});
  return status;
}

bool holds(const runtime::Words& kept, const Array& array) {
  return std::ssize(kept) == array.rows &&
         (kept.empty() ||
          std::memcmp(kept.data(), array.values, kept.size() * sizeof(double)) == 0);
}

void keep(runtime::Words& kept, const Array& array) {
  kept.resize(array.rows);
  for (std::int64_t k = 0; k < array.rows; ++k) kept[k].real = array.values[k];
}

// The arrays are the sizes and values of the arguments, then the output. A call that repeats the
// last one at its depth is not run again, which also makes a gradient's cost linear in the depth.
class RecursiveCall : public runtime::Operation {
 public:
  RecursiveCall(const CompiledFunction& function, Kept output, std::shared_ptr<const void> owner)
      : Operation(function.name, 1),
        function_(function),
        output_(output),
        owner_(std::move(owner)) {}

  [[nodiscard]] bool has_effects() const override { return function_.has_effects; }

  Status forward(Machine& caller, std::span<const Array> arrays) const override {
    const bool must_run = function_.has_effects && output_ == kResultSizes && !calls.is_reversing;
    return descend(
        function_, function_.value, caller, [&](const ir::Executable& code, Machine& machine) {
          auto& kept = machine.exports;
          if (must_run || !holds(kept[kArgumentSizes], arrays[0]) ||
              !holds(kept[kArgumentValues], arrays[1])) {
            kept[kArgumentSizes].clear();
            double* const arguments[] = {arrays[1].values, nullptr, nullptr, arrays[0].values};
            if (const Status status = code.run(machine, arguments); status != Status::Done)
              return status;
            keep(kept[kArgumentSizes], arrays[0]);
            keep(kept[kArgumentValues], arrays[1]);
          }
          std::ranges::transform(kept[output_], arrays[2].values,
                                 [](ir::Word word) { return word.real; });
          return Status::Done;
        });
  }

  Status reverse(Machine& caller, std::span<const Array> arrays) const override {
    if (arrays[1].adjoint == nullptr) return Status::Done;
    const Scoped reversing(calls.is_reversing, true);
    return descend(function_, function_.gradient, caller,
                   [&](const ir::Executable& code, Machine& machine) {
                     runtime::Words& gradient = machine.exports[kScratch];
                     gradient.resize(arrays[1].rows);
                     double sum = 0;
                     double* const arguments[] = {arrays[1].values, &sum, &gradient.data()->real,
                                                  arrays[0].values, arrays[2].adjoint};
                     const Status status = code.run(machine, arguments);
                     for (std::int64_t k = 0; k < arrays[1].rows; ++k)
                       arrays[1].adjoint[k] += gradient[k].real;
                     return status;
                   });
  }

 private:
  const CompiledFunction& function_;
  Kept output_;
  std::shared_ptr<const void> owner_;
};

// Gives the results, or else their sum weighted by a seed.
ir::Function write_function(const Lowering& caller, const lang::Function& function,
                            const Settings& settings, bool is_seeded) {
  Lowering inner(settings);
  inner.stand_in_for(caller);
  ir::Builder& out = inner.out;
  std::vector<lang::Type> types;
  for (const lang::Variable* parameter : function.parameters) types.push_back(parameter->type);
  const bool has_target = carries_target(caller, function);
  if (has_target) types.push_back(real_type);
  std::vector<Value> arguments =
      unpack_values(out, types, out.argument(kCallSizes, out.integer(size_count(types)), true),
                    [&](Id size) { return out.argument(kCallValues, size, true); });
  if (has_target) {
    inner.target = out.slot(ir::Type::Real);
    out.store(inner.target, arguments.back().scalar());
    arguments.pop_back();
  }
  std::vector<Value> results{inner.invoke(function, std::move(arguments))};
  if (has_target) results.push_back(scalar_value(out, out.load(inner.target)));
  const auto [sizes, values] = pack_values(out, results);
  if (is_seeded) {
    const Id seed = out.argument(kCallSeed, values.rows, true);
    const Id sum = out.argument(kCallSum, out.integer(1), false);
    out.loop(values.rows, [&](Id k) {
      out.accumulate(sum, out.apply(Op::Scale, {out.load(seed, k), out.load(values.buffer, k)}));
    });
  } else {
    out.export_buffer(sizes.buffer, sizes.rows, kResultSizes);
    out.export_buffer(values.buffer, values.rows, kResultValues);
  }
  return out.finish();
}

}  // namespace

// The functions that one outermost call leads to. That call owns them; their calls of each other do
// not.
class RecursiveFunctions {
 public:
  explicit RecursiveFunctions(Settings settings) : settings_(std::move(settings)) {
    settings_.recursive_functions = this;
  }

  const CompiledFunction& compiled(const Lowering& caller, const lang::Function& function) {
    const auto [place, is_new] =
        functions_.try_emplace({&function, carries_target(caller, function)});
    CompiledFunction& entry = place->second;
    if (!is_new) return entry;
    entry.name = function.name;
    entry.has_effects = function.has_effects;
    entry.explains = settings_.explains;
    entry.value.define(settings_.backend, write_function(caller, function, settings_, false),
                       false);
    Settings silent = settings_;
    silent.prints = false;
    entry.gradient.define(settings_.backend, write_function(caller, function, silent, true), true);
    return entry;
  }

 private:
  Settings settings_;
  std::map<std::pair<const lang::Function*, bool>, CompiledFunction> functions_;
};

Value call_recursively(Lowering& caller, const lang::Function& function,
                       std::vector<Value> arguments) {
  ir::Builder& out = caller.out;
  RecursiveFunctions* functions = caller.settings.recursive_functions;
  const auto owner = functions ? nullptr : std::make_shared<RecursiveFunctions>(caller.settings);
  const CompiledFunction& compiled = (functions ? *functions : *owner).compiled(caller, function);

  std::vector<lang::Type> types{function.result};
  const bool has_target = carries_target(caller, function);
  if (has_target) {
    arguments.push_back(scalar_value(out, out.load(caller.target)));
    types.push_back(real_type);
  }
  const Packed given = pack_values(out, arguments);
  const auto call = [&](Kept output, Id size) {
    const Id buffer = out.alloc(ir::Type::Real, size, ir::Fill::Nothing);
    out.append({.op = Op::Call,
                .operands = ir::call_operands(
                    {given.sizes, given.values, {buffer, out.integer(0), size, out.integer(1)}}),
                .payload = std::make_shared<const RecursiveCall>(compiled, output, owner)});
    return buffer;
  };
  const Id sizes = call(kResultSizes, out.integer(size_count(types)));
  // This always holds. It keeps a call that may reject, even if its result is not used.
  out.check(out.less_equal(out.real(0), out.load(sizes)), Status::Fatal);
  std::vector<Value> results =
      unpack_values(out, types, sizes, [&](Id size) { return call(kResultValues, size); });
  if (has_target) out.store(caller.target, results.back().scalar());
  return std::move(results.front());
}

}  // namespace mixwell::lower
