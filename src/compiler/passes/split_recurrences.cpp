#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <vector>

#include "compiler/ir/rewriter.hpp"
#include "compiler/passes/independence.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

constexpr double least_steps = 8;
// Each value that is handed over takes memory for every step.
constexpr double longest_recurrence = 1 << 21;
// Of handing one value, and later its adjoint, from one loop to another.
constexpr int handover_cost = 3;

class RecurrenceSplitter : public Rewriter {
 public:
  explicit RecurrenceSplitter(const Function& source) : Rewriter(source), usage_(source) {}

 private:
  // One of the loops that a recurrence becomes.
  struct Part {
    std::set<Id> nodes;   // directly in the body
    std::set<Id> inputs;  // values that an earlier part hands over
  };

  [[nodiscard]] bool is_repeatable(Id id, Id loop) const {
    const Node& node = in[id];
    if (node.op != Op::Load) return is_pure(node.op) && node.op != Op::External;
    return !usage_.contains(loop, node[0]) && !usage_.is_written_in(node[0], loop) &&
           is_in_bounds(in, node[0], node[1]);
  }

  // Whether it only passes a result out, so that it could as well run after the whole loop.
  [[nodiscard]] bool is_outlet(Id id, Id loop) const {
    const Node& node = in[id];
    if ((node.op != Op::Accumulate && node.op != Op::Store) || usage_.contains(loop, node[0]))
      return false;
    const Ids& users = usage_.users(node[0]);
    if (node.op == Op::Accumulate) return usage_.is_only_accumulated_in(node[0], loop);
    return Linear(in, node[1]).factor_of(loop) != 0 &&
           std::none_of(users.begin(), users.end(),
                        [&](Id user) { return user != id && usage_.contains(loop, user); });
  }

  // The wanted nodes and what they need from the loop's body, stopping at inputs.
  template <class IsInput>
  [[nodiscard]] Part part_for(Id loop, std::vector<Id> pending, const IsInput& is_input) const {
    Part part{{pending.begin(), pending.end()}, {}};
    const auto need_operands = [&](Id id) {
      for (const Id operand : in[id].operands) {
        if (in[operand].region != in[loop].body || part.nodes.contains(operand)) continue;
        if (is_input(operand)) {
          part.inputs.insert(operand);
        } else {
          part.nodes.insert(operand);
          pending.push_back(operand);
        }
      }
    };
    while (!pending.empty()) {
      const Id id = pending.back();
      pending.pop_back();
      need_operands(id);
      in.walk_inside(id, need_operands);
    }
    return part;
  }

  [[nodiscard]] bool pays(const Part& part, std::size_t handovers) const {
    int cost = 0;
    for (const Id id : part.nodes) cost += in[id].type == Type::Real ? info(in[id].op).cost : 0;
    return cost > handover_cost * static_cast<int>(handovers);
  }

  // What comes before the serial core, the core, and what follows it.
  [[nodiscard]] std::vector<Part> divide(Id loop) const {
    std::map<Id, int> free_cost;  // of each value that owes nothing to earlier iterations
    std::vector<Id> outlets;
    std::vector<Id> serial;
    for (const Id id : in.in(in[loop].body)) {
      if (is_outlet(id, loop)) {
        outlets.push_back(id);
      } else if (!is_repeatable(id, loop)) {
        serial.push_back(id);
      } else if (const Ids& operands = in[id].operands;
                 std::all_of(operands.begin(), operands.end(), [&](Id operand) {
                   return !usage_.contains(loop, operand) || free_cost.contains(operand);
                 })) {
        int cost = in[id].type == Type::Real ? info(in[id].op).cost : 0;
        for (const Id operand : operands)
          cost += free_cost.contains(operand) ? free_cost[operand] : 0;
        free_cost[id] = std::min(cost, 1000);
      }
    }
    const auto is_early = [&](Id id) {
      return free_cost.contains(id) && in[id].type == Type::Real &&
             (free_cost[id] > handover_cost || !may_repeat(id));
    };
    Part core = part_for(loop, serial, is_early);
    Part after = part_for(loop, outlets, [&](Id id) {
      return free_cost.contains(id) ? !may_repeat(id) : core.nodes.contains(id);
    });
    if (!pays(after, after.inputs.size())) {
      serial.insert(serial.end(), outlets.begin(), outlets.end());
      core = part_for(loop, serial, is_early);
      after = {};
    }
    std::vector<Id> early(core.inputs.begin(), core.inputs.end());
    std::ranges::copy_if(after.inputs, std::back_inserter(early), is_early);
    const Part before = part_for(loop, early, [](Id) { return false; });
    return {before, core, after};
  }

  void visit(Id id) override {
    const bool is_long_and_serial = in[id].op == Op::For && in.integer(in[id][0]) >= least_steps &&
                                    in.integer(in[id][0]) <= longest_recurrence &&
                                    !has_independent_iterations(in, usage_, id);
    const std::vector<Part> parts = is_long_and_serial ? divide(id) : std::vector<Part>{};
    if (parts.empty() || (parts.front().nodes.empty() && parts.back().nodes.empty())) {
      copy(id);
      return;
    }
    std::map<Id, Id> arrays;
    for (std::size_t k = 0; k < parts.size(); ++k) {
      std::set<Id> outputs;
      for (std::size_t later = k + 1; later < parts.size(); ++later)
        std::ranges::set_intersection(parts[later].inputs, parts[k].nodes,
                                      std::inserter(outputs, outputs.end()));
      for (const Id value : outputs) {
        arrays[value] = out.alloc(in[value].type == Type::Real ? Type::Real : Type::Int,
                                  mapped(in[id][0]), Fill::Nothing);
      }
      const Id step = open_copy(id);
      for (const Id node : in.in(in[id].body)) {
        const bool is_bool = in[node].type == Type::Bool;
        if (parts[k].inputs.contains(node)) {
          const Id value = out.load(arrays[node], step);
          map(node, is_bool ? out.as_bool(value) : value);
        }
        if (parts[k].nodes.contains(node)) visit(node);
        if (outputs.contains(node))
          out.store(arrays[node], step, is_bool ? out.as_int(mapped(node)) : mapped(node));
      }
      out.close();
    }
  }

  Usage usage_;
};

}  // namespace

Function split_recurrences(const Function& function, const Context& context) {
  return context.lanes > 1 ? Rewriter::deciding_once<RecurrenceSplitter>(function) : function;
}

}  // namespace mixwell::passes
