#include <fmt/core.h>

#include <algorithm>

#include "compiler/lang/checker.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/type_rules.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::lang {
namespace {

using ExprKind = ast::Expr::Kind;

bool is_sequence(const Type& type) { return is_numeric(type) && type.rank() == 1; }

bool is_part(const ast::Expr& place) {
  return place.kind == ExprKind::Indexed || place.kind == ExprKind::Member;
}

const ast::Expr& assigned_root(const ast::Expr& place) {
  const ast::Expr* root = &place;
  while (is_part(*root)) root = &root->operands[0];
  return *root;
}

// A user's function may print, and its body may not have been checked yet.
bool may_have_effects(const Expr& value) {
  bool found = false;
  walk(value, [&](const Expr& part) {
    const Function* function = function_of(part);
    found |= function != nullptr &&
             (!function->span.file->is_prelude || names_an_effect(function->name));
  });
  return found;
}

// The same place, with each index that must not be evaluated twice copied to a variable.
ExprPtr with_settled_indices(const Builder& make, const ExprPtr& place, Block& block) {
  if (const auto* member = std::get_if<expr::Member>(&place->node)) {
    return make.member(with_settled_indices(make, member->tuple, block), member->position);
  }
  const auto* indexed = std::get_if<expr::Indexed>(&place->node);
  if (indexed == nullptr) return place;
  expr::Indexed settled{with_settled_indices(make, indexed->value, block), indexed->indices};
  for (Index& index : settled.indices) {
    for (ExprPtr* part : {&index.first, &index.last}) {
      if (*part && may_have_effects(**part)) *part = make.copy(block, *part);
    }
  }
  return make.expr(place->type, std::move(settled));
}

void require_single_indices_inside(const Expr& place, bool is_outermost) {
  if (const auto* member = std::get_if<expr::Member>(&place.node)) {
    require_single_indices_inside(*member->tuple, false);
  }
  const auto* indexed = std::get_if<expr::Indexed>(&place.node);
  if (indexed == nullptr) return;
  const auto is_single = [](const Index& index) { return index.kind == Index::Kind::Single; };
  if (!is_outermost && !std::ranges::all_of(indexed->indices, is_single)) {
    fail(place.span,
         "on the left of an assignment, only the last brackets may pick several elements");
  }
  require_single_indices_inside(*indexed->value, false);
}

void add_leaves(const ast::Expr& places, std::vector<const ast::Expr*>& leaves) {
  if (places.kind != ExprKind::Tuple) {
    leaves.push_back(&places);
    return;
  }
  for (const ast::Expr& part : places.operands) add_leaves(part, leaves);
}

// Any two indices might be equal.
bool may_be_same(const ast::Expr& a, const ast::Expr& b) {
  return a.kind == b.kind && a.text == b.text &&
         (!is_part(a) || may_be_same(a.operands[0], b.operands[0]));
}

bool contains_place(const ast::Expr& whole, const ast::Expr& place) {
  return may_be_same(whole, place) || (is_part(place) && contains_place(whole, place.operands[0]));
}

// As in Stan, the indices of an index are not searched.
bool reads(const ast::Expr& value, std::string_view name) {
  if (is_part(value)) return reads(value.operands[0], name);
  return (value.kind == ExprKind::Name && value.text == name) ||
         std::ranges::any_of(value.operands, [&](const auto& part) { return reads(part, name); });
}

bool index_reads(const ast::Expr& place, std::string_view name) {
  return is_part(place) && (index_reads(place.operands[0], name) ||
                            std::any_of(place.operands.begin() + 1, place.operands.end(),
                                        [&](const auto& index) { return reads(index, name); }));
}

// Stan promises no order among the parts of an assignment, so they must not affect each other.
void require_independent(const ast::Expr& places) {
  std::vector<const ast::Expr*> leaves;
  add_leaves(places, leaves);
  for (const ast::Expr* written : leaves) {
    const std::string_view name = assigned_root(*written).text;
    for (const ast::Expr* other : leaves) {
      if (other != written && contains_place(*written, *other)) {
        fail(other->span, "this may be assigned twice in one statement");
      }
      if (index_reads(*other, name)) {
        fail(other->span, fmt::format("'{}' is both assigned and used in an index here", name),
             "Copy the index to a variable first.");
      }
    }
  }
}

}  // namespace

