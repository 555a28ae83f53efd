#include "compiler/discrete/trace.hpp"

#include <set>
#include <utility>
#include <vector>

#include "compiler/discrete/isolate.hpp"
#include "compiler/ir/partial_evaluator.hpp"
#include "compiler/ir/usage.hpp"
#include "compiler/passes/binding_times.hpp"

namespace mixwell::discrete {
namespace {

using namespace ir;
using Set = ElementSets::Set;

constexpr std::size_t most_rows = std::size_t{1} << 26;

struct Untraceable {};

// An unknown value is the set of elements that it may depend on.
class DependenceTracer : public PartialEvaluator<DependenceTracer, Set> {
 public:
  DependenceTracer(const Function& function, int argument, WideTerms wide, Trace& trace)
      : PartialEvaluator(function, trace.sets.empty),
        argument_(argument),
        wide_(wide),
        trace_(trace),
        rows_(function.nodes.size()),
        loops_(function.nodes.size()),
        terms_(function.nodes.size()) {
    find_terms(root, none, passes::find_dynamic(function, Usage(function)));
  }

 private:
  friend PartialEvaluator;

  // An empty `is_dynamic` marks the inside of a loop whose count the data do not fix.
  bool find_terms(RegionId region, Id loop, const std::vector<bool>& is_dynamic) {
    bool found = false;
    for (const Id id : in_.in(region)) {
      const Node& node = in_[id];
      if (is_term(in_, id)) {
        terms_[id] = &(trace_.terms[id] = {loop});
        found = true;
      } else if (node.op == Op::If) {
        found |= find_terms(node.body, loop, is_dynamic);
        found |= find_terms(node.otherwise, loop, is_dynamic);
      } else if (node.op == Op::For && !is_dynamic.empty() && !is_dynamic[id]) {
        if (!find_terms(node.body, id, is_dynamic)) continue;
        loops_[id] = &(trace_.loops[id] = {loop});
        found = true;
      } else if (is_loop(node.op)) {
        found |= find_terms(node.body, loop, {});
      }
    }
    return found;
  }

  Set join(Set a, Set b) { return trace_.sets.join(a, b); }

  Value combine(Op /*op*/, Values operands) {
    Set set = nothing_;
    for (const Value& operand : operands) set = join(set, operand.unknown);
    return unknown(set);
  }

  [[nodiscard]] Value argument(const Node& node, const Value& index) const {
    if (node.position() != argument_) return unknown(index.unknown);
    const auto place = static_cast<std::size_t>(index.word.integer);
    if (index.is_known() && place < trace_.sets.empty) return unknown(static_cast<Set>(place));
    return unknown(trace_.sets.empty == 1 ? 0 : ElementSets::many);
  }

  void add_term(Trace::TracedTerm& term, const Value& value) {
    const std::size_t row = rows_[term.loop];
    if (term.sets.size() <= row) term.sets.resize(row + 1, Trace::unreached);
    if (wide_rows_.contains({&term, row})) return;
    Set& set = term.sets[row];
    set = join(set == Trace::unreached ? nothing_ : set, join(value.unknown, control_));
    if (set != ElementSets::many) return;
    if (wide_ == WideTerms::refused) throw Untraceable{};
    wide_rows_.insert({&term, row});
    set = nothing_;
  }

  void begin_round(Id id) {
    Trace::Loop* loop = loops_[id];
    if (loop == nullptr) return;
    rows_[id] = loop->outer_rows.size();
    if (rows_[id] == most_rows) throw Untraceable{};
    loop->outer_rows.push_back(rows_[loop->outer]);
  }

  void execute(Id id, const Node& node) {
    if (terms_[id] != nullptr) return add_term(*terms_[id], values_[node[2]]);
    if (node.op == Op::Check && is_surely_reached() && values_[node[0]].is_zero())
      throw Untraceable{};
    if (Trace::Loop* loop = loops_[id]) {
      if (!values_[node[0]].is_known()) throw Untraceable{};
      loop->first_rows.resize(rows_[loop->outer] + 1, loop->outer_rows.size());
    }
    PartialEvaluator::execute(id, node);
  }

  int argument_;
  WideTerms wide_;
  std::set<std::pair<const Trace::TracedTerm*, std::size_t>> wide_rows_;
  Trace& trace_;
  // By node.
  std::vector<std::size_t> rows_;
  std::vector<Trace::Loop*> loops_;
  std::vector<Trace::TracedTerm*> terms_;
};

}  // namespace

std::optional<Trace> trace(const Function& function, int argument, std::size_t elements,
                           WideTerms wide) {
  Trace found{ElementSets(elements)};
  try {
    DependenceTracer(function, argument, wide, found).run(root);
  } catch (const Untraceable&) {
    return std::nullopt;
  }
  return found;
}

}  // namespace mixwell::discrete
