#include "inference/run/last_points.hpp"

#include <cmath>
#include <memory>
#include <optional>

#include "inference/diagnostics/stored_draws.hpp"
#include "mixwell/summaries.hpp"

namespace mixwell::run {

bool LastPoints::follow_density(bool is_same_program) const {
  // Another release may solve a program's equations a little differently, which does no harm.
  const double tolerance = is_same_program ? 0.1 : 1e-3;
  const std::vector<double> quartiles = quantiles_of(gaps, {0.25, 0.75});
  return !(quartiles[1] - quartiles[0] > tolerance);
}

LastPoints find_last_points(const Target& target, const std::vector<std::string>& names,
                            const std::vector<StoredChain>& chains) {
  LastPoints points{std::vector<samplers::State>(chains.size()), {}};
  const Draws columns{.names = names};
  const std::unique_ptr<Workspace> workspace = target.workspace();
  std::optional<diagnostics::ParameterReader> reader;
  try {
    reader.emplace(target, columns);
    reader->try_read(*workspace, std::vector<double>(names.size()));
  } catch (const InputError&) {
    return points;  // a parameter was not saved, or the target has no way back from its values
  }
  for (std::size_t i = 0; i < chains.size(); ++i) {
    for (const std::vector<double>& row : chains[i].latest) {
      if (row.size() != names.size() || !reader->try_read(*workspace, row)) continue;
      const double log_density = workspace->log_density(reader->point);
      if (!std::isfinite(log_density)) continue;
      points.gaps.push_back(log_density - row[0]);
      if (points.states[i].position.empty()) points.states[i] = {reader->point, log_density};
    }
  }
  return points;
}

}  // namespace mixwell::run
