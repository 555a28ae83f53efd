#include "compiler/passes/binding_times.hpp"

namespace mixwell::passes {

using namespace ir;

std::vector<bool> find_dynamic(const Function& function, const Usage& usage) {
  std::vector<bool> is_dynamic(function.nodes.size());
  std::vector<Id> pending;
  const auto mark = [&](Id id) {
    if (!is_dynamic[id]) pending.push_back(id);
    is_dynamic[id] = true;
  };
  function.walk(root, [&](Id id) {
    if (function[id].op == Op::Argument || acts_on_machine(function[id])) mark(id);
  });

  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    const Node& node = function[id];
    for (const Id user : usage.users(id)) mark(user);
    for (const Id buffer : buffers_written(node)) mark(buffer);
    // Dynamic code can read a static buffer only as it stands at the end.
    for (const Id buffer : buffers_read(node)) {
      const bool is_settled = function[buffer].region == root && usage.is_final_at(buffer, id);
      if (function[buffer].op == Op::Alloc && !is_settled) mark(buffer);
    }
    function.walk_inside(id, [&](Id inner) {
      const Op op = function[inner].op;
      if (op == Op::Check || op == Op::While || op == Op::Call || op == Op::External) mark(inner);
      for (const Id buffer : buffers_written(function[inner])) {
        if (!usage.contains(id, buffer)) mark(buffer);
      }
    });
  }
  return is_dynamic;
}

}  // namespace mixwell::passes
