#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "inference/diagnostics/stored_draws.hpp"
#include "inference/diagnostics/summary.hpp"
#include "io/text_table.hpp"
#include "mixwell/analyses.hpp"
#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell {
namespace {

using Column = LikelihoodTable::Column;

// With the model's names for its parameters' columns, and none for the rest.
Draws as_named_by(const StanModel& model, Draws draws) {
  const std::vector<std::optional<std::size_t>> places =
      diagnostics::parameter_places(model, draws);
  draws.names.assign(draws.names.size(), {});
  for (std::size_t k = 0; k < places.size(); ++k) {
    if (places[k]) draws.names[*places[k]] = model.column_names()[k];
  }
  return draws;
}

// One chain, with a column for each parameter.
Draws candidates_of(const StanModel& model, const LikelihoodOptions& options) {
  if (options.at.empty() && options.grid.empty())
    throw InputError(
        fmt::format("give {}, {} or both", spell::option("at"), spell::option("grid")));
  const auto names = std::span(model.column_names()).first(model.parameter_columns());
  Draws all{{names.begin(), names.end()}, {{}}};
  for (std::size_t k = 0; k < std::max<std::size_t>(options.at.size(), 1); ++k) {
    const Draws some =
        grid(options.grid, options.at.empty() ? Draws{} : as_named_by(model, options.at[k]));
    std::vector<std::vector<double>> columns;
    for (const std::string& name : names) {
      if (!some.has(name)) {
        throw InputError(fmt::format("no value is given for {}; add it to {} or {}",
                                     diagnostics::display_name(name, model.labels()),
                                     spell::option("at"), spell::option("grid")));
      }
      columns.push_back(some[name]);
    }
    for (std::size_t row = 0; row < some.total_rows(); ++row) {
      for (const std::vector<double>& column : columns) all.chains[0].push_back(column[row]);
    }
  }
  return all;
}

// Of the candidates that keep to their constraints; NaN for the others.
void add_contributions(const Pointwise& pointwise, const Draws& candidates,
                       std::vector<Column>& table) {
  const std::size_t first = table.size();
  const StanModel& model = *pointwise.model;
  for (const std::string& name : std::span(model.column_names()).last(pointwise.observations)) {
    table.push_back({name});
  }
  const std::unique_ptr<Workspace> workspace = model.workspace();
  std::vector<double> point(model.dimension());
  Rng rng(0);
  for (std::size_t row = 0; row < candidates.rows(0); ++row) {
    std::vector<double> draw(model.column_names().size(), NAN);
    if (workspace->declared_scale().to_unconstrained(candidates.row(0, row), point)) {
      workspace->write_draw(point, rng, draw);
    }
    for (std::size_t k = 0; k < pointwise.observations; ++k) {
      table[first + k].values.push_back(draw[model.parameter_columns() + k]);
    }
  }
}

Column relative_to_best(std::string name, std::vector<double> logs) {
  const double best = std::ranges::max(logs);
  for (double& value : logs) value = std::exp(value - best);
  return {std::move(name), std::move(logs)};
}

}  // namespace

std::string parameter_column(const Target& target, std::string_view written) {
  std::string name;
  for (const char c : written) {
    if (c != ' ' && c != ']') name += c == '[' || c == ',' ? '.' : c;
  }
  const auto parameters = std::span(target.column_names()).first(target.parameter_columns());
  if (std::ranges::count(parameters, name) > 0) return name;
  throw InputError(fmt::format("'{}' is not a parameter, or one element of one", written));
}

Draws row_of(const Data& values) {
  Draws row{{}, {{}}};
  for (const auto& [name, value] : values) {
    for (std::size_t k = 0; k < value.values.size(); ++k) {
      std::string indices;
      for (std::size_t rest = k, d = value.dims.size(); d-- > 0; rest /= value.dims[d]) {
        indices.insert(0, fmt::format(".{}", rest % value.dims[d] + 1));
      }
      row.names.push_back(name + indices);
      row.chains[0].push_back(value.values[k]);
    }
  }
  return row;
}

LikelihoodTable tabulate_likelihood(const StanModel& model, const LikelihoodOptions& options) {
  const Draws candidates = candidates_of(model, options);
  if (candidates.names.empty() || candidates.rows(0) == 0) {
    throw InputError("there is nothing to vary");
  }
  const Observed& observed = options.observed;
  LikelihoodTable table;
  std::vector<Column>& columns = table.columns;
  for (const std::string& name : candidates.names) columns.push_back({name, candidates[name]});
  const std::vector<double> total = log_densities(model, candidates);
  bool is_posterior = true;
  try {
    is_posterior = has_priors(model, observed);
    const std::vector<double> logs =
        is_posterior ? log_densities(*likelihood_of(model, observed), candidates) : total;
    columns.insert(columns.end(),
                   {{"log_likelihood", logs}, relative_to_best("likelihood_ratio", logs)});
  } catch (const InputError& error) {
    if (!observed.empty()) throw;
    table.note = fmt::format("The likelihood cannot be told from the priors: {}", error.what());
  }
  if (is_posterior) {
    columns.insert(columns.end(),
                   {{"log_posterior", total}, relative_to_best("posterior_ratio", total)});
  }
  if (options.pointwise) add_contributions(pointwise_of(model, observed), candidates, columns);
  return table;
}

// With more columns than candidates, and too many for a line, the candidates stand side by side.
std::string LikelihoodTable::report() const {
  const std::size_t count = columns[0].values.size();
  const bool is_turned = columns.size() > std::max<std::size_t>(count, 8);
  std::vector<io::Row> rows(is_turned ? columns.size() : count + 1);
  for (std::size_t c = 0; c < columns.size(); ++c) {
    rows[is_turned ? c : 0].push_back(diagnostics::display_name(columns[c].name));
    for (std::size_t row = 0; row < count; ++row) {
      const double value = columns[c].values[row];
      rows[is_turned ? c : row + 1].push_back(
          columns[c].name.starts_with("log_") ? io::fixed(value, 4) : io::figure(value, 0));
    }
  }
  return io::align(rows);
}

}  // namespace mixwell
