#include "stan/prediction/outcome_terms.hpp"

#include <algorithm>

#include "compiler/lang/suffix.hpp"

namespace mixwell::prediction {
namespace {

using IncrementKind = stmt::Increment::Kind;

std::string family_of(const expr::Call& call) {
  return lang::Distribution{call.function, call.broadcast, {}}.name();
}

// Between two bounds, the checker's code takes the mass from the nearer tail. This takes it from
// the CDFs alone, so that both bounds stand in one expression.
Block from_the_left(const Block& normalising) {
  const auto* tail = normalising.size() == 2 ? as<stmt::Declare>(normalising[0]) : nullptr;
  if (tail == nullptr) return normalising;
  const lang::ExprMap choose = [&](const ExprPtr& value) {
    const auto* choice = as<expr::Conditional>(value);
    if (choice != nullptr && mentions(choice->condition, tail->variable)) return choice->if_false;
    return with_operands(value, choose);
  };
  Block rest{normalising[1]};
  map_expressions(rest, [&](const ExprPtr& value) {
    return substitute(choose(value), {{tail->variable, tail->initial}});
  });
  return rest;
}

// A name plus a whole number.
std::optional<std::pair<ExprPtr, std::int64_t>> as_shift(const ExprPtr& value) {
  if (named_by(value) != nullptr) return {{value, 0}};
  const expr::Call* sum = call_in(*value, "add");
  const expr::Call* call = sum != nullptr ? sum : call_in(*value, "subtract");
  const auto* amount = call != nullptr ? as<expr::Int>(call->arguments[1]) : nullptr;
  auto shift = amount != nullptr ? as_shift(call->arguments[0]) : std::nullopt;
  if (shift) shift->second += sum != nullptr ? amount->value : -amount->value;
  return shift;
}

// Once a slice is all the rows, a local such as `n + start - 1` is the loop's own index.
Block with_plain_indices(Block block) {
  Substitutions indices;
  const auto note = [&](const Stmt& statement) {
    const auto* node = as<stmt::Declare>(statement);
    if (node == nullptr || !node->initial || node->variable->is_assigned ||
        !is_int(node->variable->type))
      return;
    const auto shift = as_shift(node->initial);
    if (shift && shift->second == 0 && !named_by(shift->first)->is_assigned)
      indices[node->variable] = substitute(shift->first, indices);
  };
  lang::walk(block, note, [](const Expr& /*value*/) {});
  map_expressions(block, [&](const ExprPtr& value) { return substitute(value, indices); });
  return block;
}

class Sorter {
 public:
  Sorter(Editor& editor, const lang::Program& program, const lang::Variable* outcome)
      : editor_(editor), program_(program), outcome_(outcome) {}

  // Once while the user's functions show by their names what they are, and once with them inlined.
  OutcomeTerms sort() && {
    const Block body = joined(program_.transformed_parameters.body, program_.model);
    program_.transformed_parameters = {};
    adopt(rewrite(body, [&](const Stmt& each, Block& out) { return spell_bounds(each, out); }));
    simplify();
    adopt(with_plain_indices(inlined(editor_, terms_.body)));
    simplify();
    return std::move(terms_);
  }

 private:
  struct Place {
    bool is_in_row = false;
    // Under a condition on the outcome, a cumulative function is the mass of a bound.
    bool is_chosen_by_outcome = false;
  };

  void simplify() {
    do {
      totals_.clear();
      const Block body = select(terms_.body, {});
      adopt(rewrite(body, [&](const Stmt& each, Block& out) { return open_total(each, out); }));
    } while (!totals_.empty());
  }

  void adopt(Block body) {
    terms_.body = workflow::without_aliases(std::move(body), {outcome_});
    program_.model = terms_.body;
    terms_.flow = workflow::trace(program_);
    densities_ = 0;
    conditions_.clear();
    holds(terms_.body, [&](const Expr& value) {
      if (!is_density(value)) return false;
      terms_.families.insert(family_of(*call_in(value)));
      conditions_.insert(facts_of(value, terms_.flow).parameters);
      ++densities_;
      return false;
    });
    terms_.is_censored |= holds(terms_.body, [&](const Expr& x) { return is_tail(x); });
  }

  [[nodiscard]] bool is_density(const Expr& value) const {
    const expr::Call* call = density_of(value, outcome_);
    return call != nullptr && lang::is_density(call->function->name);
  }
  [[nodiscard]] bool is_tail(const Expr& value) const {
    return density_of(value, outcome_) != nullptr && !is_density(value);
  }
  [[nodiscard]] bool has_density(const auto& code) const {
    return holds(code, [&](const Expr& value) { return is_density(value); });
  }
  [[nodiscard]] bool has_cumulative(const auto& code) const {
    return holds(code, [&](const Expr& value) {
      return is_tail(value) || terms_.bound_in(value, outcome_) != nullptr;
    });
  }

