#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "compiler/ir/lanes.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/terms.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

// The one logarithm after the loop must be shared among enough rounds.
constexpr double least_rounds = 3;

class LogMultiplier : public Rewriter {
 public:
  explicit LogMultiplier(const Function& source) : Rewriter(source), usage_(source) {}

 private:
  // A sum of logarithms, added to `sum` with a multiplier once its loop has ended.
  struct LogSum {
    Id sum;
    Summand multiplier;
    Id slot;
  };

  bool take(Id loop, Id addition, const Summand& term) {
    Id logarithm = none;
    Summand multiplier{term.constant};
    for (const Id factor : term.factors) {
      if (!usage_.contains(loop, factor)) {
        multiplier.factors.push_back(mapped(factor));
      } else if (std::exchange(logarithm, factor) != none) {
        return false;
      }
    }
    const Node& node = in[logarithm];
    if ((node.op != Op::Log && node.op != Op::Log1p) || usage_.users(logarithm).size() > 1 ||
        term.is_guarded)
      return false;
    // Rounding 1 + x costs an absolute error, which a large multiplier would magnify.
    if (node.op == Op::Log1p && (!multiplier.factors.empty() || std::abs(term.constant) > 100))
      return false;
    const Id slot = out.alloc_in(out[mapped(loop)].region, Type::Real, out.integer(1), Fill::Zero);
    const Id x = node.op == Op::Log ? mapped(node[0]) : out.add(mapped(node[0]), out.real(1));
    out.append({.op = Op::AccumulateLog, .operands = {slot, out.integer(0), x}});
    sums_[loop].push_back({mapped(in[addition][0]), multiplier, slot});
    return true;
  }

  void visit(Id id) override {
    const Id loop = adds_to_sum(in, id) ? loop_with_lanes(in, id) : none;
    if (loop != none && !usage_.contains(loop, in[id][0]) &&
        expected_runs(in, id) >= least_rounds * in[loop].lanes * expected_runs(in, loop)) {
      std::vector<Summand> terms = terms_of(in, usage_, in[id][2]);
      if (std::erase_if(terms, [&](const Summand& term) { return take(loop, id, term); }) > 0) {
        for (Summand& term : terms) term.factors = mapped(term.factors);
        out.accumulate(mapped(in[id][0]), emit_sum(out, terms));
        return;
      }
    }
    copy(id);
    if (!sums_.contains(id)) return;
    for (LogSum& taken : sums_[id]) {
      taken.multiplier.factors.insert(taken.multiplier.factors.begin(), out.load(taken.slot));
      taken.multiplier.is_guarded = true;
      out.accumulate(taken.sum, emit_term(out, taken.multiplier));
    }
  }

  Usage usage_;
  std::map<Id, std::vector<LogSum>> sums_;  // by loop
};

}  // namespace

Function multiply_logs(const Function& function, const Context& context) {
  return context.is_density ? LogMultiplier(function).rewrite() : function;
}

}  // namespace mixwell::passes
