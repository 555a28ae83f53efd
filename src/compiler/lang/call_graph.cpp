#include "compiler/lang/call_graph.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "compiler/lang/suffix.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::lang {
namespace {

class CallGraph {
 public:
  // What a function does in its own body.
  struct Summary {
    std::vector<const Function*> callees;
    bool has_effects = false;
  };

  const Summary& summary(const Function& function) {
    const auto [found, is_new] = summaries_.try_emplace(&function);
    Summary& result = found->second;
    if (!is_new) return result;
    result.has_effects = names_an_effect(function.name);
    if (!function.body) return result;
    walk(
        *function.body,
        [&](const Stmt& statement) {
          result.has_effects |= std::holds_alternative<stmt::Print>(statement.node) ||
                                std::holds_alternative<stmt::Increment>(statement.node);
        },
        [&](const Expr& value) {
          result.has_effects |= std::holds_alternative<expr::Target>(value.node);
          if (const Function* callee = function_of(value)) result.callees.push_back(callee);
        });
    return result;
  }

  std::vector<const Function*> reachable_from(const Function& function) {
    std::vector<const Function*> found;
    std::unordered_set<const Function*> seen;
    const auto add_callees = [&](const Function* caller) {
      for (const Function* callee : summary(*caller).callees) {
        if (seen.insert(callee).second) found.push_back(callee);
      }
    };
    add_callees(&function);
    for (std::size_t next = 0; next < found.size();) add_callees(found[next++]);
    return found;
  }

 private:
  std::unordered_map<const Function*, Summary> summaries_;
};

}  // namespace

void mark_effects_and_recursion(std::deque<Function>& functions) {
  CallGraph graph;
  const auto acts = [&](const Function* function) { return graph.summary(*function).has_effects; };
  for (Function& function : functions) {
    const std::vector<const Function*> reached = graph.reachable_from(function);
    function.is_recursive = std::ranges::count(reached, &function) > 0;
    function.has_effects = acts(&function) || std::ranges::any_of(reached, acts);
  }
}

std::vector<const Function*> reachable_from(const Function& function) {
  return CallGraph().reachable_from(function);
}

}  // namespace mixwell::lang
