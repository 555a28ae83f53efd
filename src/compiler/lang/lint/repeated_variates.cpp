#include <algorithm>
#include <cstddef>
#include <string>
#include <unordered_map>
#include <variant>

#include "compiler/lang/annotations.hpp"
#include "compiler/lang/call_graph.hpp"
#include "compiler/lang/distribution.hpp"
#include "compiler/lang/editing.hpp"
#include "compiler/lang/lint/lint.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::lang {
namespace {

class RepetitionFinder {
 public:
  explicit RepetitionFinder(const Program& program) {
    for (const Input& input : program.data) note_sizes(input.declared);
    search(program.transformed_data.body);
    for (const Parameter& parameter : program.parameters) note_sizes(parameter.declared);
    Function density{.body = program.transformed_parameters.body};
    density.body->insert(density.body->end(), program.model.begin(), program.model.end());
    search(*density.body);
    for (const Function* function : reachable_from(density)) {
      if (!is_library(*function)) search(*function->body);
    }
  }

  Findings found;

 private:
  void note_sizes(const Declared& declared) {
    for (const ExprPtr& size : declared.sizes.dims)
      sizes_[declared.variable].push_back(simplest(size));
  }

  void search(const Block& block) {
    const auto visit = [&](const Stmt& statement) {
      if (const auto* loop = std::get_if<stmt::For>(&statement.node))
        search_loop(*loop, statement.span);
      const auto* declare = std::get_if<stmt::Declare>(&statement.node);
      if (declare == nullptr) return;
      const auto& [variable, sizes, initial] = *declare;
      if (sizes) note_sizes({variable, *sizes});
      if (!sizes) sizes_[variable] = sizes_of(initial);
      if (initial && is_int(variable->type) && !variable->is_assigned)
        definitions_[variable] = simplest(initial);
    };
    walk(block, visit, [](const Expr& /*value*/) {});
  }

  // Without any constant that is added to it, and in terms of declared sizes if that can be.
  ExprPtr simplest(const ExprPtr& size) {
    if (const auto found = definitions_.find(root_of(*size)); found != definitions_.end())
      return found->second;
    const expr::Call* call = call_in(*size);
    if (call == nullptr) return size;
    const bool is_sum = call_in(*size, "add") != nullptr || call_in(*size, "subtract") != nullptr;
    if (is_sum && std::holds_alternative<expr::Int>(call->arguments[1]->node))
      return simplest(call->arguments[0]);
    if (!annotations_of(*call->function).measures) return size;
    const Exprs sizes = sizes_of(call->arguments[0]);
    if (sizes.empty()) return size;
    return call_in(*size, "cols") != nullptr ? sizes.back() : sizes.front();
  }

  // A variable whose sizes are not declared stands for them itself.
  Exprs sizes_of(const ExprPtr& value) {
    Exprs sizes;
    if (value->type.rank() == 0) return sizes;
    if (const auto* name = std::get_if<expr::Name>(&value->node)) {
      const Exprs& declared = sizes_[name->variable];
      return declared.empty() ? Exprs{value} : declared;
    }
    if (const auto* indexed = std::get_if<expr::Indexed>(&value->node)) {
      const Exprs all = sizes_of(indexed->value);
      for (std::size_t k = 0; k < all.size(); ++k) {
        const Index* index = k < indexed->indices.size() ? &indexed->indices[k] : nullptr;
        if (index != nullptr && index->kind != Index::Kind::Range) continue;
        sizes.push_back(index != nullptr && index->last ? simplest(index->last) : all[k]);
      }
      return sizes;
    }
    if (const auto* promoted = std::get_if<expr::Promote>(&value->node))
      return sizes_of(promoted->value);
    const expr::Call* call = call_in(*value);
    if (call == nullptr ||
        (call->broadcast != Broadcast::Map && !annotations_of(*call->function).rearranges))
      return sizes;
    for (const ExprPtr& argument : call->arguments) {
      if (sizes.empty()) sizes = sizes_of(argument);
    }
    return sizes;
  }

  // Whether the body may run in one turn only, as under `if (n == 1)`.
  static bool singles_out_a_turn(const stmt::For& loop) {
    bool found = false;
    walk(
        loop.body,
        [&](const Stmt& statement) {
          found |= std::holds_alternative<stmt::Break>(statement.node);
        },
        [&](const Expr& value) {
          const expr::Call* test = call_in(value, "logical_eq");
          found |= test != nullptr && (root_of(*test->arguments[0]) == loop.index ||
                                       root_of(*test->arguments[1]) == loop.index);
        });
    return found;
  }

  void search_loop(const stmt::For& loop, const Span& span) {
    Exprs variates;
    const auto note_density = [&](const Expr& value) {
      const expr::Call* call = call_in(value);
      if (call != nullptr && is_density(call->function->name))
        variates.push_back(call->arguments[0]);
    };
    const auto note_term = [&](const Stmt& statement) {
      if (const auto* term = std::get_if<stmt::Increment>(&statement.node)) {
        walk(*term->value, note_density);
      } else if (const auto truncated = distribution_in(statement)) {
        variates.push_back(truncated->variate());
      }
    };
    walk(loop.body, note_term, [](const Expr& /*value*/) {});
    std::erase_if(variates, [](const ExprPtr& variate) { return variate->type.rank() == 0; });
    if (variates.empty() || singles_out_a_turn(loop)) return;
    Variables changing = Uses(loop.body).written;
    changing.insert(loop.index);
    walk(
        loop.body,
        [&](const Stmt& statement) {
          if (const auto* inner = std::get_if<stmt::For>(&statement.node))
            changing.insert(inner->index);
        },
        [](const Expr& /*value*/) {});
    const auto is_count = [count = simplest(loop.last)](const ExprPtr& size) {
      return is_same_place(size, count);
    };
    for (const ExprPtr& variate : variates) {
      Variables names;
      add_names(*variate, names);
      if (common(names, changing) != nullptr || std::ranges::none_of(sizes_of(variate), is_count))
        continue;
      // One warning for each variable.
      changing.merge(names);
      found.add(variate->span,
                "all of this gets its distribution again in each turn of the loop on line " +
                    std::to_string(span.line) + ", so each element counts many times",
                "Index it by the loop's variable, or take the statement out of the loop.");
    }
  }

  std::unordered_map<const Variable*, Exprs> sizes_;
  // Of ints that are never assigned to.
  std::unordered_map<const Variable*, ExprPtr> definitions_;
};

}  // namespace

Warnings find_repeated_variates(const Program& program) {
  return RepetitionFinder(program).found.warnings;
}

}  // namespace mixwell::lang
