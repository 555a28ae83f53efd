#include <algorithm>
#include <limits>
#include <map>
#include <vector>

#include "compiler/ir/rewriter.hpp"
#include "compiler/ir/usage.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

// A table saves time only for work that costs well over a load.
constexpr int least_tabulated_cost = 10;
constexpr double least_reuse = 2;

class GatherTabulator : public Rewriter {
 public:
  explicit GatherTabulator(const Function& source)
      : Rewriter(source), usage_(source), facts_(source.nodes.size()) {}

 private:
  static constexpr Id several = std::numeric_limits<Id>::max();

  // Within a nest: the one integer through which a value depends on the nest, and its cost.
  struct Facts {
    Id key = none;
    int cost = 0;
    Id table = none;
  };

  [[nodiscard]] Facts facts_of(Id id, Id nest) const {
    const Node& node = in[id];
    const bool is_stable_load = node.op == Op::Load && !usage_.contains(nest, node[0]) &&
                                !usage_.is_written_in(node[0], nest) &&
                                is_in_bounds_at_any_step(in, node[0], node[1]);
    const bool is_arithmetic = node.type != Type::Int || node.op == Op::Add || node.op == Op::Mul;
    Facts facts{.cost = info(node.op).cost};
    if (!is_arithmetic || !may_repeat(id) ||
        (!is_stable_load && (!is_pure(node.op) || node.op == Op::External)))
      facts.key = several;
    for (const Id operand : node.operands) {
      if (operand != nest && !usage_.contains(nest, operand)) continue;
      const Facts& source = facts_[operand];
      facts.key = facts.key == none || facts.key == source.key ? source.key : several;
      facts.cost = std::min(facts.cost + source.cost, 1000);
    }
    if (facts.key == several && node.type == Type::Int && !is_buffer(node.op)) return {id, 0};
    return facts;
  }

  [[nodiscard]] bool pays(Id id) const {
    const Facts& facts = facts_[id];
    if (facts.key == none || facts.key == several || in[id].type != Type::Real ||
        facts.cost < least_tabulated_cost) {
      return false;
    }
    const Range range = in[facts.key].range;
    const auto leaves_the_key = [&](Id user) {
      return facts_[user].key != facts.key || in[user].type != Type::Real;
    };
    return least_reuse * (range.high - range.low + 1) * runs_outside_ <= expected_runs(in, id) &&
           std::any_of(usage_.users(id).begin(), usage_.users(id).end(), leaves_the_key);
  }

  Id at_key(Id id, Id nest, std::map<Id, Id>& copies) {
    if (const auto known = copies.find(id); known != copies.end()) return known->second;
    if (!usage_.contains(nest, id)) return mapped(id);
    Ids operands = in[id].operands;
    for (Id& operand : operands) operand = at_key(operand, nest, copies);
    return copies[id] = copy_with(id, operands);
  }

  Id low_of(Id key) { return out.integer(static_cast<std::int64_t>(in[key].range.low)); }

  void tabulate(Id nest) {
    runs_outside_ = expected_runs(in, nest);
    facts_[nest] = {nest, 0};
    in.walk_inside(nest, [&](Id id) {
      const Id table = facts_[id].table;
      facts_[id] = table != none ? Facts{several, 0, table} : facts_of(id, nest);
    });
    std::map<Id, std::vector<Id>> by_key;
    in.walk_inside(nest, [&](Id id) {
      if (pays(id)) by_key[facts_[id].key].push_back(id);
    });
    for (const auto& [key, values] : by_key) {
      const Id count =
          out.integer(static_cast<std::int64_t>(in[key].range.high - in[key].range.low) + 1);
      for (const Id id : values) {
        facts_[id].table = out.alloc(Type::Real, count, Fill::Nothing);
        keys_[id] = key;
      }
      const Id position = out.open(Op::For, count);
      std::map<Id, Id> copies{{key, out.add(position, low_of(key))}};
      for (const Id id : values) out.store(facts_[id].table, position, at_key(id, nest, copies));
      out.close();
    }
  }

  void visit(Id id) override {
    if (const Id table = facts_[id].table; table != none) {
      map(id, out.load(table, out.sub(mapped(keys_[id]), low_of(keys_[id]))));
      return;
    }
    if (in[id].op == Op::For) tabulate(id);
    copy(id);
  }

  Usage usage_;
  std::vector<Facts> facts_;
  std::map<Id, Id> keys_;
  double runs_outside_ = 1;
};

}  // namespace

Function tabulate_gathers(const Function& function, const Context& /*context*/) {
  return Rewriter::deciding_once<GatherTabulator>(function);
}

}  // namespace mixwell::passes
