// Each observation's contribution to the likelihood.
//
// An element of a distribution statement is an observation. Where a loop holds some other formula,
// as for a mixture or a hurdle, each turn of that loop is one.

#include <algorithm>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/type_rules.hpp"
#include "inference/samplers/sweep.hpp"
#include "mixwell/error.hpp"
#include "mixwell/target_parts.hpp"
#include "stan/model/derive.hpp"
#include "stan/workflow/structure.hpp"

namespace mixwell {
namespace workflow {
namespace {

bool names_its_observations(const Contribution& term, const Flow& flow) {
  if (!term.distribution) return false;
  const Facts variate = facts_of(*term.distribution->variate(), flow);
  const bool is_opaque =
      !is_library(*term.distribution->function) && term.distribution->variate()->type.rank() > 0;
  return !variate.data.empty() && !is_opaque;
}

std::string variate_of(const Contribution& term) {
  if (!term.distribution) return list_names(term.facts.observed);
  const ExprPtr& variate = term.distribution->variate();
  if (call_in(*variate) == nullptr) return list_names(term.facts.observed);
  return std::string(lang::text_of(variate->span));
}

class Recorder {
 public:
  // Without a number of observations, the program only counts them, for each term.
  Recorder(Structure& structure, std::optional<std::int64_t> observations);
  lang::Program program();

 private:
  bool replace(const Stmt& statement, Block& result);
  void record(const Contribution& term, Block& result);
  void record_whole(const Contribution& term, const Builder& make, Block& result);
  void open_observation(const Contribution& term, const Builder& make, Block& block);
  [[nodiscard]] ExprPtr current(const Builder& make) const {
    return make.element(values_, {count_});
  }
  Block rewritten(const Block& block) {
    return rewrite(block, [this](const Stmt& s, Block& result) { return replace(s, result); });
  }

