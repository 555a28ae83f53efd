#include <algorithm>
#include <array>
#include <cmath>

#include "inference/estimate/objective.hpp"
#include "mixwell/evaluate.hpp"

namespace mixwell {
namespace {

// Fills in the slope of the gradient along one coordinate, to fourth order, and returns the length
// over which the density changes along it. Both are NaN unless every probe is inside the support.
double difference_gradient(estimate::Objective& objective, numerics::Vector& point,
                           std::size_t coordinate, double step, MutableValues slope) {
  struct Probe {
    double offset, second, third;
  };
  constexpr std::array<Probe, 4> stencil{{{-2, 1, 1}, {-1, -8, -1}, {1, 8, -1}, {2, -1, 1}}};
  const double centre = point[coordinate];
  // A step that the coordinate can take exactly.
  step = (centre + step) - centre;
  numerics::Vector gradient(point.size());
  std::ranges::fill(slope, 0.0);
  double third = 0;
  for (const Probe& probe : stencil) {
    point[coordinate] = centre + probe.offset * step;
    if (objective.evaluate(point, gradient) == -numerics::infinity) {
      std::ranges::fill(gradient, NAN);
    }
    numerics::add_scaled(slope, probe.second / (12 * step), gradient);
    third += probe.third * gradient[coordinate] / (3 * step * step);
  }
  point[coordinate] = centre;
  return 1 / (std::sqrt(std::abs(slope[coordinate])) + std::cbrt(std::abs(third)));
}

// The step shrinks until it is about a thousandth of that length.
void hessian_row(estimate::Objective& objective, numerics::Vector& point, std::size_t coordinate,
                 MutableValues row) {
  constexpr double share = 1e-3;
  const double least = 1e-13 * (share + std::abs(point[coordinate]));
  for (double step = share * (1 + std::abs(point[coordinate])); step >= least;) {
    const double wanted = share * difference_gradient(objective, point, coordinate, step, row);
    if (wanted > step / 4) return;
    // fmax passes over the NaN of a probe that left the support.
    step = std::fmax(wanted, step / 100);
  }
}

}  // namespace

Evaluator::Evaluator(const Target& target, bool jacobian)
    : objective_(std::make_unique<estimate::Objective>(target, jacobian)) {}

Evaluator::~Evaluator() = default;

double Evaluator::log_density(Values point) { return objective_->log_density(point); }

double Evaluator::log_density_gradient(Values point, MutableValues gradient) {
  const double value = objective_->evaluate(point, gradient);
  if (value > -numerics::infinity) return value;
  std::ranges::fill(gradient, NAN);
  return log_density(point);
}

void Evaluator::hessian(Values point, MutableValues matrix) {
  const std::size_t size = point.size();
  numerics::Vector probe(point.begin(), point.end());
  for (std::size_t i = 0; i < size; ++i) {
    hessian_row(*objective_, probe, i, matrix.subspan(i * size, size));
    for (std::size_t j = 0; j < i; ++j) {
      matrix[i * size + j] = matrix[j * size + i] =
          (matrix[i * size + j] + matrix[j * size + i]) / 2;
    }
  }
}

Workspace& Evaluator::workspace() { return objective_->workspace(); }

}  // namespace mixwell
