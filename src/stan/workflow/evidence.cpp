// The constants that turn the integral of a program's density into its marginal likelihood.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/type_rules.hpp"
#include "inference/samplers/sweep.hpp"
#include "mixwell/compare.hpp"
#include "mixwell/spelling.hpp"
#include "stan/model/derive.hpp"
#include "stan/workflow/hidden_bounds.hpp"
#include "stan/workflow/observed_bounds.hpp"
#include "stan/workflow/outcomes.hpp"

namespace mixwell {
namespace workflow {
namespace {

constexpr std::size_t evidence_draws_checked = 6;

// Writes a program whose outputs are, for each parameter, the log integral of its prior and the
// number of distributions that each of its elements has; and last, the sum of the constant terms.
class Auditor {
 public:
  Auditor(Structure& structure, const std::vector<Unknown>& unknowns)
      : structure_(structure), unknowns_(unknowns) {}

  lang::Program program() {
    Block body;
    for (const Unknown& unknown : unknowns_) {
      const Builder make = structure_.editor.at(unknown.variable()->span);
      integrals_.push_back(declare_zeros(make, body, "integral", lang::real_type(), {}));
      counts_.push_back(
          declare_zeros(make, body, "count", unknown.variable()->type, unknown.declared->sizes));
    }
    const Builder first = structure_.editor.at(unknowns_[0].variable()->span);
    integrals_.push_back(declare_zeros(first, body, "constants", lang::real_type(), {}));
    first.add(body, stmt::Scope{structure_.density_with(
                        [&](const Contribution& term, Block& result) { audit(term, result); })});
    Variables outputs;
    for (const Exprs* list : {&integrals_, &counts_}) {
      for (const ExprPtr& output : *list) outputs.insert(root_of(*output));
    }
    body = slice(body, outputs);
    for (std::size_t k = 0; k < unknowns_.size(); ++k) conclude(k, body);
    lang::Program program = structure_.program;
    set_outputs(program, std::move(body), integrals_);
    return structure_.editor.finish(std::move(program));
  }

 private:
  void audit(const Contribution& term, Block& block) {
    const Builder make = structure_.editor.at(term.statement->span);
    const auto* increment = std::get_if<stmt::Increment>(&term.statement->node);
    if (term.role == Role::constant && increment != nullptr) {
      increase(make, block, integrals_.back(), increment->value);
    }
    if (term.role != Role::prior) return;
    const Distribution& whole = *term.distribution;
    const auto unknown = std::ranges::find(unknowns_, whole.variable(), &Unknown::variable);
    const ExprPtr& integral = integrals_[unknown - unknowns_.begin()];
    const Substitutions to_count{{whole.variable(), counts_[unknown - unknowns_.begin()]}};
    if (unknown->is_ordered()) {
      // Of the orders that independent draws can take, all are as likely.
      const ExprPtr size = make.call("add", {make.extent(whole.variate(), 1), make.real(1)});
      increase(make, block, integral, make.call("minus", {make.call("lgamma", {size})}));
    }
    for_each_element(make, block, whole, false, [&](Block& body, const Distribution& element) {
      increase(make, body, substitute(element.variate(), to_count), make.real(1));
      const Distribution bounded = within_bounds(make, *unknown, element);
      add_log_mass(make, body, element, bounded.lower, bounded.upper, 1, integral);
      add_log_mass(make, body, element, element.lower, element.upper, -1, integral);
    });
  }

  void conclude(std::size_t k, Block& block) {
    const Unknown& unknown = unknowns_[k];
    const Builder make = structure_.editor.at(unknown.variable()->span);
    if (unknown.terms.empty()) {
      for_each_uniform(make, block, unknown, [&](Block& body, const Distribution& element) {
        increase(make, body, integrals_[k], make.call("minus", {log_density_of(make, element)}));
      });
      return;
    }
    for_each_part(make, block, counts_[k], 0, [&](Block& body, const ExprPtr& count) {
      const std::string subject =
          (unknown.variable()->type.rank() > 0 ? "an element of " : "") + unknown.variable()->name;
      make.add(body, stmt::Check{stmt::Check::Kind::Fatal,
                                 make.call("logical_eq", {count, make.real(1)}),
                                 {make.text(subject + " has "), count,
                                  make.text(" priors, but must have exactly one")}});
    });
  }