  Structure& structure_;
  std::optional<std::int64_t> observations_;
  // The loops each of whose turns is an observation.
  std::set<const Stmt*> groups_;
  bool is_in_group_ = false;
  // The output; the observations so far; and whether this turn of a group has yet to begin one.
  ExprPtr values_, count_, is_pending_;
};

Recorder::Recorder(Structure& structure, std::optional<std::int64_t> observations)
    : structure_(structure), observations_(observations) {
  for (const Contribution& term : structure.terms) {
    if (term.role != Role::likelihood || names_its_observations(term, structure.flow)) continue;
    if (term.loop == nullptr || std::holds_alternative<stmt::Evaluate>(term.statement->node)) {
      lang::fail(
          term.statement->span, "this cannot be split into single observations",
          "Put it in a loop over them, or give their log likelihoods in a generated quantity "
          "named log_lik.");
    }
    groups_.insert(term.loop);
  }
}

void Recorder::open_observation(const Contribution& term, const Builder& make, Block& block) {
  const ExprPtr opened = is_in_group_ ? is_pending_ : make.integer(1);
  if (observations_) {
    increase(make, block, count_, opened);
  } else {
    const ExprPtr place = make.integer(&term - structure_.terms.data() + 1);
    increase(make, block, make.element(values_, {place}), opened);
  }
  if (is_in_group_) make.add(block, stmt::Assign{is_pending_, make.integer(0)});
}

void Recorder::record_whole(const Contribution& term, const Builder& make, Block& result) {
  open_observation(term, make, result);
  if (!observations_) return;
  const Block recorded = rewrite({*term.statement}, [&](const Stmt& statement, Block& block) {
    const auto* increment = std::get_if<stmt::Increment>(&statement.node);
    if (increment != nullptr) increase(make, block, current(make), increment->value);
    return increment != nullptr;
  });
  result.insert(result.end(), recorded.begin(), recorded.end());
}

void Recorder::record(const Contribution& term, Block& result) {
  const Builder make = structure_.editor.at(term.statement->span);
  if (is_in_group_ || !is_library(*term.distribution->function)) {
    return record_whole(term, make, result);
  }
  for_each_element(make, result, *term.distribution, false, [&](Block& body, const auto& element) {
    open_observation(term, make, body);
    if (!observations_) return;
    make.add(body, stmt::Assign{current(make), log_density_of(make, element)});
    add_log_mass(make, body, element, element.lower, element.upper, -1, current(make));
  });
}

bool Recorder::replace(const Stmt& statement, Block& result) {
  if (const Contribution* term = structure_.term_at(statement)) {
    if (term->role == Role::likelihood) record(*term, result);
    return true;
  }
  if (is_in_group_ || !groups_.contains(&statement)) {
    return std::holds_alternative<stmt::Print>(statement.node);
  }
  const Builder make = structure_.editor.at(statement.span);
  const auto body_of = [](auto& loop) -> auto& {
    auto* counted = std::get_if<stmt::For>(&loop.node);
    return counted != nullptr ? counted->body : std::get<stmt::While>(loop.node).body;
  };
  is_in_group_ = true;
  Block body = rewritten(body_of(statement));
  is_in_group_ = false;
  body.insert(body.begin(), {statement.span, stmt::Assign{is_pending_, make.integer(1)}});
  body_of(result.emplace_back(statement)) = std::move(body);
  return true;
}

lang::Program Recorder::program() {
  const Builder make = structure_.editor.at(structure_.terms[0].statement->span);
  const ExprPtr size = make.integer(observations_.value_or(std::ssize(structure_.terms)));
  Block body;
  values_ = declare_zeros(make, body, "log_lik", {lang::Form::Vector}, {{size}});
  count_ = declare(make, body, "observations", lang::int_type(), {}, make.integer(0));
  is_pending_ = declare(make, body, "is_pending", lang::int_type(), {}, make.integer(0));
  lang::Program program = structure_.program;
  for (const Block* block :
       {&structure_.program.transformed_parameters.body, &structure_.program.model}) {
    for (Stmt& statement : rewritten(*block)) body.push_back(std::move(statement));
  }
  if (observations_) {
    make.add(body,
             stmt::Check{stmt::Check::Kind::Fatal,
                         make.call("logical_eq", {count_, size}),
                         {make.text("the number of observations depends on the parameters")}});
  } else {
    body = slice(body, {root_of(*values_)});
  }
  set_outputs(program, std::move(body), {values_});
  return structure_.editor.finish(std::move(program));
}

std::vector<double> count_observations(Structure& structure) {
  const auto counter = model::derive(structure.model, Recorder(structure, std::nullopt).program(),
                                     {.interpret = true});
  Rng rng(0);
  std::vector<double> point(counter->dimension());
  for (double& x : point) x = rng.uniform() - 0.5;
  samplers::start_integers(*counter, point, rng, 0);
  std::vector<double> draw(counter->column_names().size());
  const std::unique_ptr<Workspace> workspace = counter->workspace();
  workspace->write_draw(point, rng, draw);
  if (const std::string failure = workspace->faults().draw_failure(); !failure.empty()) {
    throw InputError("the observations could not be counted: " + failure);
  }
  return {draw.end() - std::ssize(structure.terms), draw.end()};
}

}  // namespace
}  // namespace workflow

Pointwise pointwise_of(const StanModel& model, const Observed& observed) {
  workflow::Structure structure(model, observed);
  structure.require_roles();
  structure.require_likelihood();
  const std::vector<double> counts = workflow::count_observations(structure);
  Pointwise result;
  for (std::size_t k = 0; k < counts.size(); ++k) {
    const lang::Span& span = structure.terms[k].statement->span;
    if (counts[k] == 0) continue;
    result.sources.push_back(
        {span.file->name + ":" + std::to_string(span.line), std::string(lang::text_of(span)),
         workflow::variate_of(structure.terms[k]), static_cast<std::size_t>(counts[k])});
    result.observations += result.sources.back().observations;
  }
  if (result.observations == 0) throw InputError("with these data there are no observations");
  result.model = model::derive(
      model,
      workflow::Recorder(structure, static_cast<std::int64_t>(result.observations)).program());
  return result;
}

}  // namespace mixwell
