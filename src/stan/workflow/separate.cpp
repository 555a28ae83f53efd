#include "stan/workflow/separate.hpp"

#include <algorithm>

#include "compiler/lang/walk.hpp"
#include "stan/workflow/facts.hpp"

namespace mixwell::workflow {
namespace {

using Kind = stmt::Increment::Kind;

const lang::Variable* named_by(const Expr& value) {
  const auto* name = std::get_if<expr::Name>(&value.node);
  return name == nullptr ? nullptr : name->variable;
}

// The variable of `target += variable`; null for any other statement.
const lang::Variable* added_whole(const Stmt& statement) {
  const auto* node = std::get_if<stmt::Increment>(&statement.node);
  return node != nullptr && node->kind == Kind::Target ? named_by(*node->value) : nullptr;
}

// The amount of `total += amount` or `total -= amount`, with its sign; null for any other
// statement.
ExprPtr amount_added(const Builder& make, const Stmt& statement, const lang::Variable* total) {
  const auto* node = std::get_if<stmt::Assign>(&statement.node);
  if (node == nullptr || named_by(*node->place) != total) return nullptr;
  const expr::Call* sum = call_in(*node->value, "add");
  const expr::Call* call = sum != nullptr ? sum : call_in(*node->value, "subtract");
  if (call == nullptr || named_by(*call->arguments[0]) != total || lang::has_effects(*node->value))
    return nullptr;
  return sum != nullptr ? call->arguments[1] : make.call("minus", {call->arguments[1]});
}

// Whether the variable starts at zero outside any loop, is only ever added to, and is added to the
// target after the last of that, by the statement at `end`.
bool is_running_total(const Builder& make, const lang::Program& program, std::size_t end) {
  const lang::Variable* total = added_whole(program.model[end]);
  Block before = program.transformed_parameters.body;
  before.insert(before.end(), program.model.begin(),
                program.model.begin() + static_cast<std::ptrdiff_t>(end));
  const bool starts_at_zero = std::ranges::any_of(before, [&](const Stmt& statement) {
    const auto* node = std::get_if<stmt::Declare>(&statement.node);
    if (node == nullptr || node->variable != total || !node->initial) return false;
    const auto* literal = std::get_if<expr::Real>(&node->initial->node);
    return literal != nullptr && literal->value == 0;
  });
  int uses = 0;
  const auto count_use = [&](const Expr& value) { uses += named_by(value) == total ? 1 : 0; };
  lang::walk(program.transformed_parameters.body, [](const Stmt& /*statement*/) {}, count_use);
  lang::walk(program.model, [](const Stmt& /*statement*/) {}, count_use);
  lang::walk(
      before, [&](const Stmt& s) { uses -= amount_added(make, s, total) ? 2 : 0; },
      [](const Expr& /*value*/) {});
  return starts_at_zero && uses == 1;
}

// The variable keeps its value, since it may be a column.
void open_running_totals(lang::Program& program, Editor& editor, const Flow& flow) {
  for (std::size_t end = program.model.size(); end-- > 0;) {
    const lang::Variable* total = added_whole(program.model[end]);
    if (total == nullptr || flow.variables.at(total).described.empty() ||
        !is_running_total(editor.at(total->span), program, end)) {
      continue;
    }
    program.model.erase(program.model.begin() + static_cast<std::ptrdiff_t>(end));
    const Replace open = [&](const Stmt& statement, Block& result) {
      const Builder make = editor.at(statement.span);
      const ExprPtr amount = amount_added(make, statement, total);
      if (amount) make.add(result, stmt::Increment{Kind::Target, amount});
      return false;
    };
    program.transformed_parameters.body = rewrite(program.transformed_parameters.body, open);
    program.model = rewrite(program.model, open);
    end = program.model.size();
  }
}

void add_summands(const Builder& make, Block& block, const ExprPtr& value, bool is_negated) {
  const expr::Call* sum = call_in(*value, "add");
  const expr::Call* call = sum != nullptr ? sum : call_in(*value, "subtract");
  if (call == nullptr) {
    make.add(block,
             stmt::Increment{Kind::Target, is_negated ? make.call("minus", {value}) : value});
    return;
  }
  add_summands(make, block, call->arguments[0], is_negated);
  add_summands(make, block, call->arguments[1], is_negated == (sum != nullptr));
}

}  // namespace

lang::Program separate_terms(lang::Program program, Editor& editor) {
  const Flow flow = trace(program);
  open_running_totals(program, editor, flow);
  const Replace split = [&](const Stmt& statement, Block& result) {
    const auto* node = std::get_if<stmt::Increment>(&statement.node);
    if (node == nullptr || node->kind != Kind::Target || lang::has_effects(*node->value))
      return false;
    const Facts facts = facts_of(*node->value, flow);
    if (facts.described.empty() || facts.has_mixed_variate) return false;
    add_summands(editor.at(statement.span), result, node->value, false);
    return true;
  };
  program.transformed_parameters.body = rewrite(program.transformed_parameters.body, split);
  program.model = rewrite(program.model, split);
  return program;
}

}  // namespace mixwell::workflow
