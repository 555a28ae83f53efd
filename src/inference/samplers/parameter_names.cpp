#include "inference/samplers/parameter_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/diagnostics/summary.hpp"
#include "inference/samplers/integers/variables.hpp"

namespace mixwell::samplers {

namespace {

std::size_t column_of_real(const Target& target, std::vector<double> point,
                           std::size_t coordinate) {
  const std::unique_ptr<Workspace> workspace = target.workspace();
  std::vector<double> before(target.column_names().size()), after(before.size());
  Rng rng(0);
  workspace->write_draw(point, rng, before);
  point[coordinate] += 1e-6 * (1 + std::abs(point[coordinate]));
  rng = Rng(0);
  workspace->write_draw(point, rng, after);
  return std::ranges::mismatch(before, after).in1 - before.begin();
}

// Nothing derived is computed, since the other value may be one that the program rules out.
std::size_t column_of_integer(const Target& target, std::vector<double> point,
                              const Integer& integer) {
  const std::unique_ptr<Workspace> workspace = target.workspace();
  std::vector<double> before(target.parameter_columns()), after(before.size());
  workspace->declared_scale().to_declared(point, before);
  const double value = point[integer.coordinate];
  const double other = point[integer.coordinate] = value > integer.lower ? value - 1 : value + 1;
  workspace->declared_scale().to_declared(point, after);
  std::size_t column = 0;
  while (column < before.size() && (before[column] != value || after[column] != other)) ++column;
  return column;
}

}  // namespace

std::string parameter_of(const Target& target, std::vector<double> point, std::size_t coordinate) {
  const Integer* integer = integer_at(target, coordinate);
  const std::size_t column = integer != nullptr
                                 ? column_of_integer(target, std::move(point), *integer)
                                 : column_of_real(target, std::move(point), coordinate);
  if (column >= target.parameter_columns()) return fmt::format("coordinate {}", coordinate + 1);
  return diagnostics::display_name(target.column_names()[column], target.labels());
}

}  // namespace mixwell::samplers
