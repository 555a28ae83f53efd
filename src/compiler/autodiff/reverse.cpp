// Reverse-mode differentiation. A region is swept in one of two ways. A joint region runs forward
// and then at once backward, with its values still at hand: the root does, and so does a loop that
// only adds to the result. Any other region runs backward later, from values on the tape.

#include "compiler/autodiff/reverse.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "compiler/autodiff/activity.hpp"
#include "compiler/autodiff/partials.hpp"
#include "compiler/autodiff/singularities.hpp"
#include "compiler/ir/decisions.hpp"
#include "compiler/ir/rewriter.hpp"

namespace mixwell::autodiff {
namespace {

using namespace ir;

// Recomputing a value beats taping it up to about this cost.
constexpr int most_recomputed_cost = 4;
constexpr int not_recomputable = 1000;

// Why an adjoint may be exactly zero, and so what it must cancel.
enum class Zero : std::uint8_t {
  Never,
  Weight,  // the weight of a term whose logarithm is minus infinity: it cancels that singularity
  Unused,  // a branch not taken, or an element not used: it cancels anything
};

struct Adjoint {
  Id value = none;
  Zero zero = Zero::Never;
};

// Whether the formula for its derivative compares an operand with something.
bool has_piecewise_partial(Op op) { return op == Op::Abs || op == Op::Pow; }

// Whether its derivative by an operand can be infinite, or NaN, where its value is finite.
bool has_cusp(Op op, std::size_t operand) {
  return op == Op::Pow || op == Op::Cbrt || op == Op::Asin || op == Op::Acos || op == Op::Acosh ||
         op == Op::Atan2 || op == Op::WithPartials || (op == Op::Scale && operand == 0);
}

class Differentiator : public Rewriter {
 public:
  explicit Differentiator(const Function& source)
      : Rewriter(source),
        usage_(source),
        is_active_(find_active(source, usage_)),
        singularities_(source, usage_),
        facts_(source.nodes.size()),
        sweeps_(source.regions.size()) {}

  Function run() {
    sweep_jointly(root);
    return out.finish();
  }

 private:
  struct Facts {
    Adjoint adjoint;           // from uses in the value's own region
    Id adjoint_buffer = none;  // of a buffer; for a value, a slot for uses in inner regions
    Id restored = none;        // its value in the backward sweep
    Id trips = none;           // of a While
    std::int64_t tag = 0;      // of the first array that a Call taped
    bool is_joint = false;
    std::array<int, 2> recompute_costs{-1, -1};  // roughly, and exactly
  };
  // Where the two sweeps of a source region are being written.
  struct Sweep {
    RegionId forward = root;
    RegionId backward = root;
    bool is_joint = false;
  };

  [[nodiscard]] bool has_unit_adjoint(Id buffer) const {
    return in.is_argument(buffer, result_argument) && usage_.readers(buffer).empty();
  }

  [[nodiscard]] bool needs_backward(Id control) const {
    return in.any_inside(control, [&](Id id) {
      return std::ranges::any_of(buffers_written(in[id]),
                                 [&](Id buffer) { return is_active_[buffer]; });
    });
  }

  // Its adjoints are known if it writes nothing outside itself but the result. They may be added
  // early if nothing overwrites what it reads before its backward sweep would have run.
  [[nodiscard]] bool can_sweep_jointly(Id control) const {
    const auto is_outer = [&](Id buffer) {
      return is_active_[buffer] && !usage_.contains(control, buffer);
    };
    const auto is_awaited = [&](Id buffer) {
      return is_outer(buffer) && !has_unit_adjoint(buffer);
    };
    const auto is_overwritten = [&](Id buffer) {
      return is_outer(buffer) &&
             usage_.is_written_between(buffer, usage_.end(control), usage_.end(in.parent(control)));
    };
    return !in.any_inside(control, [&](Id id) {
      return std::ranges::any_of(buffers_written(in[id]), is_awaited) ||
             std::ranges::any_of(buffers_read(in[id]), is_overwritten);
    });
  }

  void sweep_jointly(RegionId region) {
    sweeps_[region] = {out.current(), out.current(), true};
    visit_region(region);
    sweep_backward(region);
  }

  void sweep_forward(RegionId region) {
    sweeps_[region].forward = out.current();
    visit_region(region);
  }

