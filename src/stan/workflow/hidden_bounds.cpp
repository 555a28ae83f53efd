#include "stan/workflow/hidden_bounds.hpp"

#include <fmt/core.h>

#include <cmath>
#include <vector>

#include "compiler/lang/call_graph.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/type_rules.hpp"
#include "compiler/lang/walk.hpp"
#include "mixwell/target_parts.hpp"
#include "stan/model/derive.hpp"

namespace mixwell::workflow {

namespace {

constexpr const char* cuts_off = "this cuts off an unknown share of the prior";

// Each `reject` in the user's functions that the density calls, at any depth.
std::vector<lang::Span> rejects_in_functions(const Block& density) {
  std::vector<lang::Span> rejects;
  const auto note = [&](const Stmt& statement) {
    const auto* check = std::get_if<stmt::Check>(&statement.node);
    if (check != nullptr && check->kind == stmt::Check::Kind::Reject)
      rejects.push_back(statement.span);
  };
  for (const lang::Function* function : lang::reachable_from({.body = density})) {
    if (!is_library(*function)) lang::walk(*function->body, note, [](const Expr& /*value*/) {});
  }
  return rejects;
}

// A function cannot be rewritten to record its rejects, so the model itself is asked about them.
void require_none_in_functions(Structure& structure, const std::vector<Unknown>& unknowns) {
  const std::vector<lang::Span> rejects = rejects_in_functions(structure.density_with(
      [](const Contribution& term, Block& result) { result.push_back(*term.statement); }));
  if (rejects.empty()) return;
  const StanModel& model = structure.model;
  const Draws prior = simulate_prior(structure, unknowns, {});
  std::vector<std::vector<double>> columns;
  for (std::size_t k = 0; k < model.parameter_columns(); ++k)
    columns.push_back(prior[model.column_names()[k]]);
  const auto workspace = model.workspace();
  std::vector<double> parameters(columns.size());
  std::vector<double> point(model.dimension());
  for (std::size_t row = 0; row < prior.total_rows(); ++row) {
    for (std::size_t k = 0; k < columns.size(); ++k) parameters[k] = columns[k][row];
    if (!workspace->declared_scale().to_unconstrained(parameters, point) ||
        std::isfinite(workspace->log_density(point)))
      continue;
    const std::string reason = workspace->faults().explain(point);
    for (const lang::Span& reject : rejects) {
      if (reason.starts_with(
              fmt::format("{}:{}:{}:", reject.file->name, reject.line, reject.column)))
        lang::fail(reject, cuts_off);
    }
  }
}

}  // namespace

void require_no_hidden_bounds(Structure& structure, const std::vector<Unknown>& unknowns) {
  if (unknowns.empty()) return;
  require_none_in_functions(structure, unknowns);
  Block body;
  const Builder first = structure.editor.at(unknowns[0].variable()->span);
  // The number of the last check that failed, from 1.
  const ExprPtr failed = declare(first, body, "failed", lang::int_type(), {}, first.integer(0));
  std::vector<lang::Span> checks;
  const Replace record = [&](const Stmt& statement, Block& result) {
    const auto* check = std::get_if<stmt::Check>(&statement.node);
    if (check == nullptr || check->kind != stmt::Check::Kind::Reject) return false;
    checks.push_back(statement.span);
    const Builder make = structure.editor.at(statement.span);
    stmt::If branch{check->condition ? check->condition : make.integer(0)};
    make.add(branch.if_false, stmt::Assign{failed, make.integer(std::ssize(checks))});
    make.add(result, std::move(branch));
    return true;
  };
  const Block statements =
      structure.density_with([](const Contribution& /*term*/, Block& /*result*/) {});
  first.add(body, stmt::Scope{rewrite(statements, record)});
  if (checks.empty()) return;
  lang::Program program = structure.program;
  set_outputs(program, slice(body, {root_of(*failed)}), {failed});
  const auto checker = model::derive(structure.model, structure.editor.finish(std::move(program)));
  const Draws found = generate(*checker, simulate_prior(structure, unknowns, {})).draws;
  for (const double number : found.column(found.names.size() - 1)) {
    if (!(number > 0)) continue;
    lang::fail(checks[static_cast<std::size_t>(number) - 1], cuts_off);
  }
}

}  // namespace mixwell::workflow
