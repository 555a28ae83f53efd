#include "stan/workflow/structure.hpp"

#include <algorithm>

#include "compiler/lang/diagnostics.hpp"
#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"
#include "stan/model/derive.hpp"
#include "stan/workflow/separate.hpp"

namespace mixwell::workflow {
namespace {

std::string name_them() {
  return "Name the observed variables, as in " + spell::option("observed", "y") + '.';
}

void assign(Contribution& term, Role role, std::string doubt = {}) {
  term.role = role;
  term.doubt = std::move(doubt);
}

// The indices and the number of a parameter's elements may come from observed data, and its
// distribution be a prior all the same.
bool involves(const Facts& facts, const Variables& observed) {
  return intersect(facts.data, observed) ||
         (facts.described.empty() && intersect(facts.selectors, observed));
}

void classify_by_name(Contribution& term, const Variables& observed) {
  const Role otherwise = term.facts.parameters.empty() ? Role::constant : Role::prior;
  assign(term, involves(term.facts, observed) ? Role::likelihood : otherwise);
}

void classify_by_form(Contribution& term, const Variables& observed) {
  const Facts& facts = term.facts;
  const bool has_data = !facts.data.empty() || !facts.selectors.empty();
  const bool is_prior_in_form = !facts.described.empty() && !facts.has_mixed_variate;
  if (is_prior_in_form && facts.has_observation) {
    assign(term, Role::unclear, "this holds both a prior and a likelihood, which are not summands");
  } else if (is_prior_in_form) {
    assign(term, Role::prior,
           involves(facts, observed) ? "this has the form of a prior, but uses observed data" : "");
  } else if (involves(facts, observed) || (facts.has_observation && has_data)) {
    assign(term, Role::likelihood);
  } else if (facts.parameters.empty()) {
    assign(term, Role::constant);
  } else if (has_data) {
    assign(term, Role::unclear, "this uses data, which may be observations or a prior's settings");
  } else {
    assign(term, Role::prior,
           facts.has_observation ? "this has the form of a likelihood, but uses no data" : "");
  }
}

}  // namespace

Structure::Structure(const StanModel& model, const Observed& named)
    : model(model),
      program(separate_terms(model::program_of(model), editor)),
      flow(trace(program)) {
  if (std::ranges::any_of(program.parameters, &lang::Parameter::missing_places)) {
    throw InputError("with " + spell::option("missing") +
                     ", one statement is both an observation and a prior, so this cannot tell "
                     "them apart. Compute what you need in the generated quantities block.");
  }
  collect(program.transformed_parameters.body, nullptr);
  collect(program.model, nullptr);
  name_observed(named);
  for (Contribution& term : terms)
    (named.empty() ? classify_by_form : classify_by_name)(term, observed);
  if (named.empty()) settle_hand_written();
}

void Structure::collect(const Block& block, const Stmt* loop) {
  for (const Stmt& statement : block) {
    const std::optional<Distribution> distribution = distribution_in(statement);
    const auto* scope = std::get_if<stmt::Scope>(&statement.node);
    if (distribution && scope != nullptr) {
      Facts facts = flow.terms.at(&scope->body[scope->body.size() - 2]);
      for (const ExprPtr& bound : {distribution->lower, distribution->upper}) {
        const Variables more = bound ? facts_of(*bound, flow).parameters : Variables{};
        facts.parameters.insert(more.begin(), more.end());
        if (!facts.described.empty()) facts.conditions.insert(more.begin(), more.end());
      }
      terms.push_back({&statement, loop, std::move(facts), distribution});
    } else if (const auto found = flow.terms.find(&statement); found != flow.terms.end()) {
      if (std::holds_alternative<stmt::Declare>(statement.node) ||
          std::holds_alternative<stmt::Assign>(statement.node)) {
        lang::fail(statement.span, "this both sets a variable and adds to the target",
                   "To tell priors from the likelihood, do each in a statement of its own.");
      }
      terms.push_back({&statement, loop, found->second, distribution});
    } else if (scope != nullptr) {
      collect(scope->body, loop);
    } else if (const auto* branch = std::get_if<stmt::If>(&statement.node)) {
      collect(branch->if_true, loop);
      collect(branch->if_false, loop);
    } else if (const auto* counted = std::get_if<stmt::For>(&statement.node)) {
      collect(counted->body, &statement);
    } else if (const auto* open = std::get_if<stmt::While>(&statement.node)) {
      collect(open->body, &statement);
    }
  }
}

void Structure::name_observed(const Observed& named) {
  for (const Contribution& term : terms) {
    if (named.empty()) observed.insert(term.facts.observed.begin(), term.facts.observed.end());
  }
  Variables data;
  for (const lang::Input& input : program.data) data.insert(input.declared.variable);
  for (const auto& declared : program.transformed_data.variables) data.insert(declared.variable);
  for (const std::string& name : named) {
    const auto found = std::ranges::find(data, name, &lang::Variable::name);
    if (found == data.end()) {
      throw InputError("'" + name + "' is named as observed, but the data are " + list_names(data));
    }
    observed.insert(*found);
  }
}

// A likelihood that is written out by hand has no variate to show itself by, and may have parts
// such as `-log(sigma)` that look like priors.
void Structure::settle_hand_written() {
  const auto is_candidate = [](const Contribution& term) {
    return term.role == Role::unclear && !term.facts.has_observation;
  };
  if (std::ranges::count(terms, Role::likelihood, &Contribution::role) == 0 &&
      std::ranges::count_if(terms, is_candidate) == 1) {
    assign(*std::ranges::find_if(terms, is_candidate), Role::likelihood);
  }
  const bool is_by_hand = std::ranges::any_of(terms, [](const Contribution& term) {
    return term.role == Role::likelihood && !term.distribution &&
           !term.facts.has_library_probability && !term.facts.parameters.empty();
  });
  for (Contribution& term : terms) {
    const bool is_formula = !term.distribution && !term.facts.has_library_probability;
    if (is_by_hand && is_formula && (term.role == Role::prior || term.role == Role::constant)) {
      assign(term, Role::unclear, "this may be a prior, or part of the likelihood's formula");
    }
  }
}

const Contribution* Structure::term_at(const Stmt& statement) const {
  const auto found = std::ranges::find(terms, &statement, &Contribution::statement);
  return found == terms.end() ? nullptr : &*found;
}

void Structure::require_roles() const {
  for (const Contribution& term : terms) {
    if (term.role == Role::unclear) lang::fail(term.statement->span, term.doubt, name_them());
  }
}

void Structure::require_certain_roles() const {
  for (const Contribution& term : terms) {
    if (term.doubt.empty()) continue;
    lang::fail(term.statement->span, term.doubt,
               name_them() + " Statements that use them are then the likelihood.");
  }
}

void Structure::require_likelihood() const {
  if (std::ranges::count(terms, Role::likelihood, &Contribution::role) > 0) return;
  throw InputError("no statement has observed data on its left. " + name_them());
}

Block Structure::density_with(const ReplaceTerm& replace) const {
  const Replace each = [&](const Stmt& statement, Block& result) {
    const Contribution* term = term_at(statement);
    if (term != nullptr) replace(*term, result);
    return term != nullptr || std::holds_alternative<stmt::Print>(statement.node);
  };
  Block block = rewrite(program.transformed_parameters.body, each);
  for (Stmt& statement : rewrite(program.model, each)) block.push_back(std::move(statement));
  return block;
}

lang::Program Structure::without(const std::function<bool(const Contribution&)>& is_dropped) const {
  const Replace drop = [&](const Stmt& statement, Block& /*result*/) {
    const Contribution* term = term_at(statement);
    return term != nullptr && is_dropped(*term);
  };
  lang::Program result = program;
  result.transformed_parameters.body = rewrite(program.transformed_parameters.body, drop);
  result.model = rewrite(program.model, drop);
  return result;
}

}  // namespace mixwell::workflow
