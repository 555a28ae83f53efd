#include "compiler/lang/editing.hpp"

#include <algorithm>

#include "compiler/lang/call_graph.hpp"
#include "compiler/lang/type_rules.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::lang {
namespace {

// The blocks directly inside a statement.
template <class Statement>
auto blocks_of(Statement& statement) {
  std::vector<std::conditional_t<std::is_const_v<Statement>, const Block*, Block*>> blocks;
  std::visit(
      [&](auto& node) {
        if constexpr (requires { node.body; }) blocks = {&node.body};
        if constexpr (requires { node.if_true; }) blocks = {&node.if_true, &node.if_false};
      },
      statement.node);
  return blocks;
}

bool is_loop(const Stmt& statement) {
  return std::holds_alternative<stmt::For>(statement.node) ||
         std::holds_alternative<stmt::While>(statement.node);
}

// A jump matters to the loop that it is directly in, once that loop is kept.
bool matters(const Stmt& statement, const Variables& needed, bool keeps_jumps) {
  if (std::holds_alternative<stmt::Break>(statement.node) ||
      std::holds_alternative<stmt::Continue>(statement.node)) {
    return keeps_jumps;
  }
  for (const Block* inner : blocks_of(statement)) {
    for (const Stmt& child : *inner) {
      if (matters(child, needed, keeps_jumps && !is_loop(statement))) return true;
    }
  }
  return needed.contains(written_by(statement));
}

}  // namespace

Editor::Editor()
    : storage_(std::make_shared<Storage>()),
      functions_(std::make_unique<FunctionTable>(*storage_)) {}

Program Editor::finish(Program program) {
  mark_effects_and_recursion(storage_->functions);
  using Owner = std::shared_ptr<const void>;
  program.storage = std::make_shared<std::pair<Owner, Owner>>(program.storage, storage_);
  return program;
}

Block rewrite(const Block& block, const Replace& replace) {
  Block result;
  for (const Stmt& statement : block) {
    if (replace(statement, result)) continue;
    const auto originals = blocks_of(statement);
    const auto copies = blocks_of(result.emplace_back(statement));
    for (std::size_t k = 0; k < copies.size(); ++k) *copies[k] = rewrite(*originals[k], replace);
  }
  return result;
}

Block slice(const Block& block, Variables needed) {
  while (true) {
    const std::size_t before = needed.size();
    Block kept = rewrite(block, [&](const Stmt& statement, Block& /*result*/) {
      return !matters(statement, needed, true);
    });
    walk(
        kept, [](const Stmt& /*statement*/) {},
        [&](const Expr& value) {
          if (const auto* name = std::get_if<expr::Name>(&value.node))
            needed.insert(name->variable);
        });
    if (needed.size() == before) return kept;
  }
}

ExprPtr substitute(const ExprPtr& value, const Substitutions& substitutions) {
  if (!value) return value;
  if (const auto* name = std::get_if<expr::Name>(&value->node)) {
    const auto found = substitutions.find(name->variable);
    return found == substitutions.end() ? value : found->second;
  }
  return std::make_shared<const Expr>(
      map_operands(*value, [&](const ExprPtr& part) { return substitute(part, substitutions); }));
}

bool is_library(const Function& function) {
  return function.span.file == nullptr || function.span.file->is_prelude;
}

const expr::Call* call_in(const Expr& value, std::string_view name) {
  const auto* call = std::get_if<expr::Call>(&value.node);
  if (call == nullptr || name.empty()) return call;
  return call->function->name == name && is_library(*call->function) ? call : nullptr;
}

void add_names(const Expr& value, Variables& names) {
  walk(value, [&](const Expr& part) {
    if (const auto* name = std::get_if<expr::Name>(&part.node)) names.insert(name->variable);
  });
}

std::string list_names(const Variables& variables) {
  std::set<std::string> names;
  for (const Variable* variable : variables) names.insert(variable->name);
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  return list;
}

ExprPtr declare(const Builder& make, Block& block, std::string_view name, const Type& type,
                Sizes sizes, ExprPtr initial) {
  Variable* variable = make.variable(name, type);
  variable->is_assigned = true;
  make.add(block, stmt::Declare{variable, std::move(sizes), std::move(initial)});
  return make.name(variable);
}

void increase(const Builder& make, Block& block, const ExprPtr& place, ExprPtr amount) {
  make.add(block, stmt::Assign{place, make.call("add", {place, std::move(amount)})});
}

void for_each_part(const Builder& make, Block& block, const ExprPtr& container, int rank,
                   const PartBody& fill) {
  Exprs sizes;
  for (int k = 1; k <= container->type.rank() - rank; ++k) {
    sizes.push_back(make.extent(container, k));
  }
  make.loops(block, sizes,
             [&](Block& body, const Exprs& at) { fill(body, make.element(container, at)); });
}

ExprPtr declare_zeros(const Builder& make, Block& block, std::string_view name, const Type& type,
                      const Sizes& sizes) {
  ExprPtr zeros = declare(make, block, name, type, sizes);
  for_each_part(make, block, zeros, 0, [&](Block& body, const ExprPtr& element) {
    make.add(body, stmt::Assign{element, make.real(0)});
  });
  return zeros;
}

void set_outputs(Program& program, Block body, const Exprs& outputs) {
  program.transformed_parameters = {};
  program.model = {};
  program.generated_quantities = {};
  for (const ExprPtr& output : outputs) {
    for (const Stmt& statement : body) {
      const auto* node = std::get_if<stmt::Declare>(&statement.node);
      if (node == nullptr || node->variable != root_of(*output)) continue;
      program.generated_quantities.variables.push_back({node->variable, *node->sizes});
    }
  }
  program.generated_quantities.body = std::move(body);
}

}  // namespace mixwell::lang
