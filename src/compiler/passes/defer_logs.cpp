// A recurrence through log_sum_exp, such as the forward algorithm, waits at every step for an exp
// and then a log. Carrying each value as m + log(p) leaves only additions and maxima on the path
// of m, and products on that of p. Since p is at least one, nothing can underflow.

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/ir/rewriter.hpp"
#include "compiler/passes/log_sums.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

// Beyond this the logarithm is taken after all, so that p stays far from overflow.
constexpr double largest_factor = 1e100;

class LogDeferrer : public Rewriter {
 public:
  explicit LogDeferrer(const Function& source) : Rewriter(source), usage_(source) {}

 private:
  struct Deferred {
    Id offset, factor;
  };

  [[nodiscard]] bool adds_to_log_sum(Id id, RegionId region, int depth = 8) const {
    const Node& node = in[id];
    if (node.region != region || depth == 0) return false;
    if (node.op == Op::Add && adds_to_log_sum(node[1], region, depth - 1)) return true;
    return node.op == Op::LogAddExp || ((node.op == Op::Add || node.op == Op::Sub) &&
                                        adds_to_log_sum(node[0], region, depth - 1));
  }

  // Whether a node ends each iteration's use of a slot by storing a log of a sum there.
  [[nodiscard]] bool is_carried_log_sum(Id store, Id loop) const {
    const Node& node = in[store];
    if (node.op != Op::Store || in.buffer_size(node[0]) != 1 || usage_.contains(loop, node[0]) ||
        !adds_to_log_sum(node[2], node.region)) {
      return false;
    }
    const Ids& users = usage_.users(node[0]);
    const auto is_inside = [&](Id user) { return user != store && usage_.contains(loop, user); };
    const auto is_earlier_load = [&](Id user) {
      return in[user].op == Op::Load && usage_.position(user) < usage_.position(store);
    };
    return std::any_of(users.begin(), users.end(), is_inside) &&
           std::all_of(users.begin(), users.end(),
                       [&](Id user) { return !is_inside(user) || is_earlier_load(user); });
  }

  Id whole(const Deferred& value) {
    return out.add(value.offset, out.apply(Op::Log, {value.factor}));
  }

  Deferred parts_of(Id id) {
    return deferred_.contains(id) ? deferred_[id] : Deferred{mapped(id), out.real(1)};
  }

  void defer(Id id, const Deferred& value) {
    deferred_[id] = value;
    map(id, whole(value));
  }

  Deferred log_sum(Id id) {
    const Ids exponents = exponents_of(in, usage_, id);
    Ids offsets;
    for (const Id exponent : exponents) offsets.push_back(parts_of(exponent).offset);
    Deferred sum{emit_shift(out, offsets), out.real(0)};
    for (const Id exponent : exponents) {
      const Deferred term = parts_of(exponent);
      sum.factor = out.add(
          sum.factor, out.mul(term.factor, out.apply(Op::Exp, {out.sub(term.offset, sum.offset)})));
    }
    return sum;
  }

  void visit_loop(Id loop) {
    Ids slots;
    for (const Id id : in.in(in[loop].body)) {
      if (!is_carried_log_sum(id, loop)) continue;
      const Id factor = factors_[slots.emplace_back(in[id][0])] =
          out.alloc(Type::Real, out.integer(1), Fill::Nothing);
      out.store(factor, out.real(1));
    }
    if (slots.empty()) {
      copy(loop);
      return;
    }
    const auto take_logs = [&] {
      for (const Id slot : slots) {
        out.store(mapped(slot), whole({out.load(mapped(slot)), out.load(factors_[slot])}));
        out.store(factors_[slot], out.real(1));
      }
    };
    const RegionId outer = std::exchange(body_, in[loop].body);
    open_copy(loop);
    visit_region(body_);
    Id total = out.real(0);
    for (const Id slot : slots) total = out.add(total, out.load(factors_[slot]));
    out.when(out.less(out.real(largest_factor), total), take_logs);
    out.close();
    take_logs();
    body_ = outer;
    for (const Id slot : slots) factors_.erase(slot);
  }

  void visit(Id id) override {
    const Node& node = in[id];
    const bool is_sum = (node.op == Op::Add || node.op == Op::Sub) && node.type == Type::Real;
    if (node.op == Op::For && in.integer(node[0])) {
      visit_loop(id);
    } else if (node.op == Op::Load && factors_.contains(node[0])) {
      defer(id, {out.load(mapped(node[0])), out.load(factors_[node[0]])});
    } else if (node.op == Op::Store && factors_.contains(node[0])) {
      out.store(mapped(node[0]), parts_of(node[2]).offset);
      out.store(factors_[node[0]], parts_of(node[2]).factor);
    } else if (node.op == Op::LogAddExp && node.region == body_ && body_ != root) {
      defer(id, log_sum(id));
    } else if (is_sum && deferred_.contains(node[0])) {
      defer(id, {out.apply(node.op, {deferred_[node[0]].offset, mapped(node[1])}),
                 deferred_[node[0]].factor});
    } else if (node.op == Op::Add && deferred_.contains(node[1])) {
      defer(id, {out.add(mapped(node[0]), deferred_[node[1]].offset), deferred_[node[1]].factor});
    } else {
      copy(id);
    }
  }

  Usage usage_;
  RegionId body_ = root;      // of the innermost loop that is being rewritten
  std::map<Id, Id> factors_;  // the slot for p, by the slot that now holds m
  std::map<Id, Deferred> deferred_;
};

}  // namespace

Function defer_logs(const Function& function, const Context& context) {
  return context.is_density ? LogDeferrer(function).rewrite() : function;
}

}  // namespace mixwell::passes
