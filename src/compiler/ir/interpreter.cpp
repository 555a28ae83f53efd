#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/interrupt.hpp"
#include "base/memory.hpp"
#include "compiler/ir/brief_run.hpp"
#include "compiler/ir/executable.hpp"
#include "compiler/ir/small_vector.hpp"

namespace mixwell::ir {
namespace {

void require_room(const Words& words, std::int64_t size) {
  if (std::cmp_less_equal(size, words.capacity())) return;
  const double wanted =
      std::max(static_cast<double>(size), 2.0 * static_cast<double>(words.capacity()));
  if (!base::has_room_for(wanted * sizeof(Word))) throw std::bad_alloc();
}

// One run of a function.
class Interpreter {
 public:
  Interpreter(const Function& function, OutOfBounds out_of_bounds, runtime::Machine& machine,
              double* const* arguments)
      : function_(function),
        out_of_bounds_(out_of_bounds),
        machine_(machine),
        arguments_(arguments),
        values_(function.nodes.size(), Word{}) {}

  // In nodes. A run that overdraws it ends as if by a fault.
  std::int64_t budget = std::numeric_limits<std::int64_t>::max();

  Status run(RegionId region) {
    budget -= std::ssize(function_.in(region));
    if (budget < 0) return Status::Fatal;
    if (base::stopped_scopes.load(std::memory_order_relaxed) != 0) check_stop();
    for (const Id id : function_.in(region)) {
      const Node& node = function_[id];
      if (node.op > Op::Constant && node.op < Op::External) {
        const Ids& operands = node.operands;
        values_[id] =
            evaluate(node.op, function_[operands[0]].type, values_[operands[0]],
                     values_[operands[operands.size() > 1 ? 1 : 0]], values_[operands.back()]);
      } else if (const Status status = execute(id, node); status != Status::Done) {
        return status;
      }
    }
    return Status::Done;
  }

 private:
  struct Buffer {
    std::span<Word> words;
    Words storage;
  };

  [[nodiscard]] std::int64_t integer(Id id) const { return values_[id].integer; }

  // A buffer's value is its position in `buffers_`, plus one.
  Buffer& buffer(Id id) {
    if (values_[id].integer == 0) {
      buffers_.emplace_back();
      values_[id].integer = std::ssize(buffers_);
    }
    return buffers_[values_[id].integer - 1];
  }

  Word& element(const Node& access) {
    const std::span<Word> words = buffer(access[0]).words;
    const auto index = static_cast<std::size_t>(integer(access[1]));
    if (index < words.size()) return words[index];
    if (out_of_bounds_ == OutOfBounds::IsABug) throw std::logic_error("an index was not checked");
    return spare_ = {};
  }

  void allocate(Id id, std::int64_t size) {
    const Node& node = function_[id];
    Buffer& target = buffer(id);
    require_room(target.storage, size);
    target.storage.assign(std::max<std::int64_t>(size, 0), fill_value(node.fill, node.type));
    target.words = target.storage;
  }

  std::vector<double> real_operands(const Node& node) const {
    std::vector<double> reals;
    for (const Id operand : node.operands) reals.push_back(values_[operand].real);
    return reals;
  }

  Status call(const Node& node) {
    std::vector<runtime::Array> arrays;
    for (const CallArray& array : call_arrays(node)) {
      const auto start = [&](Id id) -> double* {
        if (id == none) return nullptr;
        return reinterpret_cast<double*>(buffer(id).words.data()) + integer(array.offset);
      };
      arrays.push_back(
          {start(array.buffer), start(array.adjoint), integer(array.rows), integer(array.columns)});
    }
    const auto& operation = node.get<runtime::Operation>();
    return node.op == Op::Call ? operation.forward(machine_, arrays)
                               : operation.reverse(machine_, arrays);
  }

  Status run_control(Id id, const Node& node) {
    if (node.op == Op::If) return run(integer(node[0]) != 0 ? node.body : node.otherwise);
    Status status = Status::Done;
    if (node.op == Op::While) {
      while (status == Status::Done && buffer(node[0]).words[0].integer != 0)
        status = run(node.body);
      return status;
    }
    const std::int64_t count = integer(node[0]);
    for (std::int64_t step = 0; step < count && status == Status::Done; ++step) {
      values_[id].integer = node.is_descending ? count - 1 - step : step;
      status = run(node.body);
    }
    return status;
  }