  template <class Sweeper>
  void fill_regions(const Node& control, const Sweeper& sweep) {
    sweep(control.body);
    if (control.op == Op::If) {
      out.open_otherwise();
      sweep(control.otherwise);
    }
    out.close();
  }

  void visit(Id id) override {
    const Node& node = in[id];
    const bool is_joint = sweeps_[node.region].is_joint;
    if (is_control(node.op)) {
      visit_control(id, is_joint);
      return;
    }
    if (node.op == Op::WithPartials) {
      map(id, mapped(node[0]));
      return;
    }
    copy(id);
    if (node.op == Op::Call && is_active_[id]) tape_arrays(id);
    if (node.op == Op::Reserve && is_active_[node[0]] && sweeps_[in[node[0]].region].is_joint) {
      out.copy(node, {facts_[node[0]].adjoint_buffer, mapped(node[1])});
    }
    if (in.is_argument(id, point_argument)) {
      facts_[id].adjoint_buffer = out.copy({.op = Op::Argument,
                                            .type = Type::Real,
                                            .fill = Fill::Zero,
                                            .payload = ArgumentPosition{gradient_argument}},
                                           {mapped(node[0])});
    } else if (is_buffer(node.op) && is_active_[id] && is_joint) {
      facts_[id].adjoint_buffer = out.alloc(Type::Real, mapped(node[0]), Fill::Zero);
      if (node.op == Op::Argument) out.store(facts_[id].adjoint_buffer, out.real(1));
    }
  }

  void visit_control(Id id, bool is_in_joint_region) {
    const Node& node = in[id];
    if (is_in_joint_region && can_sweep_jointly(id)) {
      facts_[id].is_joint = true;
      open_copy(id);
      fill_regions(node, [&](RegionId region) { sweep_jointly(region); });
      return;
    }
    const Id counter = node.op == Op::While ? out.slot(Type::Int) : none;
    open_copy(id);
    if (counter != none) out.accumulate(counter, out.integer(1));
    fill_regions(node, [&](RegionId region) { sweep_forward(region); });
    if (counter != none) facts_[id].trips = out.load(counter);
  }

  [[nodiscard]] bool survives(Id buffer, Id use) const {
    return in[buffer].is_immutable_buffer() ||
           (sweeps_[in[buffer].region].is_joint && usage_.is_final_at(buffer, use));
  }

  void tape_arrays(Id call) {
    facts_[call].tag = next_tag_;
    for (const CallArray& array : call_arrays(in[call])) {
      const TapeTag tag{next_tag_++};
      if (survives(array.buffer, call)) continue;
      const Id index = out.open(Op::For, out.mul(mapped(array.rows), mapped(array.columns)));
      const Id element = out.load(mapped(array.buffer), out.add(mapped(array.offset), index));
      out.append({.op = Op::Push, .operands = {element}, .payload = tag});
      out.close();
    }
  }

  // Brings a value of a region's forward sweep to its backward sweep.
  Id carry(Id value, RegionId region) {
    if (out.is_in_scope(value)) return value;
    const TapeTag tag{next_tag_++};
    out.append_to(sweeps_[region].forward, {.op = Op::Push, .operands = {value}, .payload = tag});
    return out.prepend_to(
        sweeps_[region].backward,
        {.op = Op::Pop, .type = out[value].type, .range = out[value].range, .payload = tag});
  }

  // A condition, an index or a count must come out as it did in the forward sweep, and so must all
  // that it rests on.
  [[nodiscard]] bool is_decision(Id id) const {
    return in[id].type != Type::Real || rounds_to_whole(in[id].op);
  }

  int recompute_cost(Id id, bool is_exact) {
    const Node& node = in[id];
    if (out.is_in_scope(mapped(id)) || node.op == Op::For) return 0;
    is_exact = is_exact || is_decision(id);
    int& cost = facts_[id].recompute_costs[is_exact ? 1 : 0];
    if (cost >= 0) return cost;
    cost = not_recomputable;
    if (is_exact && rounds_by_place(in, usage_, id)) return cost;
    if (node.op == Op::Load) {
      if (survives(node[0], id)) cost = recompute_cost(node[1], true);
    } else if (is_pure(node.op) && node.op != Op::WithPartials) {
      cost = node.type == Type::Real ? info(node.op).cost : 0;
      for (const Id operand : node.operands) cost += recompute_cost(operand, is_exact);
    }
    return cost = std::min(cost, not_recomputable);
  }

