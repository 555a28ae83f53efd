#include <algorithm>
#include <vector>

#include "compiler/ir/rewriter.hpp"
#include "compiler/ir/usage.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

class LoopHoister : public Rewriter {
 public:
  explicit LoopHoister(const Function& source) : Rewriter(source), usage_(source) {}

 private:
  // The nodes inside a loop that may differ from one iteration to the next, or must stay with one.
  [[nodiscard]] std::vector<bool> find_varying(Id loop) const {
    std::vector<bool> varies(usage_.end(loop) - usage_.position(loop) + 1);
    std::vector<Id> pending;
    const auto mark = [&](Id id) {
      if (!usage_.contains(loop, id) || varies[offset(loop, id)]) return;
      varies[offset(loop, id)] = true;
      pending.push_back(id);
    };
    for (const Id user : usage_.users(loop)) mark(user);
    in.walk_inside(loop, [&](Id id) {
      if (acts_on_machine(in[id])) mark(id);
      for (const Id operand : in[id].operands) {
        if (!usage_.contains(loop, operand) && usage_.is_written_in(operand, loop)) mark(id);
      }
    });
    while (!pending.empty()) {
      const Id id = pending.back();
      pending.pop_back();
      mark(in.parent(id));
      in.walk_inside(id, mark);
      for (const Id user : usage_.users(id)) mark(user);
      for (const Id buffer : buffers_written(in[id])) mark(buffer);
      for (const Id buffer : buffers_read(in[id])) {
        if (!usage_.is_final_at(buffer, id)) mark(buffer);
      }
    }
    return varies;
  }

  [[nodiscard]] std::size_t offset(Id loop, Id id) const {
    return usage_.position(id) - usage_.position(loop);
  }

  void visit(Id id) override {
    if (in[id].op != Op::For) {
      copy(id);
      return;
    }
    const std::vector<bool> varies = find_varying(id);
    std::vector<Id> body = in.in(in[id].body);
    const auto rest = std::stable_partition(body.begin(), body.end(),
                                            [&](Id node) { return !varies[offset(id, node)]; });
    const auto is_costly = [&](Id node) {
      return is_control(in[node].op) || is_call(in[node].op) || in[node].op == Op::External;
    };
    if (std::none_of(body.begin(), rest, is_costly)) {
      copy(id);
      return;
    }
    out.when(out.less(out.integer(0), mapped(in[id][0])), [&] {
      std::for_each(body.begin(), rest, [&](Id node) { visit(node); });
      open_copy(id);
      std::for_each(rest, body.end(), [&](Id node) { visit(node); });
      out.close();
    });
  }

  Usage usage_;
};

}  // namespace

Function hoist_loops(const Function& function, const Context& /*context*/) {
  return LoopHoister(function).rewrite();
}

}  // namespace mixwell::passes
