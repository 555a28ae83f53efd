#include "stan/workflow/observed_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "compiler/lang/constraints.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/type_rules.hpp"
#include "mixwell/target_parts.hpp"
#include "stan/model/derive.hpp"

namespace mixwell::workflow {
namespace {

using Side = ExprPtr lang::Parameter::*;

// The same variable, with one bound less.
lang::Parameter without(const Builder& make, lang::Parameter parameter, Side side) {
  parameter.*side = nullptr;
  const lang::Declared& declared = parameter.declared;
  const char* stem = parameter.lower ? "lower_bound" : parameter.upper ? "upper_bound" : "";
  lang::Variable* copy = make.variable(declared.variable->name, declared.variable->type);
  lang::Parameter result = make_parameter(
      make, *copy, {copy->type, declared.sizes.dims, stem, parameter.lower, parameter.upper});
  result.declared = declared;
  make.add(result.constrain, stmt::Declare{declared.variable, std::nullopt, make.name(copy)});
  result.unconstrain.insert(
      result.unconstrain.begin(),
      {make.span(), stmt::Declare{copy, std::nullopt, make.name(declared.variable)}});
  return result;
}

// For each draw: the parameters, the bound's elements, and whether the bound equals a real
// observation other than zero, as it is when it was computed beforehand.
Draws tabulate_bound(Structure& structure, const lang::Parameter& parameter, Side side,
                     const Draws& draws) {
  const ExprPtr& bound = parameter.*side;
  const Builder make = structure.editor.at(bound->span);
  const lang::Type& type = parameter.declared.variable->type;
  Block body;
  const ExprPtr limits = declare(make, body, "limits", type, parameter.declared.sizes);
  for_each_part(make, body, limits, 0, [&](Block& inner, const ExprPtr& limit) {
    const ExprPtr value =
        lang::is_scalar(bound->type) ? bound : substitute(limit, {{root_of(*limits), bound}});
    make.add(inner, stmt::Assign{limit, promote(value, lang::real_type())});
  });
  const ExprPtr matches = declare(make, body, "matches", lang::int_type(), {}, make.integer(0));
  for (const lang::Variable* observed : structure.observed) {
    const lang::Type& form = observed->type;
    if (!lang::is_scalar(bound->type) || !is_numeric(form) || form.scalar != lang::Scalar::Real)
      continue;
    for_each_part(make, body, make.name(observed), 0, [&](Block& inner, const ExprPtr& value) {
      increase(make, inner, matches,
               make.conditional(make.call("logical_eq", {value, make.real(0)}), make.integer(0),
                                make.call("logical_eq", {value, bound})));
    });
  }
  lang::Program program = structure.program;
  set_outputs(program, std::move(body), {limits, matches});
  const auto table = model::derive(structure.model, structure.editor.finish(std::move(program)),
                                   {.interpret = true});
  return generate(*table, draws, {.threads = 1}).draws;
}

// Whether the density is zero wherever one element is put beyond its bound, near or far.
bool ends_at_bound(const StanModel& relaxed, const std::string& name, const Draws& table) {
  constexpr std::size_t most_elements = 200;
  std::vector<std::size_t> own;
  std::vector<std::size_t> sources;
  for (std::size_t k = 0; k < relaxed.parameter_columns(); ++k) {
    const std::string& column = relaxed.column_names()[k];
    if (column == name || column.starts_with(name + ".")) own.push_back(k);
    sources.push_back(table.index_of(column));
  }
  const auto workspace = relaxed.workspace();
  std::vector<double> point(relaxed.dimension());
  for (std::size_t index = 0; index < table.rows(0); ++index) {
    const Values row = table.row(0, index);
    const Values limits = row.last(own.size() + 1);
    std::vector<double> values(sources.size());
    std::ranges::transform(sources, values.begin(), [&](std::size_t k) { return row[k]; });
    for (std::size_t k = 0; k < own.size(); k += 1 + own.size() / most_elements) {
      const double inside = values[own[k]];
      for (const double distance : {1e-4, 0.1, 1.0, 10.0}) {
        values[own[k]] = limits[k] + distance * (limits[k] - inside);
        if (inside != limits[k] && std::isfinite(declared_log_density(*workspace, values, point)))
          return false;
      }
      values[own[k]] = inside;
    }
  }
  return true;
}

}  // namespace

std::unique_ptr<StanModel> without_observed_bounds(Structure& structure, const Draws& draws) {
  lang::Program accepted = model::program_of(structure.model);
  std::unique_ptr<StanModel> result;
  for (std::size_t k = 0; k < accepted.parameters.size(); ++k) {
    for (const Side side : {&lang::Parameter::lower, &lang::Parameter::upper}) {
      const lang::Parameter& parameter = structure.program.parameters[k];
      const ExprPtr& bound = parameter.*side;
      const Facts facts = bound ? facts_of(*bound, structure.flow) : Facts{};
      if (facts.data.empty() && facts.selectors.empty()) continue;
      const bool is_observed = intersect(facts.data, structure.observed) ||
                               intersect(facts.selectors, structure.observed);
      const Draws table = tabulate_bound(structure, parameter, side, draws);
      if (table.total_rows() == 0 || (!is_observed && !(table.row(0, 0).back() > 0))) continue;
      lang::Program program = accepted;
      program.parameters[k] =
          without(structure.editor.at(bound->span), program.parameters[k], side);
      auto relaxed = model::derive(structure.model, structure.editor.finish(std::move(program)));
      if (ends_at_bound(*relaxed, parameter.declared.variable->name, table)) {
        accepted = model::program_of(*relaxed);
        result = std::move(relaxed);
      } else if (is_observed) {
        lang::fail(bound->span,
                   "this bound is taken from the observations, but the likelihood goes on beyond "
                   "it, so the prior depends on them");
      }
    }
  }
  return result;
}

}  // namespace mixwell::workflow
