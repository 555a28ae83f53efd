#include "compiler/discrete/isolate.hpp"

#include <algorithm>

#include "compiler/ir/propagate.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/passes/flatten_sums.hpp"
#include "compiler/passes/pipeline.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::discrete {
namespace {

using namespace ir;

using numerics::infinity;

// It may fault, or never end, on values that a check would have refused.
bool relies_on_checks(const Node& node) {
  return node.op == Op::Call || node.op == Op::External || node.op == Op::While;
}

class DependentPart : public Rewriter {
 public:
  DependentPart(const Function& source, const std::vector<bool>& is_dependent, int argument,
                std::optional<Range> values, bool keeps_other_checks)
      : Rewriter(source),
        is_dependent_(is_dependent),
        argument_(argument),
        values_(values),
        keeps_other_checks_(keeps_other_checks) {}

 private:
  void visit(Id id) override {
    const Node& node = in[id];
    if (is_term(in, id)) {
      if (is_dependent_[id]) copy(id);
    } else if (node.op == Op::Check) {
      if (is_dependent_[id]) soften(id);
      if (!is_dependent_[id] && keeps_other_checks_) copy(id);
    } else if (is_access(node.op)) {
      visit_access(id);
    } else if (relies_on_checks(node)) {
      copy_if(is_dependent_[id] ? all_passed() : out.boolean(true), id);
    } else {
      copy(id);
      if (values_ && is_integer_from(in, id, argument_)) map(id, clamped(mapped(id), *values_));
    }
  }

  Id clamped(Id value, Range range) {
    value = out.apply(Op::Max, {value, out.integer(static_cast<std::int64_t>(range.low))});
    return out.apply(Op::Min, {value, out.integer(static_cast<std::int64_t>(range.high))});
  }

  void soften(Id check) {
    const Id holds = mapped(in[check][0]);
    if (out.function().integer(holds) == 1) return;
    const bool is_fault = in[check].status() == Status::Fatal;
    out.accumulate(out.argument_of_size(result_argument, 1, false),
                   out.select(holds, out.real(0), out.real(is_fault ? infinity : -infinity)));
    passed_.push_back({holds, out.current()});
    for (const Id failures : open_whiles_) out.accumulate(failures, out.as_int(out.negate(holds)));
  }

  Id all_passed() {
    Id all = out.boolean(true);
    for (const auto& [holds, region] : passed_) {
      if (out.is_open(region)) all = out.both(all, holds);
    }
    return all;
  }

  void copy_if(Id condition, Id id) {
    const Node& node = in[id];
    const bool needs_slot = node.type != Type::None && out.function().integer(condition) != 1;
    const Id slot = needs_slot ? out.slot(node.type) : none;
    out.when(condition, [&] {
      node.op == Op::While ? copy_while(id) : copy(id);
      if (needs_slot) out.store(slot, mapped(id));
    });
    if (needs_slot) map(id, out.load(slot));
  }

  // A failed check may have been the loop's only way out.
  void copy_while(Id id) {
    const Id failures = open_whiles_.emplace_back(out.slot(Type::Int));
    const Id goes_on = mapped(in[id][0]);
    open_copy(id);
    visit_region(in[id].body);
    out.store(goes_on,
              out.select(out.as_bool(out.load(failures)), out.integer(0), out.load(goes_on)));
    out.close();
    open_whiles_.pop_back();
  }

  void visit_access(Id id) {
    const Id buffer = mapped(in[id][0]);
    const Id index = mapped(in[id][1]);
    const std::optional<std::int64_t> size = out.function().buffer_size(buffer);
    if (is_in_bounds(out.function(), buffer, index)) {
      copy(id);
    } else if (size > 0) {
      copy_access(id, buffer, clamped(index, {0, static_cast<double>(*size - 1)}));
    } else {
      const bool may_grow = size == 0 && out[buffer].op == Op::Alloc;
      const Id end = may_grow
                         ? out.append({.op = Op::Size, .type = Type::Int, .operands = {buffer}})
                     : size ? out.integer(0)
                            : out[buffer][0];
      copy_if(out.both(out.less_equal(out.integer(0), index), out.less(index, end)), id);
    }
  }

