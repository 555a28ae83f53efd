#include <algorithm>
#include <map>
#include <vector>

#include "compiler/ir/rewriter.hpp"
#include "compiler/passes/binding_times.hpp"
#include "compiler/passes/flatten_sums.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/terms.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

class SumSplitter : public Rewriter {
 public:
  SumSplitter(const Function& source, bool hoists)
      : Rewriter(source),
        usage_(source),
        is_dynamic_(find_dynamic(source, usage_)),
        hoists_(hoists) {
    source.walk(root, [&](Id id) {
      if (!adds_to_sum(in, id)) return;
      for (const Summand& term : terms_of(in, usage_, in[id][2])) absorb_inner_sum(id, term);
    });
  }

 private:
  // An inner sum whose terms go straight to an outer one, with a multiplier.
  struct Absorbed {
    Id outer;
    Summand multiplier;
  };
  // A term taken out of a loop: its weights are added up inside, and it is added once after.
  struct Hoisted {
    Id sum;
    Ids factors;
    Id weight;
    // Stays zero if the term never counts. Its factors may then be anything, even NaN.
    Id presence;
  };

  // Whether a value is, or can cheaply be made, available before a position.
  [[nodiscard]] bool is_known_before(Id value, int position, int depth = 4) const {
    if (usage_.position(value) < position || in[value].op == Op::Constant) return true;
    const Node& node = in[value];
    const bool is_repeatable = is_pure(node.op) ||
                               (node.op == Op::Load && in[node[0]].is_immutable_buffer()) ||
                               node.op == Op::Table;
    return depth > 0 && is_repeatable && may_repeat(value) &&
           (node.op == Op::Table || can_speculate(in, node)) &&
           std::all_of(node.operands.begin(), node.operands.end(),
                       [&](Id operand) { return is_known_before(operand, position, depth - 1); });
  }

  [[nodiscard]] bool is_plain_sum(Id load, Id addition) const {
    const Id slot = in[load][0];
    const Id outer = in[addition][0];
    const RegionId region = in[addition].region;
    if (in[slot].op != Op::Alloc || in.buffer_size(slot) != 1 || in[slot].region != region ||
        in[load].region != region || usage_.users(load).size() != 1 ||
        usage_.readers(slot).size() != 1 || usage_.position(outer) > usage_.position(slot) ||
        usage_.writers(slot).empty() ||
        usage_.position(usage_.writers(slot).back()) > usage_.position(load)) {
      return false;
    }
    const Ids& writers = usage_.writers(slot);
    const bool starts_with_store =
        in[writers[0]].op == Op::Store && in[writers[0]].region == region;
    const auto is_addition = [&](Id id) { return in[id].op == Op::Accumulate; };
    const auto is_in_the_way = [&](Id id) {
      return !is_addition(id) && usage_.position(slot) < usage_.position(id) &&
             usage_.position(id) < usage_.position(addition);
    };
    return (starts_with_store || in[slot].fill == Fill::Zero) &&
           std::all_of(writers.begin() + (starts_with_store ? 1 : 0), writers.end(), is_addition) &&
           std::none_of(usage_.users(outer).begin(), usage_.users(outer).end(), is_in_the_way);
  }

  void absorb_inner_sum(Id addition, Summand term) {
    const auto load = std::find_if(term.factors.begin(), term.factors.end(), [&](Id factor) {
      return in[factor].op == Op::Load && is_plain_sum(factor, addition);
    });
    if (load == term.factors.end() || term.is_guarded) return;
    const Id slot = in[*load][0];
    term.factors.erase(load);
    const auto is_known = [&](Id factor) { return is_known_before(factor, usage_.position(slot)); };
    // A factor of several terms is not a term of its own.
    const std::vector<Summand> siblings = terms_of(in, usage_, in[addition][2]);
    const auto uses = std::count_if(siblings.begin(), siblings.end(), [&](const Summand& sibling) {
      return std::count(sibling.factors.begin(), sibling.factors.end(), usage_.readers(slot)[0]) >
             0;
    });
    if (uses == 1 && std::all_of(term.factors.begin(), term.factors.end(), is_known)) {
      absorbed_[slot] = {in[addition][0], term};
    }
  }

  Id available(Id value) {
    if (mapped(value) != none && out.is_in_scope(mapped(value))) return mapped(value);
    Ids operands = in[value].operands;
    for (Id& operand : operands) operand = available(operand);
    return copy_with(value, operands);
  }