  // A forward value, in the backward sweep. Unless `is_exact`, it may be rounded differently.
  Id primal(Id id, bool is_exact = false) {
    const Node& node = in[id];
    if (out.is_in_scope(mapped(id))) return mapped(id);
    if (facts_[id].restored != none) return facts_[id].restored;
    if (recompute_cost(id, is_exact) > most_recomputed_cost) {
      return facts_[id].restored = carry(mapped(id), node.region);
    }
    Ids operands = node.operands;
    for (Id& operand : operands) operand = primal(operand, is_exact || is_decision(id));
    return out.copy(node, operands);
  }

  void contribute(Id id, Adjoint term) {
    Facts& facts = facts_[id];
    if (in[id].region == swept_region_) {
      facts.adjoint = facts.adjoint.value == none
                          ? term
                          : Adjoint{out.add(facts.adjoint.value, term.value),
                                    std::min(facts.adjoint.zero, term.zero)};
      return;
    }
    if (facts.adjoint_buffer == none) {
      facts.adjoint_buffer =
          out.alloc_in(sweeps_[in[id].region].backward, Type::Real, out.integer(1), Fill::Zero);
    }
    out.accumulate(facts.adjoint_buffer, term.value);
  }

  void sweep_backward(RegionId region) {
    const std::vector<Id>& nodes = in.in(region);
    sweeps_[region].backward = out.current();
    for (const Id id : nodes) {
      if (sweeps_[region].is_joint || in[id].op != Op::Alloc || !is_active_[id]) continue;
      const Id size =
          usage_.is_reserved(id)
              ? carry(out.append_to(sweeps_[region].forward,
                                    {.op = Op::Size, .type = Type::Int, .operands = {mapped(id)}}),
                      region)
              : primal(in[id][0]);
      facts_[id].adjoint_buffer = out.alloc(Type::Real, size, Fill::Zero);
    }
    for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) {
      swept_region_ = region;
      reverse(*id);
    }
  }

  void reverse(Id id) {
    const Node& node = in[id];
    if (is_control(node.op)) {
      if (!facts_[id].is_joint && needs_backward(id)) reverse_control(id);
    } else if (node.op == Op::Store || node.op == Op::Accumulate) {
      if (is_active_[node[0]]) reverse_write(id);
    } else if (node.op == Op::Call) {
      reverse_call(id);
    } else if (is_active_[id] && !is_buffer(node.op)) {
      reverse_value(id);
    }
  }

  void reverse_control(Id id) {
    const Node& node = in[id];
    Node reversed = node;
    reversed.op = node.op == Op::If ? Op::If : Op::For;
    reversed.is_descending = true;
    reversed.operands = {node.op == Op::While ? carry(facts_[id].trips, node.region)
                                              : primal(node[0])};
    facts_[id].restored = out.open(reversed);
    fill_regions(node, [&](RegionId region) { sweep_backward(region); });
  }

  // Whether nothing before this store can have given the element a value that is read.
  [[nodiscard]] bool is_first_write(Id store) const {
    const Id buffer = in[store][0];
    const Ids& readers = usage_.readers(buffer);
    const Id outermost = in.ancestor_in(in[buffer].region, store);
    if (usage_.writers(buffer).front() != store || readers.empty() ||
        usage_.position(readers.front()) <= usage_.end(outermost) ||
        (usage_.writers(buffer).size() > 1 &&
         usage_.contains(outermost, usage_.writers(buffer)[1]))) {
      return false;
    }
    return outermost == store || (outermost == in.parent(store) && in[store][1] == outermost);
  }

  void reverse_write(Id id) {
    const Node& node = in[id];
    if (has_unit_adjoint(node[0])) {
      if (is_active_[node[2]]) contribute(node[2], {out.real(1)});
      return;
    }
    const Id adjoint = facts_[node[0]].adjoint_buffer;
    if (is_active_[node[2]])
      contribute(node[2], {out.load(adjoint, primal(node[1])), Zero::Unused});
    if (node.op == Op::Store && !is_first_write(id))
      out.store(adjoint, primal(node[1]), out.real(0));
  }

