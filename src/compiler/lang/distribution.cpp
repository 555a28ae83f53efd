#include "compiler/lang/distribution.hpp"

#include <algorithm>

#include "compiler/lang/annotations.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/truncation.hpp"
#include "compiler/lang/type_rules.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::lang {
namespace {

using IncrementKind = stmt::Increment::Kind;

// The container whose elements a call only lays out in a row; null for other expressions.
ExprPtr flattened_by(const Expr& value) {
  const expr::Call* call = call_in(value);
  if (call == nullptr || !annotations_of(*call->function).rearranges || value.type.rank() != 1)
    return nullptr;
  const ExprPtr& source = call->arguments[0];
  return source->type == Type{Form::Matrix} || source->type.rank() == 1 ? source : nullptr;
}

// It can be assigned to if the container is a variable, or a flattened one.
ExprPtr element_at(const Builder& make, const ExprPtr& container, const ExprPtr& index) {
  const ExprPtr source = flattened_by(*container);
  if (!source) return make.element(container, {index});
  if (source->type.rank() == 1) return element_at(make, source, index);
  const ExprPtr offset = make.call("subtract", {index, make.integer(1)});
  const auto from_one = [&](const char* operation) {
    return make.call("add",
                     {make.call(operation, {offset, make.extent(source, 1)}), make.integer(1)});
  };
  return make.element(source, {from_one("modulus"), from_one("divide")});
}

// As it was written, before the checker made it a real.
ExprPtr unpromoted_bound(const ExprPtr& bound, bool is_discrete) {
  if (const auto* node = std::get_if<expr::Promote>(&bound->node)) return node->value;
  const auto* literal = std::get_if<expr::Real>(&bound->node);
  if (!is_discrete || literal == nullptr) return bound;
  return std::make_shared<const Expr>(
      Expr{int_type(), bound->span, expr::Int{static_cast<std::int64_t>(literal->value)}});
}

// The checker writes a truncation as copies of the operands, the density, and a test of the bounds.
std::optional<Distribution> truncated_in(const Block& body) {
  const auto* test = body.size() < 2 ? nullptr : std::get_if<stmt::If>(&body.back().node);
  const auto* outside = test == nullptr || test->if_true.empty()
                            ? nullptr
                            : std::get_if<stmt::Increment>(&test->if_true[0].node);
  if (outside == nullptr || outside->kind != IncrementKind::Truncation) return std::nullopt;
  Distribution found = *distribution_in(body[body.size() - 2]);
  const bool is_discrete = found.function->name.ends_with("_lpmf");
  walk(*test->condition, [&](const Expr& value) {
    if (const auto* call = call_in(value, "any_below")) {
      found.lower = unpromoted_bound(call->arguments[1], is_discrete);
    }
    if (const auto* call = call_in(value, "any_above")) {
      found.upper = unpromoted_bound(call->arguments[1], is_discrete);
    }
  });
  Substitutions originals;
  for (const Stmt& statement : body) {
    if (const auto* copy = std::get_if<stmt::Declare>(&statement.node)) {
      originals[copy->variable] = copy->initial;
    }
  }
  return substitute(found, originals);
}

ExprPtr draw_of(const Builder& make, const Distribution& element) {
  const std::string name = element.name();
  const ExprPtr& variate = element.variate();
  Exprs arguments = element.parameters();
  const Annotations& known = annotations_of(*element.function);
  if (known.draw_takes_size) arguments.insert(arguments.begin(), make.extent(variate, 1));
  if (known.draw_takes_total) arguments.push_back(make.call("sum", {variate}));
  const auto choice =
      make.functions().choose(name + "_rng", types_of(arguments), Visibility::Prelude, make.span());
  if (!choice || !element.is_standard()) {
    fail(make.span(), "there is no way to draw from " + element.function->name);
  }
  ExprPtr draw = make.call(*choice, arguments);
  return draw->type == variate->type ? draw : make.call("transpose", {draw});
}

}  // namespace

std::string Distribution::name() const {
  return function->name.substr(0, function->name.rfind('_'));
}

const Variable* Distribution::variable() const {
  ExprPtr place = variate();
  while (ExprPtr source = flattened_by(*place)) place = std::move(source);
  return root_of(*place);
}

bool Distribution::is_standard() const {
  return is_library(*function) && is_density(function->name);
}

std::optional<Distribution> distribution_in(const Stmt& statement) {
  if (const auto* scope = std::get_if<stmt::Scope>(&statement.node)) {
    return truncated_in(scope->body);
  }
  const auto* increment = std::get_if<stmt::Increment>(&statement.node);
  const expr::Call* call = increment == nullptr ? nullptr : call_in(*increment->value);
  if (call == nullptr || increment->kind == IncrementKind::Jacobian || call->arguments.empty() ||
      !is_probability(call->function->name) || call->function->name.ends_with("_cdf")) {
    return std::nullopt;
  }
  return Distribution{call->function, call->broadcast, call->arguments};
}

