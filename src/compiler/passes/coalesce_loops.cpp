#include <algorithm>

#include "compiler/ir/rewriter.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

class LoopCoalescer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  [[nodiscard]] bool is_index_arithmetic(Id id) const {
    const Node& node = in[id];
    return node.type == Type::Int &&
           (node.op == Op::Add || (node.op == Op::Mul && in.integer(node[1])));
  }

  // The loop that fills `outer`, if the two indices are only ever used as one flat position.
  [[nodiscard]] Id inner_loop(Id outer) const {
    const std::vector<Id>& body = in.in(in[outer].body);
    const Id inner = body.back();
    if (in[inner].op != Op::For || !in.integer(in[outer][0]) || !in.integer(in[inner][0]) ||
        !std::all_of(body.begin(), body.end() - 1,
                     [&](Id id) { return is_index_arithmetic(id); })) {
      return none;
    }
    const auto tells_apart = [&](Id operand) {
      if (in[operand].type != Type::Int) return false;
      const Linear form(in, operand);
      return form.factor_of(outer) != *in.integer(in[inner][0]) * form.factor_of(inner);
    };
    const auto needs_both = [&](Id id) {
      return !is_index_arithmetic(id) && std::ranges::any_of(in[id].operands, tells_apart);
    };
    return in.any_inside(inner, needs_both) ? none : inner;
  }

  void visit(Id id) override {
    const Id inner = in[id].op == Op::For ? inner_loop(id) : none;
    if (inner == none) {
      copy(id);
      return;
    }
    map(id, out.integer(0));
    for (const Id node : in.in(in[id].body)) {
      if (node != inner) copy(node);
    }
    out.loop(out.mul(mapped(in[id][0]), mapped(in[inner][0])), [&](Id position) {
      map(inner, position);
      visit_region(in[inner].body);
    });
  }
};

}  // namespace

Function coalesce_loops(const Function& function, const Context& /*context*/) {
  return LoopCoalescer(function).rewrite();
}

}  // namespace mixwell::passes