  void reverse_call(Id id) {
    std::vector<CallArray> arrays = call_arrays(in[id]);
    for (std::size_t k = arrays.size(); k-- > 0;) {
      const CallArray source = arrays[k];
      CallArray& array = arrays[k];
      array = {mapped(source.buffer),
               primal(source.offset),
               primal(source.rows),
               primal(source.columns),
               facts_[source.buffer].adjoint_buffer,
               source.is_output};
      if (!is_active_[id] || survives(source.buffer, id)) continue;
      const Id count = out.mul(array.rows, array.columns);
      array.buffer = out.alloc(Type::Real, out.add(array.offset, count), Fill::Nothing);
      const Id index = out.open({.op = Op::For, .is_descending = true, .operands = {count}});
      const TapeTag tag{facts_[id].tag + static_cast<std::int64_t>(k)};
      out.store(array.buffer, out.add(array.offset, index),
                out.append({.op = Op::Pop, .type = Type::Real, .payload = tag}));
      out.close();
    }
    if (is_active_[id]) {
      out.append({.op = Op::CallReverse,
                  .line = in[id].line,
                  .operands = call_operands(arrays),
                  .payload = in[id].payload});
    }
    const std::vector<CallArray> sources = call_arrays(in[id]);
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      const CallArray& array = arrays[k];
      const Id buffer = sources[k].buffer;
      const bool is_only_write =
          usage_.writers(buffer).size() == 1 && in[buffer].region == in[id].region;
      if (!array.is_output || array.adjoint == none || is_only_write) continue;
      out.loop(out.mul(array.rows, array.columns), [&](Id index) {
        out.store(array.adjoint, out.add(array.offset, index), out.real(0));
      });
    }
  }

  [[nodiscard]] bool is_finite(Id value) const {
    const Node& node = out[value];
    return node.op == Op::ToReal || (node.op == Op::Load && out[node[0]].op == Op::Table &&
                                     out[node[0]].get<Table>().is_finite);
  }

  void reverse_value(Id id) {
    const Node& node = in[id];
    Adjoint adjoint = facts_[id].adjoint;
    if (facts_[id].adjoint_buffer != none) {
      contribute(id, {out.load(facts_[id].adjoint_buffer), Zero::Unused});
      adjoint = facts_[id].adjoint;
    }
    if (adjoint.value == none) return;
    if (node.op == Op::Load) {
      out.accumulate(facts_[node[0]].adjoint_buffer, primal(node[1]), adjoint.value);
      return;
    }
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      if (!is_active_[node[k]] || (node.op == Op::WithPartials && k % 2 == 0)) continue;
      if (node.op == Op::Select || node.op == Op::Min || node.op == Op::Max) {
        const bool is_select = node.op == Op::Select;
        const Id takes_first =
            is_select ? primal(node[0]) : out.equal(primal(id, true), primal(node[0], true));
        const Id is_taken = k == (is_select ? 1 : 0) ? takes_first : out.negate(takes_first);
        contribute(node[k], {out.select(is_taken, adjoint.value, out.real(0)), Zero::Unused});
        continue;
      }
      Id factor = partial(out, in, id, k,
                          [&](Id value) { return primal(value, has_piecewise_partial(node.op)); });
      const bool is_log = node.op == Op::Log || node.op == Op::Log1p;
      bool is_guarded = adjoint.zero >= (is_log ? Zero::Weight : Zero::Unused);
      if (singularities_.is_singular(id, k) && has_cusp(node.op, k)) {
        // An operand that data holds at a cusp does not move, so it passes nothing on.
        factor = finite_or_zero(out, factor);
        is_guarded = false;
      } else {
        // In a finite density, an infinite value has an adjoint of zero.
        is_guarded = (is_guarded || singularities_.is_singular(id, k)) && !is_finite(factor);
      }
      const bool is_weighted = node.op == Op::Scale || node.op == Op::LogAddExp ||
                               (node.op == Op::WithPartials && node.operands.size() > 3);
      contribute(node[k], {out.apply(is_guarded ? Op::Scale : Op::Mul, {adjoint.value, factor}),
                           std::max(adjoint.zero, is_weighted ? Zero::Weight : Zero::Never)});
    }
  }

  Usage usage_;
  std::vector<bool> is_active_;
  Singularities singularities_;
  std::vector<Facts> facts_;
  std::vector<Sweep> sweeps_;
  RegionId swept_region_ = root;
  std::int64_t next_tag_ = 0;
};

}  // namespace

Function differentiate(const Function& function) { return Differentiator(function).run(); }

}  // namespace mixwell::autodiff