Distribution make_distribution(const Builder& make, std::string_view function, Exprs arguments) {
  const ExprPtr value = make.call(function, std::move(arguments));
  const expr::Call& call = *call_in(*value);
  return {call.function, call.broadcast, call.arguments};
}

Distribution substitute(Distribution distribution, const Substitutions& substitutions) {
  for (ExprPtr& argument : distribution.arguments) argument = substitute(argument, substitutions);
  distribution.lower = substitute(distribution.lower, substitutions);
  distribution.upper = substitute(distribution.upper, substitutions);
  return distribution;
}

int unit_rank(const Function& function, std::size_t argument) {
  const std::string_view ranks = annotations_of(function).ranks;
  return argument < ranks.size() ? ranks[argument] - '0'
                                 : function.parameters[argument]->type.rank();
}

void for_each_element(const Builder& make, Block& block, Distribution whole, bool is_live,
                      const ElementBody& fill) {
  for_each_numbered_element(
      make, block, std::move(whole), is_live,
      [&](Block& body, const Distribution& element, const ExprPtr& /*n*/) { fill(body, element); });
}

ExprPtr for_each_numbered_element(const Builder& make, Block& block, Distribution whole,
                                  bool is_live, const NumberedBody& fill) {
  std::vector<std::size_t> varying;
  for (std::size_t k = 0; k < whole.arguments.size(); ++k) {
    if (whole.arguments[k]->type.rank() > unit_rank(*whole.function, k)) varying.push_back(k);
  }
  if (varying.empty()) {
    fill(block, whole, make.integer(1));
    return make.integer(1);
  }
  const ExprPtr outer_count = make.extent(whole.arguments[varying[0]], 1);
  Block inner;
  for (std::size_t k = whole.variable() == nullptr ? 0 : 1; k < whole.arguments.size(); ++k) {
    if (!is_live) whole.arguments[k] = make.once(inner, whole.arguments[k]);
  }
  const ExprPtr count = make.extent(whole.arguments[varying[0]], 1);
  make.loops(inner, {count}, [&](Block& body, const Exprs& index) {
    Exprs arguments = whole.arguments;
    for (const std::size_t k : varying) arguments[k] = element_at(make, arguments[k], index[0]);
    Distribution element = make_distribution(make, whole.function->name, std::move(arguments));
    element.lower = whole.lower;
    element.upper = whole.upper;
    fill(body, element, index[0]);
  });
  make.add(block, stmt::Scope{std::move(inner)});
  return outer_count;
}

ExprPtr log_density_of(const Builder& make, const Distribution& element) {
  return make.expr(real_type(), expr::Call{element.function, element.arguments, element.broadcast});
}

void add_log_mass(const Builder& make, Block& block, const Distribution& element, ExprPtr lower,
                  ExprPtr upper, double sign, const ExprPtr& total) {
  Block normalising;
  truncate(make,
           {element.name(), element.function->name.ends_with("_lpmf"), element.variate(),
            element.parameters(), std::move(lower), std::move(upper)},
           Visibility::Prelude, normalising);
  make.add(block, stmt::Scope{rewrite(normalising, [&](const Stmt& statement, Block& result) {
             const auto* increment = std::get_if<stmt::Increment>(&statement.node);
             if (increment == nullptr) return false;
             increase(make, result, total,
                      make.call("multiply", {make.real(-sign), increment->value}));
             return true;
           })});
}

void add_draw(const Builder& make, Block& block, const Distribution& element,
              const ExprPtr& place) {
  const ExprPtr& variate = place ? place : element.variate();
  const stmt::Assign draw{variate, draw_of(make, element)};
  make.add(block, draw);
  if (!element.lower && !element.upper) return;
  ExprPtr is_outside = make.integer(0);
  for (const auto& [bound, test] :
       {std::pair(element.lower, "logical_lt"), std::pair(element.upper, "logical_gt")}) {
    if (bound) is_outside = make.call("add", {is_outside, make.call(test, {variate, bound})});
  }
  Block inner;
  const ExprPtr tries = declare(make, inner, "tries", int_type(), {}, make.integer(1));
  stmt::While loop{is_outside};
  increase(make, loop.body, tries, make.integer(1));
  make.add(loop.body, stmt::Assign{variate, make.call("retried_draw", {draw.value, tries})});
  make.add(inner, std::move(loop));
  make.add(block, stmt::Scope{std::move(inner)});
}

}  // namespace mixwell::lang
