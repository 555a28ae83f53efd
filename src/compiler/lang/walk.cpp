#include "compiler/lang/walk.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "compiler/lang/annotations.hpp"

namespace mixwell::lang {
namespace {

// Hands each expression and block directly in a node to the visitors, to read or to replace.
template <bool is_const, class Visit, class VisitBlock>
struct Children {
  template <class Node>
  using Ref = std::conditional_t<is_const, const Node&, Node&>;

  const Visit& visit;
  const VisitBlock& visit_block;

  void all(auto&... parts) const { ((*this)(parts), ...); }
  void each(auto& parts) const {
    for (auto& part : parts) (*this)(part);
  }

  void operator()(Ref<ExprPtr> value) const {
    if (value) visit(value);
  }
  void operator()(Ref<Block> block) const { visit_block(block); }
  void operator()(Ref<std::vector<ExprPtr>> values) const { each(values); }
  void operator()(Ref<std::vector<Index>> indices) const { each(indices); }
  void operator()(Ref<Index> index) const { all(index.first, index.last); }
  void operator()(Ref<Sizes> sizes) const {
    each(sizes.dims);
    each(sizes.elements);
  }

  void operator()(Ref<expr::Call> node) const { all(node.arguments); }
  void operator()(Ref<expr::Promote> node) const { all(node.value); }
  void operator()(Ref<expr::Conditional> node) const {
    all(node.condition, node.if_true, node.if_false);
  }
  void operator()(Ref<expr::Indexed> node) const { all(node.value, node.indices); }
  void operator()(Ref<expr::Member> node) const { all(node.tuple); }
  void operator()(Ref<expr::List> node) const { all(node.elements); }
  void operator()(Ref<expr::Build> node) const { all(node.sizes, node.element); }

  void operator()(Ref<stmt::Declare> node) const {
    if (node.sizes) all(*node.sizes);
    all(node.initial);
  }
  void operator()(Ref<stmt::Assign> node) const { all(node.place, node.value); }
  void operator()(Ref<stmt::Increment> node) const { all(node.value); }
  void operator()(Ref<stmt::Evaluate> node) const { all(node.call); }
  void operator()(Ref<stmt::Scope> node) const { all(node.body); }
  void operator()(Ref<stmt::If> node) const { all(node.condition, node.if_true, node.if_false); }
  void operator()(Ref<stmt::For> node) const { all(node.first, node.last, node.body); }
  void operator()(Ref<stmt::While> node) const { all(node.condition, node.body); }
  void operator()(Ref<stmt::Return> node) const { all(node.value); }
  void operator()(Ref<stmt::Print> node) const { all(node.parts); }
  void operator()(Ref<stmt::Check> node) const { all(node.condition, node.parts); }

  void operator()(const auto& /*leaf*/) const {}
};

template <class Parent, class Visit, class VisitBlock>
void for_each_child(Parent& parent, const Visit& visit, const VisitBlock& visit_block) {
  std::visit(Children<std::is_const_v<Parent>, Visit, VisitBlock>{visit, visit_block}, parent.node);
}

}  // namespace

void for_each_operand(const Expr& parent, const ExprVisitor& visit) {
  for_each_child(parent, [&](const ExprPtr& operand) { visit(*operand); }, nullptr);
}

Expr map_operands(Expr parent, const ExprMap& map) {
  for_each_child(parent, [&](ExprPtr& operand) { operand = map(operand); }, nullptr);
  return parent;
}

void map_expressions(Block& block, const ExprMap& map) {
  for (Stmt& statement : block) {
    for_each_child(
        statement, [&](ExprPtr& value) { value = map(value); },
        [&](Block& inner) { map_expressions(inner, map); });
  }
}

void walk(const Expr& root, const ExprVisitor& visit) {
  visit(root);
  for_each_operand(root, [&](const Expr& operand) { walk(operand, visit); });
}

void walk(const Block& block, const StmtVisitor& visit_statement, const ExprVisitor& visit) {
  for (const Stmt& statement : block) {
    visit_statement(statement);
    for_each_child(
        statement, [&](const ExprPtr& value) { walk(*value, visit); },
        [&](const Block& inner) { walk(inner, visit_statement, visit); });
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

const Variable* written_by(const Stmt& statement) {
  if (const auto* node = std::get_if<stmt::Declare>(&statement.node)) return node->variable;
  const auto* node = std::get_if<stmt::Assign>(&statement.node);
  return node == nullptr ? nullptr : root_of(*node->place);
}

Uses::Uses(const Block& block) {
  const auto note_statement = [&](const Stmt& statement) {
    if (const Variable* variable = written_by(statement)) written.insert(variable);
  };
  // The next name after such a call is that of the variable which it measures.
  bool is_measured = false;
  walk(block, note_statement, [&](const Expr& value) {
    if (const auto* call = std::get_if<expr::Call>(&value.node)) {
      draws |= call->function->name.ends_with("_rng");
      is_measured =
          annotations_of(*call->function).measures && root_of(*call->arguments[0]) != nullptr;
    } else if (const auto* name = std::get_if<expr::Name>(&value.node)) {
      if (!std::exchange(is_measured, false)) read.insert(name->variable);
    }
  });
}

const Variable* common(const Variables& a, const Variables& b) {
  const auto found = std::ranges::find_if(a, [&](const Variable* x) { return b.contains(x); });
  return found == a.end() ? nullptr : *found;
}

bool is_same_place(const ExprPtr& a, const ExprPtr& b) {
  if (a == b || !a || !b) return a == b;
  const auto* left = std::get_if<expr::Indexed>(&a->node);
  const auto* right = std::get_if<expr::Indexed>(&b->node);
  if (left != nullptr && right != nullptr) {
    return is_same_place(left->value, right->value) &&
           std::ranges::equal(left->indices, right->indices, [](const Index& i, const Index& j) {
             return i.kind == j.kind && is_same_place(i.first, j.first) &&
                    is_same_place(i.last, j.last);
           });
  }
  if (a->node.index() != b->node.index()) return false;
  if (const auto* literal = std::get_if<expr::Int>(&a->node))
    return literal->value == std::get<expr::Int>(b->node).value;
  return std::holds_alternative<expr::Name>(a->node) && root_of(*a) == root_of(*b);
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
