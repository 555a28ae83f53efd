#include "inference/estimate/objective.hpp"

#include <algorithm>
#include <cmath>

#include "inference/samplers/start.hpp"
#include "mixwell/error.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/target_parts.hpp"
#include "numerics/interval.hpp"

namespace mixwell::estimate {

using namespace numerics;

Objective::Objective(const Target& target, bool jacobian)
    : owned_(jacobian ? nullptr : target.compilation().without_jacobian()),
      target_(owned_ ? *owned_ : target),
      workspace_(target_.workspace()),
      has_gradient_(target_.has_gradient()),
      scratch_(target_.dimension()),
      steps_(has_gradient_ ? 0 : target_.dimension(), 1e-3) {
  if (!jacobian && !owned_) box_ = target.box().variables;
}

double Objective::evaluate(Values point, MutableValues gradient) {
  check_stop();
  ++gradients_;
  if (!has_gradient_) return difference(point, gradient);
  double value = workspace_->log_density_gradient(point, gradient);
  for (std::size_t i = 0; i < box_.size(); ++i) {
    const numerics::Declared map = numerics::to_declared(box_[i], point[i]);
    value -= map.log_jacobian;
    gradient[i] -= map.log_jacobian_slope;
  }
  return std::isfinite(value + dot(gradient, gradient)) ? value : -infinity;
}

double Objective::log_density(Values point) {
  check_stop();
  double value = workspace_->log_density(point);
  for (std::size_t i = 0; i < box_.size(); ++i) {
    value -= numerics::to_declared(box_[i], point[i]).log_jacobian;
  }
  return std::isfinite(value) ? value : -infinity;
}

double Objective::difference(Values point, MutableValues gradient) {
  const double centre = log_density(point);
  if (centre == -infinity) return centre;
  probe_.assign(point.begin(), point.end());
  for (std::size_t i = 0; i < point.size(); ++i) gradient[i] = difference_along(i, centre);
  return std::isfinite(dot(gradient, gradient)) ? centre : -infinity;
}

// Fourth order. The step follows the curvature, at about a three-hundredth of the local width.
double Objective::difference_along(std::size_t coordinate, double centre) {
  constexpr int tries = 12;
  const double wanted_bend = std::max(1e-5, 1e4 * rounding_of(centre));
  const double origin = probe_[coordinate];
  const double longest = 1e-2 * (1 + std::abs(origin));
  const auto at = [&](double offset) {
    probe_[coordinate] = origin + offset;
    const double value = log_density(probe_);
    probe_[coordinate] = origin;
    return value;
  };
  double& step = steps_[coordinate];
  for (int attempt = 1;; ++attempt) {
    step = (origin + std::clamp(step, 1e-13 * longest, longest)) - origin;
    const double above = at(2 * step);
    const double below = at(-2 * step);
    const double factor = std::sqrt(wanted_bend / std::abs(above + below - 2 * centre));
    if (attempt == tries || (factor > 0.2 && (factor < 5 || step > 0.9 * longest))) {
      return (8 * (at(step) - at(-step)) - (above - below)) / (12 * step);
    }
    step *= std::clamp(factor, 1e-2, 1e2);
  }
}

void Objective::declare(Values point, MutableValues parameters) {
  if (has_declared_scale_) {
    try {
      workspace_->declared_scale().to_declared(point, parameters);
      return;
    } catch (const InputError&) {
      has_declared_scale_ = false;
    }
  }
  Vector draw(target_.column_names().size());
  Rng rng(0);
  workspace_->write_draw(point, rng, draw);
  std::copy_n(draw.begin(), parameters.size(), parameters.begin());
}

Vector Objective::declared(Values point) {
  Vector parameters(target_.parameter_columns());
  declare(point, parameters);
  return parameters;
}

Position Objective::find_start(Rng& rng, double radius, const Data& values) {
  if (!(radius >= 0 && radius < infinity)) {
    throw InputError("the radius of the initial values must be finite, and not negative");
  }
  const samplers::StartOptions options{values.empty() ? nullptr : &values, radius, has_gradient_};
  return position_at(*this, samplers::find_start(target_, *workspace_, rng, options).position);
}

}  // namespace mixwell::estimate