  Structure& structure_;
  const std::vector<Unknown>& unknowns_;
  Exprs integrals_, counts_;
};

Draws some_of(const Draws& draws) {
  Draws chosen{draws.names, {{}}};
  for (std::size_t k = 0; k < evidence_draws_checked; ++k) {
    const std::size_t chain = k % draws.chains.size();
    if (draws.rows(chain) == 0) continue;
    const Values row = draws.row(chain, k * draws.rows(chain) / evidence_draws_checked);
    chosen.chains[0].insert(chosen.chains[0].end(), row.begin(), row.end());
  }
  return chosen;
}

// The chance of one branch of a hurdle, whose other has a distribution.
bool is_chance_of_branch(const Contribution& term, const Structure& structure) {
  const auto* increment = std::get_if<stmt::Increment>(&term.statement->node);
  const auto is_call = [&](const char* name) {
    return call_in(*increment->value, name) != nullptr;
  };
  const auto is_other_branch = [&](const Contribution& other) {
    return other.loop == term.loop && other.role == Role::likelihood &&
           other.facts.has_library_probability;
  };
  return increment != nullptr && term.loop != nullptr &&
         std::ranges::any_of(std::array{"log", "log1m", "log_inv_logit", "log1m_inv_logit"},
                             is_call) &&
         std::ranges::any_of(structure.terms, is_other_branch);
}

void require_known_constants(const Structure& structure, Evidence& evidence) {
  for (const Contribution& term : structure.terms) {
    const lang::Span& span = term.statement->span;
    const Facts& facts = term.facts;
    if (term.role == Role::constant && !facts.has_library_probability) {
      lang::fail(span, "this constant may belong to a prior or to the likelihood");
    }
    for (const auto side : {&Distribution::lower, &Distribution::upper}) {
      const ExprPtr bound =
          term.role == Role::prior && term.distribution ? *term.distribution.*side : nullptr;
      if (bound && intersect(facts_of(*bound, structure.flow).data, structure.observed))
        lang::fail(span, "this prior is truncated at a value that is taken from the observations");
    }
    if (term.role != Role::likelihood || facts.parameters.empty()) continue;
    if (facts.has_mixed_variate) {
      lang::fail(span, "the left side depends on parameters, so it may need a Jacobian");
    }
    if (!facts.has_library_probability && !is_chance_of_branch(term, structure)) {
      lang::fail(span, "this likelihood is written by hand, so it may lack a constant");
    }
    const auto& distribution = term.distribution;
    if (!distribution || !distribution->function->name.ends_with("_lpdf")) continue;
    const bool is_computed =
        facts.observed.size() > 1 ||
        (distribution->variable() == nullptr && call_in(*distribution->variate()) != nullptr);
    if (is_computed) {
      evidence.cautions.push_back(
          fmt::format("Line {} models a function of the data. Compare this evidence only with that "
                      "of models of "
                      "the same function.",
                      span.line));
    }
  }
}

}  // namespace

double log_prior_integral(Structure& structure, const std::vector<Unknown>& unknowns,
                          const Draws& draws) {
  if (unknowns.empty() || draws.chains.empty()) return 0;
  const auto audit =
      model::derive(structure.model, Auditor(structure, unknowns).program(), {.interpret = true});
  const Generated found = generate(*audit, some_of(draws), {.threads = 1});
  if (!found.failure.empty()) {
    throw InputError("a prior's mass within the declared bounds is unknown: " + found.failure);
  }
  double total = 0;
  for (std::size_t k = 0; k <= unknowns.size() && found.draws.total_rows() > 0; ++k) {
    const std::vector<double> values =
        found.draws.column(found.draws.names.size() - unknowns.size() - 1 + k);
    total += values[0];
    const auto [least, most] = std::ranges::minmax(values);
    if (k == unknowns.size() || most - least <= 1e-9 * (1 + std::abs(most))) continue;
    const lang::Variable& variable = *unknowns[k].variable();
    if (!std::isfinite(values[0])) {
      lang::fail(variable.span, "the prior of " + variable.name + " has no finite, positive mass");
    }
    lang::fail(variable.span,
               "the mass of the prior of " + variable.name +
                   " within its bounds depends on other parameters",
               "State its distribution with a truncation, as in T[0, ], so that it is normalised.");
  }
  return total;
}

}  // namespace workflow

Evidence marginal_likelihood(const StanModel& model, const Draws& draws,
                             const EvidenceOptions& options, const Observed& observed) {
  using namespace workflow;
  samplers::refuse_integers(model, "bridge sampling");
  Evidence checks;
  double log_integral = 0;
  try {
    Structure declared(model, observed);
    declared.require_certain_roles();
    const auto relaxed =
        draws.chains.empty() ? nullptr : without_observed_bounds(declared, some_of(draws));
    Structure structure(relaxed ? *relaxed : model, observed);
    const std::vector<Unknown> unknowns = factorise_prior(structure);
    require_known_constants(structure, checks);
    log_integral = log_prior_integral(structure, unknowns, draws);
    require_no_hidden_bounds(structure, unknowns);
    // Elements that depend on one another have no circle among them if they can be drawn in turn.
    if (std::ranges::any_of(unknowns,
                            [](const Unknown& u) { return u.parents.count(u.variable()); })) {
      simulate_prior(structure, unknowns, {.chains = 1, .draws = 1});
    }
  } catch (const ImproperPrior& error) {
    throw InputError(error.what() + std::string("\nWithout proper priors there is no evidence."));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}\nEvidence needs proper priors and every constant. If the program has them "
                    "as it stands, use {}.",
                    error.what(), spell::option("assume_normalised")));
  }
  const auto with_jacobian = model::derive(model, model::program_of(model));
  Evidence evidence = bridge_sampling(*with_jacobian, draws, options);
  evidence.log_evidence -= log_integral;
  evidence.cautions = std::move(checks.cautions);
  evidence.observations = std::make_shared<Observations>(identify(model, observed).observations);
  return evidence;
}

}  // namespace mixwell
