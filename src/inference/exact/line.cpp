#include "inference/exact/line.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "mixwell/error.hpp"
#include "mixwell/target_parts.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::exact {
namespace {

using numerics::infinity;

// Where the map to the declared scale ends up, in the direction of `sign`.
double limit(Workspace& workspace, double sign) {
  const double far = sign * 1e300;
  double x = 0;
  workspace.declared_scale().to_declared({&far, 1}, {&x, 1});
  return std::abs(x) < 1e200 ? x : std::copysign(infinity, x);
}

}  // namespace

Line::Line(const Target& target, Workspace& workspace)
    : target_(target), workspace_(workspace), variable_{"the unconstrained coordinate"} {
  if (!target.box().variables.empty()) {
    variable_ = target.box().variables.front();
    is_declared_ = true;
  } else if (target.parameter_columns() == 1) {
    try {
      const auto [lower, upper] = std::minmax({limit(workspace, -1), limit(workspace, 1)});
      variable_ = {target.column_names().front(), lower, upper};
      is_declared_ = true;
    } catch (const InputError&) {
      // This target has no map to the declared scale.
    }
  }
}

Line::Line(const Target& target, Workspace& workspace, std::size_t axis, Values through)
    : target_(target),
      workspace_(workspace),
      variable_(target.box().variables[axis]),
      is_declared_(true),
      axis_(axis),
      at_(through.begin(), through.end()),
      scratch_(at_) {}

double Line::operator()(double x) const {
  at_[axis_] = x;
  const double value =
      is_declared_ ? declared_log_density(workspace_, at_, scratch_) : workspace_.log_density(at_);
  if (!(value > -infinity) && target_.box().variables.empty()) {
    const bool is_edge = workspace_.faults().is_edge(is_declared_ ? scratch_ : at_, value);
    return is_edge ? -infinity : std::numeric_limits<double>::quiet_NaN();
  }
  return value < infinity ? value : std::numeric_limits<double>::quiet_NaN();
}

double Line::coordinate(double x) const {
  double result = x;
  if (!is_declared_ || workspace_.declared_scale().to_unconstrained({&x, 1}, {&result, 1}))
    return result;
  return std::numeric_limits<double>::quiet_NaN();
}

void Line::place(double x, samplers::State& state) const {
  state.position.assign(1, coordinate(x));
  state.log_density = workspace_.log_density(state.position);
}

}  // namespace mixwell::exact