  void write(const Node& node) {
    if (node.has_payload()) {
      machine_.text += node.get<std::string>();
    } else if (function_[node[0]].type == Type::Real) {
      machine_.write(values_[node[0]].real);
    } else {
      machine_.write(integer(node[0]));
    }
  }

  Status execute(Id id, const Node& node) {
    Word& result = values_[id];
    switch (node.op) {
      case Op::Constant:
        result = node.value();
        break;
      case Op::External:
        result.real = node.get<runtime::ScalarFunction>().call(real_operands(node).data());
        break;
      case Op::Draw:
        result.real =
            node.get<runtime::RandomFunction>().call(*machine_.rng, real_operands(node).data());
        break;
      case Op::Table: {
        const Words& values = node.get<Table>().values;
        buffer(id).words = {const_cast<Word*>(values.data()), values.size()};
        break;
      }
      case Op::Argument:
        buffer(id).words = {reinterpret_cast<Word*>(arguments_[node.position()]),
                            static_cast<std::size_t>(integer(node[0]))};
        if (node.fill == Fill::Zero) std::ranges::fill(buffer(id).words, Word{});
        break;
      case Op::Alloc:
        allocate(id, integer(node[0]));
        break;
      case Op::Reserve:
        allocate(node[0], integer(node[1]));
        break;
      case Op::Size:
        result.integer = std::ssize(buffer(node[0]).words);
        break;
      case Op::Load:
        result = element(node);
        break;
      case Op::Store:
        element(node) = values_[node[2]];
        break;
      case Op::Accumulate: {
        Word& total = element(node);
        total = evaluate(Op::Add, function_[node[0]].type, total, values_[node[2]], {});
        break;
      }
      case Op::AccumulateLog:
        element(node).real += std::log(values_[node[2]].real);
        break;
      case Op::Call:
      case Op::CallReverse:
        return call(node);
      case Op::Check:
        return integer(node[0]) != 0 ? Status::Done : node.status();
      case Op::Write:
        write(node);
        break;
      case Op::Print:
        machine_.print();
        break;
      case Op::Push:
        require_room(tape_, std::ssize(tape_) + 1);
        tape_.push_back(values_[node[0]]);
        break;
      case Op::Pop:
        result = tape_.back();
        tape_.pop_back();
        break;
      case Op::Record:
        machine_.columns[node.key()].record(integer(node[0]), values_[node[1]]);
        break;
      case Op::Export: {
        const auto words = buffer(node[0]).words.first(integer(node[1]));
        machine_.exports[node.key()].assign(words.begin(), words.end());
        break;
      }
      default:
        return run_control(id, node);
    }
    return Status::Done;
  }

  const Function& function_;
  OutOfBounds out_of_bounds_;
  runtime::Machine& machine_;
  double* const* arguments_;
  // A brief function allocates nothing.
  SmallVector<Word, 128> values_;
  SmallVector<Buffer, 4> buffers_;
  Words tape_;
  Word spare_{};
};

class Interpreted : public Executable {
 public:
  Interpreted(Function function, OutOfBounds out_of_bounds)
      : function_(std::move(function)), out_of_bounds_(out_of_bounds) {}

  Status run(runtime::Machine& machine, double* const* arguments) const override {
    return Interpreter(function_, out_of_bounds_, machine, arguments).run(root);
  }

 private:
  Function function_;
  OutOfBounds out_of_bounds_;
};

}  // namespace

std::optional<Status> run_briefly(const Function& function, std::int64_t budget,
                                  runtime::Machine& machine, double* const* arguments) {
  Interpreter interpreter(function, OutOfBounds::IsABug, machine, arguments);
  interpreter.budget = budget;
  const Status status = interpreter.run(root);
  return interpreter.budget < 0 ? std::nullopt : std::optional(status);
}

std::unique_ptr<Executable> interpret(Function function, OutOfBounds out_of_bounds) {
  return std::make_unique<Interpreted>(std::move(function), out_of_bounds);
}

}  // namespace mixwell::ir