  // As the mass of a truncated prior, or of a second outcome, of the outcome's own family.
  [[nodiscard]] bool bounds_another(const ExprPtr& term) const {
    bool is_found = false;
    const bool has_own = holds(term, [&](const Expr& value) {
      const expr::Call* call = terms_.bound_in(value, outcome_);
      if (call == nullptr) return false;
      is_found = true;
      Variables parameters;
      for (const ExprPtr& argument : std::span(call->arguments).subspan(1))
        parameters.merge(facts_of(*argument, terms_.flow).parameters);
      return !is_library(*call->function) || conditions_.contains(parameters);
    });
    return is_found && !has_own && !terms_.depends_on(term, outcome_);
  }

  bool spell_bounds(const Stmt& statement, Block& out) const {
    const auto* scope = as<stmt::Scope>(statement);
    const auto found = scope != nullptr ? distribution_in(statement) : std::nullopt;
    if (!found) return false;
    if (!mentions(found->variate(), outcome_)) return true;
    const Builder make = editor_.at(statement.span);
    if (found->variate()->type.rank() == 0 || !found->is_standard()) {
      const Block start(scope->body.begin(), scope->body.end() - 1);
      make.add(out, stmt::Scope{
                        joined(start, from_the_left(as<stmt::If>(scope->body.back())->if_false))});
      return true;
    }
    make.add(out, stmt::Increment{IncrementKind::Target, log_density_of(make, *found)});
    const auto divide = [&](const char* suffix, const ExprPtr& bound) {
      Exprs arguments = found->arguments;
      arguments[0] = bound;
      const ExprPtr mass = make.call(found->name() + suffix, arguments);
      make.add(out, stmt::Increment{IncrementKind::Target, make.call("minus", {mass})});
    };
    const bool is_discrete = found->function->name.ends_with("_lpmf");
    if (const ExprPtr& lower = found->lower)
      divide("_lccdf", is_discrete ? make.call("subtract", {lower, make.integer(1)}) : lower);
    if (found->upper) divide("_lcdf", found->upper);
    return true;
  }

  Block select(const Block& block, Place place) {
    Block out;
    for (const Stmt& statement : block) {
      if (const auto* term = as<stmt::Increment>(statement)) {
        if (term->kind != IncrementKind::Jacobian)
          add(out, statement.span, term->value, false, place);
        continue;
      }
      Place inner = place;
      if (const auto* loop = as<stmt::For>(statement))
        inner.is_in_row |= is_over_rows(*loop, outcome_);
      if (const auto* branch = as<stmt::If>(statement)) {
        const bool by_outcome = terms_.depends_on(branch->condition, outcome_);
        inner.is_chosen_by_outcome |= by_outcome;
        if (const Block* seen = by_outcome ? nullptr : branch_when_seen(*branch)) {
          out.push_back({statement.span, stmt::Scope{select(*seen, place)}});
          continue;
        }
      }
      out.push_back(with_parts(statement, std::identity(),
                               [&](const Block& part) { return select(part, inner); }));
    }
    return out;
  }

  // Of a choice between a density and a censored or missing row.
  const Block* branch_when_seen(const stmt::If& branch) {
    const bool is_first = has_density(branch.if_true);
    if (is_first == has_density(branch.if_false) || terms_.has_parameters(branch.condition))
      return nullptr;
    const Block& other = is_first ? branch.if_false : branch.if_true;
    // A formula of the outcome could be a tail, or the density of other rows.
    if (!has_cumulative(other) && names_in(other).contains(outcome_)) return nullptr;
    terms_.is_censored |= has_cumulative(other);
    if (!terms_.is_censored && densities_ > 1) return nullptr;
    return is_first ? &branch.if_true : &branch.if_false;
  }

  static bool is_negative(const ExprPtr& factor) {
    const ExprPtr value = unpromoted(factor);
    if (const auto* real = as<expr::Real>(value)) return real->value < 0;
    if (const auto* integer = as<expr::Int>(value)) return integer->value < 0;
    return call_in(*value, "minus") != nullptr;
  }

