#include "stan/workflow/pieces.hpp"

#include <algorithm>
#include <limits>

#include "compiler/lang/annotations.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/type_rules.hpp"
#include "inference/samplers/sweep.hpp"
#include "mixwell/error.hpp"
#include "mixwell/target_parts.hpp"
#include "stan/model/derive.hpp"

namespace mixwell::workflow {
namespace {

bool names_its_observations(const Contribution& term, const Flow& flow) {
  if (!term.distribution) return false;
  const Facts variate = facts_of(*term.distribution->variate(), flow);
  const bool is_opaque =
      !is_library(*term.distribution->function) && term.distribution->variate()->type.rank() > 0;
  return !variate.data.empty() && !is_opaque;
}

// A Jacobian, or the mass between bounds, belongs to an observation and is none itself.
bool only_adjusts(const Contribution& term) {
  const auto* increment = std::get_if<stmt::Increment>(&term.statement->node);
  const bool is_negated = increment != nullptr && call_in(*increment->value, "minus") != nullptr;
  return !term.distribution && term.facts.observed.empty() &&
         (term.facts.parameters.empty() || (is_negated && term.facts.has_library_probability));
}

void add_to_target(const Builder& make, Block& block, ExprPtr amount) {
  make.add(block, stmt::Increment{stmt::Increment::Kind::Target, std::move(amount)});
}

Block density_statements(const Builder& make, const Distribution& element) {
  Block block;
  ExprPtr total = log_density_of(make, element);
  if (element.lower || element.upper) {
    total = declare(make, block, "total", lang::real_type(), {}, total);
    add_log_mass(make, block, element, element.lower, element.upper, -1, total);
  }
  for (const auto& [bound, test] :
       {std::pair(element.lower, "logical_lt"), std::pair(element.upper, "logical_gt")}) {
    if (!bound) continue;
    stmt::If outside{make.call(test, {element.variate(), bound})};
    make.add(outside.if_true,
             stmt::Assign{total, make.real(-std::numeric_limits<double>::infinity())});
    make.add(block, std::move(outside));
  }
  add_to_target(make, block, total);
  return block;
}

}  // namespace

const expr::Call* sliced_sum_in(const Contribution& term) {
  const auto* increment = std::get_if<stmt::Increment>(&term.statement->node);
  const expr::Call* call = increment == nullptr ? nullptr : call_in(*increment->value);
  return call != nullptr && lang::annotations_of(*call->function).sums_slices ? call : nullptr;
}

Splitter::Splitter(Structure& structure) : structure_(structure) {
  structure.require_roles();
  structure.require_likelihood();
  for (const Contribution& term : structure.terms) {
    if (term.role != Role::likelihood || names_its_observations(term, structure.flow) ||
        (term.loop == nullptr && sliced_sum_in(term) != nullptr && term.facts.described.empty()))
      continue;
    const auto is_observed_with_it = [&](const Contribution& other) {
      return other.loop == term.loop && other.role == Role::likelihood && !only_adjusts(other);
    };
    if (term.loop == nullptr || std::holds_alternative<stmt::Evaluate>(term.statement->node) ||
        std::ranges::none_of(structure.terms, is_observed_with_it)) {
      lang::fail(term.statement->span, "this cannot be split into single observations",
                 "Put it in a loop over them, with the rest of their likelihood; or give their log "
                 "likelihoods in a generated quantity named log_lik.");
    }
    loops_.insert(term.loop);
  }
}

void Splitter::split_slices(const Contribution& term, const Builder& make, Block& result) {
  const expr::Call& sum = *sliced_sum_in(term);
  const lang::Function* partial = sum.function->passed.at(0);
  Block inner;
  Exprs given = sum.arguments;
  for (ExprPtr& argument : given) argument = make.once(inner, argument);
  const ExprPtr size = make.extent(given[0], 1);
  make.loops(inner, {size}, [&](Block& body, const Exprs& index) {
    const ExprPtr& n = index[0];
    Exprs arguments{
        make.expr(given[0]->type, expr::Indexed{given[0], {{lang::Index::Kind::Range, n, n}}}), n,
        n};
    // The second is the grain size.
    arguments.insert(arguments.end(), given.begin() + 2, given.end());
    for (std::size_t k = 0; k < arguments.size(); ++k)
      arguments[k] = lang::promote(arguments[k], partial->parameters[k]->type);
    Piece piece{term, make.call("add", {count_, n}), make.integer(1), {}, nullptr, n};
    add_to_target(make, piece.adds, make.expr(lang::real_type(), expr::Call{partial, arguments}));
    (*visit_)(make, body, piece);
  });
  increase(make, inner, count_, size);
  make.add(result, stmt::Scope{std::move(inner)});
}

// Numbers follow from the loop's index, since a running count would keep it from having lanes.
void Splitter::split_elements(const Contribution& term, const Builder& make, Block& result) {
  const ExprPtr size = for_each_numbered_element(
      make, result, *term.distribution, false,
      [&](Block& body, const Distribution& element, const ExprPtr& n) {
        (*visit_)(make, body,
                  {term, make.call("add", {count_, n}), make.integer(1),
                   density_statements(make, element), nullptr, n, element.variate()});
      });
  increase(make, result, count_, size);
}

void Splitter::split_term(const Contribution& term, Block& result) {
  const Builder make = structure_.editor.at(term.statement->span);
  if (loop_ != nullptr) {
    increase(make, result, count_, is_pending_);
    (*visit_)(make, result, {term, count_, is_pending_, {*term.statement}, loop_});
    make.add(result, stmt::Assign{is_pending_, make.integer(0)});
  } else if (!term.distribution) {
    split_slices(term, make, result);
  } else if (is_library(*term.distribution->function)) {
    split_elements(term, make, result);
  } else {
    const ExprPtr one = make.integer(1);
    increase(make, result, count_, one);
    (*visit_)(make, result,
              {term, count_, one, {*term.statement}, nullptr, one, term.distribution->variate()});
  }
}

bool Splitter::replace(const Stmt& statement, Block& result) {
  if (const Contribution* term = structure_.term_at(statement)) {
    if (term->role == Role::likelihood) {
      split_term(*term, result);
    } else if (priors_ == Priors::kept) {
      result.push_back(statement);
    }
    return true;
  }
  if (loop_ != nullptr || !loops_.contains(&statement)) {
    return std::holds_alternative<stmt::Print>(statement.node);
  }
  const Builder make = structure_.editor.at(statement.span);
  const auto body_of = [](auto& loop) -> auto& {
    auto* counted = std::get_if<stmt::For>(&loop.node);
    return counted != nullptr ? counted->body : std::get<stmt::While>(loop.node).body;
  };
  Block body;
  is_pending_ = declare(make, body, "is_pending", lang::int_type(), {}, make.integer(1));
  loop_ = &statement;
  make.add(body, stmt::Scope{rewritten(body_of(statement))});
  loop_ = nullptr;
  body_of(result.emplace_back(statement)) = std::move(body);
  return true;
}

Block Splitter::rewritten(const Block& block) {
  return rewrite(block, [this](const Stmt& s, Block& result) { return replace(s, result); });
}

ExprPtr Splitter::split(Block& body, Priors priors, const Visit& visit) {
  priors_ = priors;
  visit_ = &visit;
  const Builder make = builder();
  count_ = declare(make, body, "observations", lang::int_type(), {}, make.integer(0));
  for (const Block* block :
       {&structure_.program.transformed_parameters.body, &structure_.program.model}) {
    std::ranges::move(rewritten(*block), std::back_inserter(body));
  }
  return count_;
}

std::vector<double> fixed_outputs(const StanModel& model, lang::Program program) {
  Variables outputs;
  for (const lang::Declared& output : program.generated_quantities.variables)
    outputs.insert(output.variable);
  program.generated_quantities.body = slice(program.generated_quantities.body, outputs);
  const auto derived = model::derive(model, std::move(program), {.interpret = true});
  Rng rng(0);
  std::vector<double> point(derived->dimension());
  for (double& x : point) x = rng.uniform() - 0.5;
  samplers::start_integers(*derived, point, rng, 0);
  std::vector<double> draw(derived->column_names().size());
  const std::unique_ptr<Workspace> workspace = derived->workspace();
  workspace->write_draw(point, rng, draw);
  if (const std::string failure = workspace->faults().draw_failure(); !failure.empty()) {
    throw InputError("the observations could not be counted: " + failure);
  }
  return {draw.begin() + static_cast<std::ptrdiff_t>(derived->parameter_columns()), draw.end()};
}

std::vector<double> count_observations(Structure& structure) {
  Splitter splitter(structure);
  Block body;
  const ExprPtr counts = declare_zeros(splitter.builder(), body, "counts", {lang::Form::Vector},
                                       {{splitter.builder().integer(std::ssize(structure.terms))}});
  splitter.split(body, Splitter::Priors::dropped,
                 [&](const Builder& make, Block& block, const Piece& piece) {
                   const ExprPtr place = make.integer(&piece.term - structure.terms.data() + 1);
                   increase(make, block, make.element(counts, {place}), piece.is_first);
                 });
  lang::Program program = structure.program;
  set_outputs(program, std::move(body), {counts});
  std::vector<double> found =
      fixed_outputs(structure.model, structure.editor.finish(std::move(program)));
  if (std::ranges::max(found) == 0) throw InputError("with these data there are no observations");
  return found;
}

}  // namespace mixwell::workflow
