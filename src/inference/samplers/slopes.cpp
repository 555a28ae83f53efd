#include "inference/samplers/slopes.hpp"

#include <cmath>
#include <utility>

#include "mixwell/interrupt.hpp"

namespace mixwell::samplers {

Slopes::Slopes(const Target& target, std::vector<double> units)
    : target_(target),
      workspace_(target.workspace()),
      units_(std::move(units)),
      point_(units_.size()),
      gradient_(units_.size()) {}

double Slopes::evaluate(Values point, MutableValues gradient) {
  const double value = log_density(point);
  if (!std::isfinite(value)) return value;
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    gradient[i] = units_[i] * (target_.has_gradient() ? gradient_[i] : difference(i, value));
    if (!std::isfinite(gradient[i])) return -HUGE_VAL;
  }
  return value;
}

double Slopes::log_density(Values point) {
  place(point);
  return call();
}

void Slopes::write_draw(Values point, Rng& rng, MutableValues draw) {
  place(point);
  workspace_->write_draw(point_, rng, draw);
}

std::vector<double> Slopes::parameters_at(Values point) {
  std::vector<double> draw(target_.column_names().size());
  Rng rng(0);
  try {
    write_draw(point, rng, draw);
  } catch (const std::runtime_error&) {
    return {};
  }
  draw.resize(target_.parameter_columns());
  return draw;
}

void Slopes::place(Values point) {
  for (std::size_t i = 0; i < point.size(); ++i) point_[i] = point[i] * units_[i];
}

double Slopes::call() {
  check_stop();
  if (++evaluations > limit) throw Exhausted{};
  try {
    const double value = target_.has_gradient()
                             ? workspace_->log_density_gradient(point_, gradient_)
                             : workspace_->log_density(point_);
    return std::isfinite(value) ? value : -HUGE_VAL;
  } catch (const std::runtime_error&) {
    return -HUGE_VAL;
  }
}

// Central, or one-sided at an edge of the support.
double Slopes::difference(std::size_t coordinate, double value) {
  double& x = point_[coordinate];
  const double origin = x;
  const double step = 1e-5 * units_[coordinate] + 1e-9 * std::abs(origin);
  x = origin + step;
  const double forward = (call() - value) / step;
  x = origin - step;
  const double backward = (value - call()) / step;
  x = origin;
  return std::isinf(forward) ? backward : std::isinf(backward) ? forward : (forward + backward) / 2;
}

}  // namespace mixwell::samplers