  void add(Block& out, const Span& span, const ExprPtr& value, bool is_negated, Place place) {
    const expr::Call* call = is_scalar(value->type) ? call_in(*value) : nullptr;
    const auto is = [&](const char* name) { return call != nullptr && call_in(*value, name); };
    if (is("add") || is("subtract")) {
      add(out, span, call->arguments[0], is_negated, place);
      return add(out, span, call->arguments[1], is_negated != is("subtract"), place);
    }
    if (is("minus")) return add(out, span, call->arguments[0], !is_negated, place);
    for (std::size_t k = 0; is("multiply") && k < 2; ++k) {
      const ExprPtr& weight = call->arguments[k];
      const ExprPtr& rest = call->arguments[1 - k];
      if (is_scalar(rest->type) && (has_density(rest) || has_cumulative(rest)) &&
          !terms_.has_parameters(weight) && !terms_.depends_on(weight, outcome_))
        return add(out, span, rest, is_negated != is_negative(weight), place);
    }
    if (!place.is_chosen_by_outcome && bounds_another(value)) return;
    if (!is_negated && !place.is_chosen_by_outcome && has_cumulative(value) &&
        !has_density(value)) {
      terms_.is_censored = true;
      return;
    }
    const workflow::Facts facts = facts_of(*value, terms_.flow);
    if (!place.is_in_row && !is_negated && named_by(value) != nullptr &&
        facts.data.contains(outcome_) && is_running_total(named_by(value))) {
      totals_.insert(named_by(value));
      return;
    }
    const bool is_of_another = !facts.described.empty() || !facts.observed.empty();
    if (is_of_another && !facts.observed.contains(outcome_) && !facts.has_mixed_variate) return;
    const Builder make = editor_.at(span);
    make.add(out, stmt::Increment{IncrementKind::Target,
                                  is_negated ? make.call("minus", {value}) : value});
  }

  // Whether it is a local that is read only to add to it, and once to add it to the target.
  [[nodiscard]] bool is_running_total(const lang::Variable* variable) const {
    int reads = 0;
    bool is_local = false;
    const auto visit = [&](const Stmt& statement) {
      if (written_by(statement) != variable) return;
      is_local = true;
      const auto* node = as<stmt::Assign>(statement);
      if (node == nullptr) return;
      const expr::Call* sum = call_in(*node->value, "add");
      if (sum == nullptr) sum = call_in(*node->value, "subtract");
      reads -= sum != nullptr && named_by(sum->arguments[0]) == variable ? 2 : 1;
    };
    lang::walk(terms_.body, visit, [&](const Expr& value) {
      reads += std::holds_alternative<expr::Name>(value.node) && root_of(value) == variable ? 1 : 0;
    });
    return is_local && reads == 1;
  }

  // What is added to a variable that is then added to the target goes there directly.
  bool open_total(const Stmt& statement, Block& out) const {
    const lang::Variable* total = written_by(statement);
    if (!totals_.contains(total)) return false;
    const auto* declaration = as<stmt::Declare>(statement);
    const ExprPtr value = declaration ? declaration->initial : as<stmt::Assign>(statement)->value;
    const Builder make = editor_.at(statement.span);
    if (value)
      make.add(out,
               stmt::Increment{IncrementKind::Target, substitute(value, {{total, make.real(0)}})});
    if (declaration != nullptr) make.add(out, stmt::Declare{total, lang::Sizes{}, make.real(0)});
    return true;
  }

  Editor& editor_;
  lang::Program program_;
  const lang::Variable* outcome_;
  OutcomeTerms terms_;
  std::size_t densities_ = 0;
  // The parameters of each of those densities.
  std::set<Variables> conditions_;
  Variables totals_;
};

}  // namespace

bool OutcomeTerms::depends_on(const ExprPtr& value, const lang::Variable* outcome) const {
  const workflow::Facts facts = facts_of(*value, flow);
  return facts.data.contains(outcome) || facts.selectors.contains(outcome);
}

bool OutcomeTerms::has_parameters(const ExprPtr& value) const {
  return !facts_of(*value, flow).parameters.empty();
}

const expr::Call* OutcomeTerms::bound_in(const Expr& value, const lang::Variable* outcome) const {
  const expr::Call* call = call_in(value);
  if (call == nullptr || !lang::is_cumulative(call->function->name)) return nullptr;
  const auto is_family = [&](const std::string& name) {
    // As poisson_log and normal_id_glm have the cumulative functions of poisson and normal.
    return (name + '_').starts_with(family_of(*call) + '_');
  };
  const bool is_of_outcome = std::ranges::any_of(families, is_family) &&
                             std::ranges::any_of(std::span(call->arguments).subspan(1),
                                                 [&](auto& x) { return has_parameters(x); });
  return is_of_outcome && !depends_on(call->arguments[0], outcome) ? call : nullptr;
}

OutcomeTerms terms_of(Editor& editor, const lang::Program& program, const lang::Variable* outcome) {
  return Sorter(editor, program, outcome).sort();
}

}  // namespace mixwell::prediction
