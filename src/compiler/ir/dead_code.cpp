#include <unordered_map>
#include <vector>

#include "compiler/ir/function.hpp"

namespace mixwell::ir {
namespace {

bool is_observable(const Function& function, const Node& node) {
  switch (node.op) {
    // Differentiation needs the size of the point, even if nothing reads it.
    case Op::Argument:
    case Op::Check:
    case Op::Draw:
    case Op::Write:
    case Op::Print:
    case Op::Record:
    case Op::Export:
      return true;
    default:
      break;
  }
  for (const Id buffer : buffers_written(node)) {
    if (function[buffer].op == Op::Argument) return true;
  }
  return false;
}

}  // namespace

void remove_dead_code(Function& function) {
  std::vector<bool> is_live(function.nodes.size());
  std::vector<Id> pending;
  const auto keep = [&](Id id) {
    if (id == none || is_live[id]) return;
    is_live[id] = true;
    pending.push_back(id);
  };

  std::unordered_map<Id, std::vector<Id>> writers;
  std::unordered_map<std::int64_t, Id> pushes;
  function.walk(root, [&](Id id) {
    const Node& node = function[id];
    for (const Id buffer : buffers_written(node)) writers[buffer].push_back(id);
    if (node.op == Op::Push) pushes[node.immediate.integer] = id;
    if (is_observable(function, node)) keep(id);
  });

  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    const Node& node = function[id];
    keep(function.parent(id));
    for (const Id operand : node.operands) keep(operand);
    if (node.op == Op::Alloc) {
      for (const Id writer : writers[id]) keep(writer);
    }
    if (node.op == Op::Pop) keep(pushes.at(node.immediate.integer));
  }

  for (Region& region : function.regions) {
    std::erase_if(region.nodes, [&](Id id) { return !is_live[id]; });
  }
  for (Id id = 0; id < function.nodes.size(); ++id) {
    if (!is_live[id]) function.nodes[id].payload.reset();
  }
}

}  // namespace mixwell::ir
