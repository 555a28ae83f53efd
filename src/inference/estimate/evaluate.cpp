#include "mixwell/evaluate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/parallel.hpp"
#include "inference/diagnostics/stored_draws.hpp"
#include "inference/estimate/objective.hpp"
#include "inference/samplers/start.hpp"
#include "mixwell/error.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/points.hpp"
#include "mixwell/summaries.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell {
namespace {

// Far from those that samplers number by chain.
constexpr std::uint64_t generate_streams = 0x67656eULL << 40;
constexpr double most_grid_values = 1e8;

Draws extended(const Draws& rows, const GridAxis& axis) {
  Draws wider{rows.names, {{}}};
  if (!wider.has(axis.column)) wider.names.push_back(axis.column);
  const std::size_t column = wider.index_of(axis.column);
  std::vector<double> row(wider.names.size());
  const auto add_axis = [&] {
    const auto intervals = static_cast<double>(std::max<std::size_t>(axis.count - 1, 1));
    for (std::size_t k = 0; k < axis.count; ++k) {
      row[column] = std::lerp(axis.first, axis.last, static_cast<double>(k) / intervals);
      wider.chains[0].insert(wider.chains[0].end(), row.begin(), row.end());
    }
  };
  if (rows.names.empty()) add_axis();
  for (std::size_t chain = 0; chain < rows.chains.size(); ++chain) {
    for (std::size_t index = 0; index < rows.rows(chain); ++index) {
      std::ranges::copy(rows.row(chain, index), row.begin());
      add_axis();
    }
  }
  return wider;
}

}  // namespace

Point point_of(const Target& target, const Data& values) {
  // A coordinate that comes out the same from two starts has been given.
  std::array points{Point(target.dimension(), 0.25), Point(target.dimension(), 0.5)};
  for (Point& point : points) target.unconstrain(values, point);
  if (points[0] == points[1]) return points[0];
  const std::unique_ptr<Workspace> workspace = target.workspace();
  std::vector<double> a(target.parameter_columns()), b(a.size());
  workspace->declared_scale().to_declared(points[0], a);
  workspace->declared_scale().to_declared(points[1], b);
  const std::size_t column = std::ranges::mismatch(a, b).in1 - a.begin();
  throw InputError("no value is given for " +
                   display_name(target.column_names()[std::min(column, a.size() - 1)]));
}

std::vector<Point> points_of(const Target& target, const Draws& draws) {
  std::vector<Point> points;
  for (const numerics::Rows& rows : diagnostics::unconstrained_chains(target, draws)) {
    for (std::size_t k = 0; k < rows.size(); ++k)
      points.emplace_back(rows[k].begin(), rows[k].end());
  }
  return points;
}

Point starting_point(const Target& target, Workspace& workspace, Rng& rng, const Data& init,
                     double radius) {
  return samplers::find_start(target, workspace, rng, {.values = &init, .radius = radius}).position;
}

Generated generate(const Target& target, const Draws& draws, const GenerateOptions& options) {
  Generated result{{.settings = draws.settings, .labels = target.labels()}};
  std::vector<std::string>& names = result.draws.names;
  std::vector<std::size_t> kept;
  for (std::size_t c = 0; c < draws.names.size(); ++c) {
    if (!draws.names[c].ends_with("__")) continue;
    kept.push_back(c);
    names.push_back(draws.names[c]);
  }
  names.insert(names.end(), target.column_names().begin(), target.column_names().end());
  result.draws.chains.resize(draws.chains.size());
  std::vector<std::string> failures(draws.chains.size());
  base::parallel_for(draws.chains.size(), options.threads, [&](std::size_t chain) {
    const std::unique_ptr<Workspace> workspace = target.workspace();
    diagnostics::ParameterReader reader(target, draws);
    Rng rng(options.seed, generate_streams + chain);
    result.draws.chains[chain].resize(draws.rows(chain) * names.size());
    for (std::size_t index = 0; index < draws.rows(chain); ++index) {
      check_stop();
      double* out = result.draws.chains[chain].data() + index * names.size();
      for (const std::size_t c : kept) *out++ = draws.row(chain, index)[c];
      reader.read(*workspace, chain, index);
      workspace->write_draw(reader.point, rng, {out, target.column_names().size()});
      // The trip through the transform may have changed their last bits.
      std::ranges::copy(reader.parameters, out);
    }
    failures[chain] = workspace->faults().draw_failure();
  });
  for (const std::string& failure : failures) {
    if (result.failure.empty()) result.failure = failure;
  }
  return result;
}

std::vector<double> log_densities(const Target& target, const Draws& candidates) {
  estimate::Objective objective(target, false);
  diagnostics::ParameterReader reader(target, candidates);
  std::vector<double> results;
  for (std::size_t chain = 0; chain < candidates.chains.size(); ++chain) {
    for (std::size_t index = 0; index < candidates.rows(chain); ++index) {
      const bool is_valid = reader.try_read(objective.workspace(), candidates.row(chain, index));
      results.push_back(is_valid ? objective.log_density(reader.point) : -numerics::infinity);
    }
  }
  return results;
}

Draws grid(const std::vector<GridAxis>& axes, const Draws& fixed) {
  auto values = static_cast<double>((fixed.names.empty() ? 1 : fixed.total_rows()) *
                                    (fixed.names.size() + axes.size()));
  for (const GridAxis& axis : axes) {
    if (axis.count == 0 || !std::isfinite(axis.first + axis.last)) {
      throw InputError(fmt::format("the grid of {} needs finite ends and a point", axis.column));
    }
    if (std::ranges::count(axes, axis.column, &GridAxis::column) > 1) {
      throw InputError(fmt::format("{} has two grids", axis.column));
    }
    values *= static_cast<double>(axis.count);
  }
  if (values > most_grid_values) throw InputError("the grid is too large; use fewer points");
  Draws rows = fixed;
  for (const GridAxis& axis : axes) rows = extended(rows, axis);
  return rows;
}

}  // namespace mixwell
