#include "compiler/lang/walk.hpp"

namespace mixwell::lang {
namespace {

// Hands each child of a node to the visitors.
struct Children {
  const ExprVisitor& visit;
  const std::function<void(const Block&)>& visit_block;

  template <class... Parts>
  void all(const Parts&... parts) const {
    ((*this)(parts), ...);
  }

  template <class Part>
  void operator()(const std::vector<Part>& parts) const {
    for (const Part& part : parts) (*this)(part);
  }
  void operator()(const ExprPtr& value) const {
    if (value) visit(*value);
  }
  void operator()(const Block& block) const { visit_block(block); }
  void operator()(const Index& index) const { all(index.first, index.last); }
  void operator()(const Sizes& sizes) const { all(sizes.dims, sizes.elements); }

  void operator()(const expr::Call& node) const { all(node.arguments); }
  void operator()(const expr::Promote& node) const { all(node.value); }
  void operator()(const expr::Conditional& node) const {
    all(node.condition, node.if_true, node.if_false);
  }
  void operator()(const expr::Indexed& node) const { all(node.value, node.indices); }
  void operator()(const expr::Member& node) const { all(node.tuple); }
  void operator()(const expr::List& node) const { all(node.elements); }
  void operator()(const expr::Build& node) const { all(node.sizes, node.element); }

  void operator()(const stmt::Declare& node) const {
    if (node.sizes) all(*node.sizes);
    all(node.initial);
  }
  void operator()(const stmt::Assign& node) const { all(node.place, node.value); }
  void operator()(const stmt::Increment& node) const { all(node.value); }
  void operator()(const stmt::Evaluate& node) const { all(node.call); }
  void operator()(const stmt::Scope& node) const { all(node.body); }
  void operator()(const stmt::If& node) const { all(node.condition, node.if_true, node.if_false); }
  void operator()(const stmt::For& node) const { all(node.first, node.last, node.body); }
  void operator()(const stmt::While& node) const { all(node.condition, node.body); }
  void operator()(const stmt::Return& node) const { all(node.value); }
  void operator()(const stmt::Print& node) const { all(node.parts); }
  void operator()(const stmt::Check& node) const { all(node.condition, node.parts); }

  template <class Leaf>
  void operator()(const Leaf& /*leaf*/) const {}
};

}  // namespace

void for_each_operand(const Expr& parent, const ExprVisitor& visit) {
  std::visit(Children{visit, nullptr}, parent.node);
}

void walk(const Expr& root, const ExprVisitor& visit) {
  visit(root);
  for_each_operand(root, [&](const Expr& operand) { walk(operand, visit); });
}

void walk(const Block& block, const StmtVisitor& visit_statement, const ExprVisitor& visit) {
  for (const Stmt& statement : block) {
    visit_statement(statement);
    std::visit(Children{[&](const Expr& value) { walk(value, visit); },
                        [&](const Block& inner) { walk(inner, visit_statement, visit); }},
               statement.node);
  }
}

const Function* function_of(const Expr& value) {
  if (const auto* call = std::get_if<expr::Call>(&value.node)) return call->function;
  const auto* name = std::get_if<expr::FunctionName>(&value.node);
  return name == nullptr ? nullptr : name->function;
}

const Variable* root_of(const Expr& place) {
  if (const auto* node = std::get_if<expr::Indexed>(&place.node)) return root_of(*node->value);
  if (const auto* node = std::get_if<expr::Member>(&place.node)) return root_of(*node->tuple);
  const auto* name = std::get_if<expr::Name>(&place.node);
  return name == nullptr ? nullptr : name->variable;
}

bool has_effects(const Expr& value) {
  bool found = false;
  walk(value, [&](const Expr& part) {
    const Function* function = function_of(part);
    found = found || (function != nullptr && function->has_effects);
  });
  return found;
}

}  // namespace mixwell::lang