  // The outermost loop around a node that only adds to the sum and does not define the factors.
  [[nodiscard]] Id outermost_loop(Id id, Id sum, const Ids& factors) const {
    Id outermost = none;
    for (Id around = in.parent(id); around != none; around = in.parent(around)) {
      const auto is_inside = [&](Id value) { return usage_.contains(around, value); };
      if (is_inside(sum) || std::any_of(factors.begin(), factors.end(), is_inside) ||
          !usage_.is_only_accumulated_in(sum, around)) {
        break;
      }
      if (is_loop(in[around].op)) outermost = around;
    }
    return outermost;
  }

  bool hoist(Id id, Id sum, const Summand& term) {
    Ids dynamic;
    Summand weight{term.constant};
    for (const Id factor : term.factors) {
      if (is_dynamic_[factor]) {
        dynamic.push_back(factor);
      } else {
        weight.factors.push_back(available(factor));
      }
    }
    const Id loop = outermost_loop(id, sum, dynamic);
    if (loop == none || !is_dynamic_[sum] || (term.is_guarded && is_dynamic_[term.factors[0]]))
      return false;
    weight.is_guarded = term.is_guarded;
    std::vector<Hoisted>& hoisted = hoisted_[loop];
    auto same = std::find_if(hoisted.begin(), hoisted.end(), [&](const Hoisted& other) {
      return other.sum == sum && other.factors == dynamic;
    });
    if (same == hoisted.end()) {
      const auto new_slot = [&] {
        return out.alloc_in(out[mapped(loop)].region, Type::Real, out.integer(1), Fill::Zero);
      };
      same = hoisted.insert(same, {sum, dynamic, new_slot(), new_slot()});
    }
    const Id value = emit_term(out, weight);
    out.accumulate(same->weight, value);
    out.accumulate(same->presence, term.is_guarded ? out.apply(Op::Abs, {value}) : out.real(1));
    return true;
  }

  void add_terms(Id id) {
    Id sum = in[id][0];
    Summand multiplier;
    for (; absorbed_.contains(sum); sum = absorbed_[sum].outer) {
      const Summand& more = absorbed_[sum].multiplier;
      multiplier.constant *= more.constant;
      multiplier.factors.insert(multiplier.factors.end(), more.factors.begin(), more.factors.end());
    }
    const auto is_absorbed = [&](Id value) {
      return in[value].op == Op::Load && absorbed_.contains(in[value][0]);
    };
    std::vector<Summand> kept;
    for (Summand term : terms_of(in, usage_, in[id][2])) {
      if (std::any_of(term.factors.begin(), term.factors.end(), is_absorbed) ||
          in.real(in[id][2]) == 0.0)
        continue;
      term.constant *= multiplier.constant;
      term.factors.insert(term.is_guarded ? term.factors.end() : term.factors.begin(),
                          multiplier.factors.begin(), multiplier.factors.end());
      if (hoists_ && hoist(id, sum, term)) continue;
      for (Id& factor : term.factors) factor = available(factor);
      kept.push_back(term);
    }
    out.accumulate(mapped(sum), emit_sum(out, kept));
  }

  void visit(Id id) override {
    const Node& node = in[id];
    if (adds_to_sum(in, id) || (node.op == Op::Store && absorbed_.contains(node[0]))) {
      add_terms(id);
      return;
    }
    copy(id);
    if (!is_loop(node.op)) return;
    for (const Hoisted& hoisted : hoisted_[id]) {
      Summand term{1, {out.load(hoisted.weight)}};
      for (const Id factor : hoisted.factors) term.factors.push_back(available(factor));
      const Id is_absent = out.equal(out.load(hoisted.presence), out.real(0));
      out.accumulate(mapped(hoisted.sum), out.select(is_absent, out.real(0), emit_term(out, term)));
    }
  }

  Usage usage_;
  std::vector<bool> is_dynamic_;
  bool hoists_;
  std::map<Id, Absorbed> absorbed_;
  std::map<Id, std::vector<Hoisted>> hoisted_;  // by loop
};

}  // namespace

Function split_sums(const Function& function, const Context& /*context*/) {
  return Rewriter::deciding_once<SumSplitter>(function, true);
}

Function flatten_sums(const Function& function) {
  return Rewriter::deciding_once<SumSplitter>(function, false);
}

}  // namespace mixwell::passes
