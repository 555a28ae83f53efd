#include <algorithm>
#include <unordered_map>
#include <vector>

#include "compiler/ir/propagate.hpp"

namespace mixwell::ir {
namespace {

bool is_observable(const Function& function, const Node& node) {
  // Differentiation needs the size of the point, even if nothing reads it.
  if (node.op == Op::Argument || node.op == Op::Check) return true;
  if (acts_on_machine(node.op)) return node.op != Op::Push && node.op != Op::Pop;
  return std::ranges::any_of(buffers_written(node),
                             [&](Id buffer) { return function[buffer].op == Op::Argument; });
}

}  // namespace

void remove_dead_code(Function& function) {
  std::unordered_map<Id, std::vector<Id>> writers;
  std::unordered_map<std::int64_t, Id> pushes;
  function.walk(root, [&](Id id) {
    const Node& node = function[id];
    for (const Id buffer : buffers_written(node)) writers[buffer].push_back(id);
    if (node.op == Op::Push) pushes[node.tag()] = id;
  });
  const auto is_seed = [&](Id id) { return is_observable(function, function[id]); };
  const std::vector<bool> is_live = reach(function, is_seed, [&](Id id, const auto& keep) {
    const Node& node = function[id];
    keep(function.parent(id));
    for (const Id operand : node.operands) keep(operand);
    if (node.op == Op::Alloc) {
      for (const Id writer : writers[id]) keep(writer);
    }
    if (node.op == Op::Pop) keep(pushes.at(node.tag()));
  });

  for (Region& region : function.regions) {
    std::erase_if(region.nodes, [&](Id id) { return !is_live[id]; });
  }
  for (Id id = 0; id < function.nodes.size(); ++id) {
    if (!is_live[id] && function[id].op != Op::Constant) function.nodes[id].payload = {};
  }
}

}  // namespace mixwell::ir
