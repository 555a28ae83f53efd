#include "stan/workflow/facts.hpp"

#include <optional>
#include <span>
#include <utility>

#include "compiler/lang/annotations.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::workflow {
namespace {

using Known = std::unordered_map<const lang::Variable*, Facts>;

void merge(Variables& into, const Variables& from) { into.insert(from.begin(), from.end()); }

// The first argument is the variate.
void note_probability(const lang::Function& function, const std::vector<Facts>& arguments,
                      Facts& result) {
  const Facts& variate = arguments[0];
  Variables conditions;
  for (const Facts& argument : std::span(arguments).subspan(1)) {
    merge(conditions, argument.parameters);
  }
  result.has_library_probability |= is_library(function);
  if (variate.parameters.empty()) {
    result.has_observation |= !conditions.empty();
    if (lang::is_density(function.name)) merge(result.observed, variate.data);
    // However the user's own density is written, it is one of its variate.
    if (!is_library(function)) result.described = result.conditions = {};
    result.has_mixed_variate &= is_library(function);
  } else if (lang::is_density(function.name)) {
    merge(result.described, variate.parameters);
    merge(result.conditions, conditions);
    result.has_mixed_variate |= !variate.data.empty();
  }
}

// Follows one body, as often as it takes for what is known of its variables to settle.
class FactFinder {
 public:
  FactFinder(Known known, const lang::Function* function, const FactFinder* caller)
      : known(std::move(known)), function_(function), caller_(caller) {}

  void settle(const Block& block) {
    do {
      has_changed_ = false;
      run(block, {});
    } while (has_changed_);
  }
  Facts evaluate(const Expr& value);

  Known known;
  std::unordered_map<const Stmt*, Facts> terms;
  const Stmt* jacobian = nullptr;

 private:
  void run(const Block& block, const Facts& guard);
  void run(const Stmt& statement, const Facts& guard);
  void learn(const lang::Variable* variable, Facts facts, const Facts& guard);
  Facts guarded(const Facts& guard, const Exprs& conditions);
  Facts indexed(const Expr& value, const expr::Indexed& node);
  Facts call(const expr::Call& node);
  Facts enter(const lang::Function& function, const std::vector<Facts>& arguments);
  [[nodiscard]] bool is_active(const lang::Function& function) const {
    return function_ == &function || (caller_ != nullptr && caller_->is_active(function));
  }

  const lang::Function* function_;
  const FactFinder* caller_;
  // What the statement in hand adds to the target.
  std::optional<Facts> added_;
  Facts result_;
  bool has_changed_ = false;
};

Facts FactFinder::enter(const lang::Function& function, const std::vector<Facts>& arguments) {
  FactFinder callee({}, &function, this);
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    callee.known[function.parameters[k]] = arguments[k];
  }
  callee.settle(*function.body);
  for (const auto& [statement, facts] : callee.terms) {
    (added_ ? *added_ : added_.emplace()).include(facts);
  }
  if (jacobian == nullptr) jacobian = callee.jacobian;
  return callee.result_;
}

Facts FactFinder::call(const expr::Call& node) {
  const lang::Function& function = *node.function;
  const lang::Annotations& annotations = lang::annotations_of(function);
  std::vector<Facts> arguments;
  Facts result;
  for (const ExprPtr& argument : node.arguments) {
    result.include(arguments.emplace_back(evaluate(*argument)));
  }
  if (annotations.measures) return {};
  if (annotations.bilinear) {
    for (const std::size_t k : {0, 1}) {
      for (const lang::Variable* whole : arguments[k].whole) {
        const Variables& others = arguments[1 - k].parameters;
        if (others.size() > others.count(whole)) result.scaled.insert(whole);
      }
    }
  }
  if (!annotations.rearranges && !annotations.selects) result.whole.clear();
  const bool is_opened =
      !is_library(function) || annotations.transparent || function.name.ends_with("_jacobian");
  if (is_opened && function.body && !is_active(function)) result = enter(function, arguments);
  if (!arguments.empty() && lang::is_probability(function.name)) {
    note_probability(function, arguments, result);
  }
  result.has_library_probability |= annotations.marginal;
  return result;
}

Facts FactFinder::indexed(const Expr& value, const expr::Indexed& node) {
  Facts result = evaluate(*node.value);
  bool is_one_element = value.type.rank() == 0;
  for (const lang::Index& index : node.indices) {
    result.include(guarded({}, {index.first, index.last}));
    is_one_element &= index.first && std::holds_alternative<expr::Int>(index.first->node);
  }
  if (is_one_element) result.whole.clear();
  return result;
}

