#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "inference/diagnostics/summary.hpp"
#include "inference/run/run.hpp"
#include "mixwell/error.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::run {
namespace {

// Only overflow stops a chain that has drifted this far.
constexpr double astronomical = 1e200;
// An integer fills its 32 bits instead.
constexpr double vast_integer = 1e8;
constexpr std::size_t max_probed_coordinates = 1000;

[[noreturn]] void refuse(std::string_view column) {
  throw InputError(fmt::format(
      "the density is improper: it does not fall away as '{}' runs off, so it has no finite "
      "integral. Give that parameter bounds or a proper prior.",
      diagnostics::display_name(column)));
}

// Whether the density falls more slowly than one over the distance, as far as doubles reach.
bool stays_level(Workspace& workspace, samplers::State state, std::size_t i, double sign) {
  const double origin = state.position[i];
  for (const double distance : {1e3, 1e10, 1e30, 1e100}) {
    const double reach = distance * (1 + std::abs(origin));
    state.position[i] = origin + sign * reach;
    try {
      if (!(workspace.log_density(state.position) > state.log_density - std::log(reach)))
        return false;
    } catch (const std::runtime_error&) {
      return false;  // the chains never went there, so it is no fault of the run
    }
  }
  return true;
}

// The parameter that moves with coordinate i.
std::string_view column_of(const Target& target, Workspace& workspace, std::vector<double> point,
                           std::size_t i) {
  Rng rng(0);
  std::vector<double> before(target.column_names().size());
  std::vector<double> after(before.size());
  workspace.write_draw(point, rng, before);
  point[i] = point[i] / 2 + 1;
  rng = Rng(0);
  workspace.write_draw(point, rng, after);
  const std::size_t column = std::ranges::mismatch(before, after).in1 - before.begin();
  return target.column_names()[std::min(column, target.parameter_columns() - 1)];
}

}  // namespace

void refuse_improper(const Target& target, const Runner& runner, bool looks_closely) {
  for (std::size_t i = 0; i < target.parameter_columns(); ++i) {
    if (std::abs(runner.last_draw()[i]) > astronomical) refuse(target.column_names()[i]);
  }
  Workspace& workspace = runner.workspace();
  for (const Integer& integer : target.discrete().integers()) {
    const std::size_t i = integer.coordinate;
    const double value = runner.last.position[i];
    if (std::abs(value) > vast_integer &&
        stays_level(workspace, runner.last, i, value < 0 ? -1 : 1)) {
      refuse(column_of(target, workspace, runner.last.position, i));
    }
  }
  if (!looks_closely) return;
  for (std::size_t i = 0; i < std::min(target.dimension(), max_probed_coordinates); ++i) {
    if (stays_level(workspace, runner.last, i, 1) || stays_level(workspace, runner.last, i, -1)) {
      refuse(column_of(target, workspace, runner.last.position, i));
    }
  }
}

}  // namespace mixwell::run
