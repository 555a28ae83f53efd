#include "compiler/lang/counted_loop.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "compiler/lang/type_rules.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::lang {
namespace {

using Variables = std::unordered_set<const Variable*>;

constexpr auto kSizeFunctions =
    std::to_array<std::string_view>({"cols", "dims", "num_elements", "rows", "size"});

// The variable inside any indices and members; null if there is none.
const Expr* name_within(const Expr& value) {
  if (const auto* indexed = std::get_if<expr::Indexed>(&value.node))
    return name_within(*indexed->value);
  if (const auto* member = std::get_if<expr::Member>(&value.node))
    return name_within(*member->tuple);
  return std::holds_alternative<expr::Name>(value.node) ? &value : nullptr;
}

// Leaves out those that are only asked their size, which no assignment changes.
Variables variables_read(const Expr& value) {
  Variables read;
  std::unordered_set<const Expr*> measured;
  walk(value, [&](const Expr& part) {
    const Function* function = function_of(part);
    if (function != nullptr && function->span.file->is_prelude &&
        std::ranges::count(kSizeFunctions, function->name) > 0) {
      for_each_operand(part, [&](const Expr& operand) { measured.insert(name_within(operand)); });
    }
    const auto* name = std::get_if<expr::Name>(&part.node);
    if (name != nullptr && name->variable->is_assigned && !measured.contains(&part)) {
      read.insert(name->variable);
    }
  });
  return read;
}

bool assigns_any(const Block& body, const Variables& variables) {
  bool found = false;
  const auto look = [&](const Stmt& statement) {
    if (const auto* assign = std::get_if<stmt::Assign>(&statement.node)) {
      found |= variables.contains(std::get<expr::Name>(name_within(*assign->place)->node).variable);
    }
  };
  if (!variables.empty()) walk(body, look, [](const Expr&) {});
  return found;
}

}  // namespace

void add_counted_loop(const Builder& build, stmt::For loop, Block& block) {
  if (!assigns_any(loop.body, variables_read(*loop.last))) {
    build.add(block, std::move(loop));
    return;
  }
  Variable* counter = build.variable(loop.index->name, int_type());
  counter->is_assigned = true;
  const ExprPtr next = build.name(counter);
  stmt::While repeat{build.call("logical_lte", {next, loop.last})};
  build.add(repeat.body, stmt::Declare{loop.index, std::nullopt, next});
  build.add(repeat.body, stmt::Assign{next, build.call("add", {next, build.integer(1)})});
  build.add(repeat.body, stmt::Scope{std::move(loop.body)});
  Block outer;
  build.add(outer, stmt::Declare{counter, std::nullopt, loop.first});
  build.add(outer, std::move(repeat));
  build.add(block, stmt::Scope{std::move(outer)});
}

}  // namespace mixwell::lang
