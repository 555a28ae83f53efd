#include "inference/samplers/parameter_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "inference/diagnostics/summary.hpp"

namespace mixwell::samplers {

std::string parameter_of(const Target& target, std::vector<double> point, std::size_t coordinate) {
  const std::unique_ptr<Workspace> workspace = target.workspace();
  const std::vector<std::string>& names = target.column_names();
  std::vector<double> before(names.size()), after(names.size());
  Rng rng(0);
  workspace->write_draw(point, rng, before);
  point[coordinate] += 1e-6 * (1 + std::abs(point[coordinate]));
  rng = Rng(0);
  workspace->write_draw(point, rng, after);
  const std::size_t column = std::ranges::mismatch(before, after).in1 - before.begin();
  if (column >= target.parameter_columns()) return fmt::format("coordinate {}", coordinate + 1);
  return diagnostics::display_name(names[column], target.labels());
}

}  // namespace mixwell::samplers