Facts FactFinder::evaluate(const Expr& value) {
  if (const auto* node = std::get_if<expr::Name>(&value.node)) return known[node->variable];
  if (const auto* node = std::get_if<expr::Call>(&value.node)) return call(*node);
  if (const auto* node = std::get_if<expr::Indexed>(&value.node)) return indexed(value, *node);
  Facts result;
  if (const auto* node = std::get_if<expr::Conditional>(&value.node)) {
    result = guarded(evaluate(*node->if_true), {node->condition});
    result.include(evaluate(*node->if_false));
    return result;
  }
  lang::for_each_operand(value, [&](const Expr& operand) { result.include(evaluate(operand)); });
  return result;
}

Facts FactFinder::guarded(const Facts& guard, const Exprs& conditions) {
  Facts result = guard;
  for (const ExprPtr& condition : conditions) {
    const Facts facts = condition ? evaluate(*condition) : Facts{};
    result.include({.parameters = facts.parameters, .selectors = facts.selectors});
    merge(result.selectors, facts.data);
  }
  return result;
}

void FactFinder::learn(const lang::Variable* variable, Facts facts, const Facts& guard) {
  facts.include(guard);
  facts.include(known[variable]);
  has_changed_ |= facts != known[variable];
  known[variable] = std::move(facts);
}

void FactFinder::run(const Block& block, const Facts& guard) {
  for (const Stmt& statement : block) {
    run(statement, guard);
    if (!added_) continue;
    added_->include(guard);
    terms[&statement] = *std::exchange(added_, std::nullopt);
  }
}

void FactFinder::run(const Stmt& statement, const Facts& guard) {
  const auto& any = statement.node;
  if (const auto* node = std::get_if<stmt::Declare>(&any); node != nullptr && node->initial) {
    learn(node->variable, evaluate(*node->initial), guard);
  } else if (const auto* node = std::get_if<stmt::Assign>(&any)) {
    Facts facts = evaluate(*node->value);
    facts.include(evaluate(*node->place));
    learn(root_of(*node->place), std::move(facts), guard);
  } else if (const auto* node = std::get_if<stmt::Increment>(&any)) {
    const Facts facts = evaluate(*node->value);
    if (node->kind == stmt::Increment::Kind::Jacobian) {
      jacobian = &statement;
    } else {
      (added_ ? *added_ : added_.emplace()).include(facts);
    }
  } else if (const auto* node = std::get_if<stmt::Evaluate>(&any)) {
    evaluate(*node->call);
  } else if (const auto* node = std::get_if<stmt::Return>(&any); node != nullptr && node->value) {
    result_.include(evaluate(*node->value));
    result_.include(guard);
  } else if (const auto* node = std::get_if<stmt::Scope>(&any)) {
    run(node->body, guard);
  } else if (const auto* node = std::get_if<stmt::If>(&any)) {
    const Facts inner = guarded(guard, {node->condition});
    run(node->if_true, inner);
    run(node->if_false, inner);
  } else if (const auto* node = std::get_if<stmt::For>(&any)) {
    run(node->body, guarded(guard, {node->first, node->last}));
  } else if (const auto* node = std::get_if<stmt::While>(&any)) {
    run(node->body, guarded(guard, {node->condition}));
  }
}

}  // namespace

void Facts::include(const Facts& other) {
  for (const auto set : {&Facts::parameters, &Facts::data, &Facts::selectors, &Facts::observed,
                         &Facts::described, &Facts::conditions, &Facts::whole, &Facts::scaled}) {
    merge(this->*set, other.*set);
  }
  has_observation |= other.has_observation;
  has_mixed_variate |= other.has_mixed_variate;
  has_library_probability |= other.has_library_probability;
}

Flow trace(const lang::Program& program) {
  FactFinder tracer({}, nullptr, nullptr);
  for (const lang::Input& input : program.data) {
    tracer.known[input.declared.variable].data = {input.declared.variable};
  }
  for (const lang::Declared& declared : program.transformed_data.variables) {
    tracer.known[declared.variable].data = {declared.variable};
  }
  tracer.settle(program.transformed_data.body);
  for (auto& [variable, facts] : tracer.known) {
    facts = {.data = facts.data, .selectors = facts.selectors};
  }
  for (const lang::Parameter& parameter : program.parameters) {
    const lang::Variable* variable = parameter.declared.variable;
    tracer.known[variable].parameters = {variable};
    if (variable->type.rank() > 0) tracer.known[variable].whole = {variable};
  }
  tracer.settle(program.transformed_parameters.body);
  tracer.settle(program.model);
  return {std::move(tracer.terms), std::move(tracer.known), tracer.jacobian};
}

Facts facts_of(const Expr& value, const Flow& flow) {
  Variables names;
  add_names(value, names);
  Known known;
  for (const lang::Variable* name : names) {
    if (const auto found = flow.variables.find(name); found != flow.variables.end()) {
      known.insert(*found);
    }
  }
  return FactFinder(std::move(known), nullptr, nullptr).evaluate(value);
}

}  // namespace mixwell::workflow
