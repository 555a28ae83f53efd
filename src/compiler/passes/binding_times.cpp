#include "compiler/passes/binding_times.hpp"

#include "compiler/ir/propagate.hpp"

namespace mixwell::passes {

using namespace ir;

std::vector<bool> find_dynamic(const Function& function, const Usage& usage) {
  const auto is_seed = [&](Id id) {
    return function[id].op == Op::Argument || acts_on_machine(function[id]);
  };
  return propagate(function, usage, is_seed, every_use, [&](Id id, const auto& mark) {
    // Dynamic code can read a static buffer only as it stands at the end.
    for (const Id buffer : buffers_read(function[id])) {
      const bool is_settled = function[buffer].region == root && usage.is_final_at(buffer, id);
      if (function[buffer].op == Op::Alloc && !is_settled) mark(buffer);
    }
    function.walk_inside(id, [&](Id inner) {
      const Op op = function[inner].op;
      if (op == Op::Check || op == Op::While || op == Op::Call || op == Op::External) mark(inner);
    });
    for (const Id buffer : usage.outputs_of(id)) mark(buffer);
  });
}

}  // namespace mixwell::passes