  struct Passed {
    Id holds;
    RegionId region;
  };

  const std::vector<bool>& is_dependent_;
  int argument_;
  std::optional<Range> values_;
  bool keeps_other_checks_;
  std::vector<Passed> passed_;
  std::vector<Id> open_whiles_;  // a count of the failed checks in each
};

class Rest : public Rewriter {
 public:
  Rest(const Function& source, const std::vector<bool>& is_dependent)
      : Rewriter(source), is_dependent_(is_dependent) {}

 private:
  void visit(Id id) override {
    if (!is_dependent_[id]) copy(id);
  }

  const std::vector<bool>& is_dependent_;
};

// So that a sum divided by something is a sum of terms.
class Reciprocals : public Rewriter {
 public:
  explicit Reciprocals(const Function& source) : Rewriter(source) {}

 private:
  [[nodiscard]] bool is_total(Id id, int depth = 3) const {
    const Node& node = in[id];
    if (node.op == Op::Load) return in[node[0]].op == Op::Alloc && in.buffer_size(node[0]) == 1;
    const bool is_linear =
        node.op == Op::Mul || node.op == Op::Neg || node.op == Op::Add || node.op == Op::Sub;
    return is_linear && depth > 0 &&
           std::ranges::any_of(node.operands, [&](Id part) { return is_total(part, depth - 1); });
  }

  void visit(Id id) override {
    const Node& node = in[id];
    if (node.op == Op::Div && node.type == Type::Real && is_total(node[0])) {
      map(id, out.mul(mapped(node[0]), out.div(out.real(1), mapped(node[1]))));
    } else {
      copy(id);
    }
  }
};

}  // namespace

bool is_term(const Function& function, Id id) {
  return function[id].op == Op::Accumulate &&
         function.is_argument(function[id][0], result_argument);
}

bool is_integer_from(const Function& function, Id id, int position) {
  if (function[id].op != Op::ToInt) return false;
  const Node& source = function[function[id][0]];
  return source.op == Op::Load && function.is_argument(source[0], position);
}

std::vector<bool> find_dependent(const Function& function, int argument) {
  const auto is_seed = [&](Id id) { return function.is_argument(id, argument); };
  // One term does not make the others depend on anything.
  const auto flows = [&](Id id, Id /*user*/) { return !function.is_argument(id, result_argument); };
  std::vector<bool> is_dependent =
      propagate(function, Usage(function), is_seed, flows,
                [&](Id id, const auto& mark) { function.walk_inside(id, mark); });
  for (const Id id : function.in(root)) {
    if (function.is_argument(id, result_argument)) is_dependent[id] = false;
  }
  return is_dependent;
}

std::optional<Function> separate_terms(Function density) {
  const auto is_obstacle = [&](Id id) {
    const auto is_result = [&](Id value) { return density.is_argument(value, result_argument); };
    return acts_on_machine(density[id]) ||
           (!is_term(density, id) && std::ranges::any_of(density[id].operands, is_result));
  };
  if (density.any_inside(none, is_obstacle)) return std::nullopt;
  // Later passes merge rows, and so terms.
  for (const passes::Pass& pass : passes::before_differentiation()) {
    if (pass.run == passes::split_sums) break;
    density = pass.run(density, {});
  }
  return passes::flatten_sums(Reciprocals(density).rewrite());
}

Isolated isolate(const Function& density, int argument, std::optional<Range> values) {
  const std::vector<bool> is_dependent = find_dependent(density, argument);
  Function dependent = DependentPart(density, is_dependent, argument, values, false).rewrite();
  if (dependent.any_inside(none, [&](Id id) { return relies_on_checks(dependent[id]); })) {
    dependent = DependentPart(density, is_dependent, argument, values, true).rewrite();
  }
  return {std::move(dependent), Rest(density, is_dependent).rewrite()};
}

}  // namespace mixwell::discrete