ExprPtr Checker::converted(ExprPtr value, const Type& type, const Span& destination) {
  const Type& given = value->type;
  if (promotion_cost(given, type)) return promote(std::move(value), type);
  std::string hint;
  if (given == real_type() && is_int(type)) hint = "Declare it real, or convert with to_int.";
  if (is_sequence(given) && is_sequence(type) && given.scalar <= type.scalar) {
    hint = fmt::format("Convert it with {}.", type.form == Form::Vector      ? "to_vector"
                                              : type.form == Form::RowVector ? "to_row_vector"
                                                                             : "to_array_1d");
  }
  fail(value->span,
       fmt::format("cannot assign {} to '{}', which is {}", to_string(given), text_of(destination),
                   to_string(type)),
       hint);
}

void Checker::require_assignable(const ast::Expr& source) {
  const ast::Expr& root = assigned_root(source);
  if (root.kind != ExprKind::Name) {
    fail(source.span, "only a variable, or a part of one, can be assigned");
  }
  value(root);
  const Binding& binding = *scope_.find(root.text);
  if (binding.role != Binding::Role::Variable) {
    fail(root.span,
         fmt::format("cannot assign to '{}', which is {}", root.text,
                     binding.role == Binding::Role::Argument ? "an argument" : "a loop's variable"),
         "Copy it to a local variable first.");
  }
  if (binding.section != section_) {
    fail(root.span, fmt::format("cannot assign to '{}', which belongs to the {} block", root.text,
                                name_of(binding.section)));
  }
  binding.variable->is_assigned = true;
}

ExprPtr Checker::place(const ast::Expr& source) {
  require_assignable(source);
  ExprPtr result = value(source);
  require_single_indices_inside(*result, true);
  return result;
}

void Checker::unpack(const ast::Expr& source, const ExprPtr& value, Block& block) {
  const Builder make = at(source.span);
  if (source.kind != ExprKind::Tuple) {
    const ExprPtr target = place(source);
    make.add(block, stmt::Assign{target, converted(value, target->type, source.span)});
    return;
  }
  if (value->type.array_dims > 0 || value->type.elements.size() != source.operands.size()) {
    fail(source.span, fmt::format("cannot unpack {} into {}", to_string(value->type),
                                  counted(source.operands.size(), "place", "places")));
  }
  for (int i = 0; i < std::ssize(source.operands); ++i) {
    unpack(source.operands[i], make.member(value, i), block);
  }
}

void Checker::assignment(const ast::Stmt& source, Block& block) {
  const Builder make = at(source.span);
  const ast::Expr& left = source.operands[0];
  const std::string_view sign = source.name.text.substr(0, source.name.text.size() - 1);
  if (sign.empty() && left.kind == ExprKind::Tuple) {
    Block inner;
    unpack(left, make.copy(inner, value(source.operands[1])), inner);
    require_independent(left);
    make.add(block, stmt::Scope{std::move(inner)});
    return;
  }
  ExprPtr target = place(left);
  if (!is_prelude()) require_independent(left);
  if (sign.starts_with('.') && is_scalar(target->type)) {
    fail(source.name.span, fmt::format("'{}' is for vectors and matrices", source.name.text),
         rewritten(source.name.span, source.name.text.substr(1)));
  }
  ExprPtr result = value(source.operands[1]);
  if (!sign.empty()) {
    target = with_settled_indices(at(left.span), target, block);
    result = operate(sign, {target, result}, source.span);
  }
  make.add(block, stmt::Assign{target, converted(result, target->type, left.span)});
}

}  // namespace mixwell::lang
