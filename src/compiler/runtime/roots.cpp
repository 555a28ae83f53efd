// Systems of algebraic equations.
// Kept over libraries: twice as fast as Eigen's dogleg, and KINSOL has no trust region.

#include <algorithm>
#include <cmath>
#include <vector>

#include "compiler/runtime/solvers.hpp"

namespace mixwell::runtime {
namespace {

double dot(const View& a, const View& b) {
  double sum = 0;
  for (Index i = 0; i < a.rows; ++i) sum += a(i, 0) * b(i, 0);
  return sum;
}

double length(const View& a) { return std::sqrt(dot(a, a)); }

// Powell's dogleg method (Nocedal and Wright, "Numerical Optimization", section 11.2). It takes
// Newton's steps for as long as they do well, and shorter ones nearer the steepest descent if not.
class Dogleg {
 public:
  Dogleg(const Callback& function, const View& root)
      : function_(function),
        root_(root),
        n_(root.rows),
        inputs_(n_ + function.parameter_count()),
        storage_(inputs_ + n_ * (inputs_ + n_ + 7)) {
    std::ranges::copy(function.parameters, x_.data + n_);
  }

  Outcome run(const Tolerances& tolerances) {
    const View point = root_.some_columns(0, 1);
    double radius = 100 * std::max(length(point), 1.0);
    Outcome outcome = Outcome::TooManySteps;
    bool is_last = false;
    for (Index steps = 0;; ++steps) {
      copy(point, x_.some_rows(0, n_));
      if (!function_(x_.data, value_.data, jacobian_.data)) return Outcome::Rejected;
      copy(partials(0, n_), lu_.factors);
      lu_.factor();
      if (is_last || length(value_) == 0) outcome = Outcome::NoProgress;
      if (outcome == Outcome::NoProgress || steps >= tolerances.max_steps) break;
      if (!find_step(radius)) return Outcome::Rejected;
      add_scaled(point, 1, step_);
      is_last = length(step_) <= tolerances.relative * length(point);
    }
    if (!(length(value_) <= tolerances.absolute)) return outcome;
    differentiate();
    return Outcome::Solved;
  }

 private:
  View take(Index rows, Index columns) {
    used_ += rows * columns;
    return column_major(storage_.data() + used_ - rows * columns, rows, columns);
  }
  [[nodiscard]] View partials(Index first, Index count) const {
    return jacobian_.some_rows(first, count).transposed();
  }

  // Newton's step, and the one to the lowest point along the steepest descent.
  void find_directions() {
    set_zero(newton_);
    add_scaled(newton_, -1, value_);
    lu_.solve(newton_);
    set_zero(step_);
    add_product(step_, 1, partials(0, n_).transposed(), value_);
    set_zero(trial_);
    add_product(trial_, 1, partials(0, n_), step_);
    set_zero(descent_);
    add_scaled(descent_, -dot(step_, step_) / dot(trial_, trial_), step_);
  }

  void follow_dogleg(double radius) {
    const double newton = length(newton_), descent = length(descent_);
    if (newton <= radius) return copy(newton_, step_);
    set_zero(step_);
    if (descent >= radius || !std::isfinite(newton)) {
      return add_scaled(step_, std::min(1.0, radius / descent), descent_);
    }
    copy(newton_, trial_);
    add_scaled(trial_, -1, descent_);
    const double along = dot(descent_, trial_), room = radius * radius - descent * descent;
    const double fraction = room / (along + std::sqrt(along * along + dot(trial_, trial_) * room));
    copy(descent_, step_);
    add_scaled(step_, fraction, trial_);
  }

  // Leaves a step that lowers the function, or zero. False if the function rejects a point.
  bool find_step(double& radius) {
    find_directions();
    const View point = root_.some_columns(0, 1);
    const double current = dot(value_, value_);
    while (true) {
      follow_dogleg(radius);
      const double stride = length(step_);
      if (!(stride > 1e-16 * length(point))) break;
      copy(value_, trial_);
      add_product(trial_, 1, partials(0, n_), step_);
      const double promised = current - dot(trial_, trial_);
      if (!(promised > 0)) break;
      copy(point, x_.some_rows(0, n_));
      add_scaled(x_.some_rows(0, n_), 1, step_);
      if (!function_(x_.data, trial_.data, nullptr)) return false;
      const double kept = (current - dot(trial_, trial_)) / promised;
      if (!(kept >= 0.25)) radius = 0.25 * stride;
      if (kept > 0.75) radius = std::max(radius, 2 * stride);
      if (kept > 1e-4) return true;
    }
    set_zero(step_);
    return true;
  }

  // By the implicit function theorem.
  void differentiate() {
    const View derivatives = root_.some_columns(1, root_.columns - 1);
    set_zero(derivatives);
    add_scaled(derivatives, -1, partials(n_, derivatives.columns));
    lu_.solve(derivatives);
  }

  const Callback& function_;
  View root_;
  Index n_, inputs_, used_ = 0;
  std::vector<double> storage_;
  View x_ = take(inputs_, 1), jacobian_ = take(inputs_, n_);
  View value_ = take(n_, 1), trial_ = take(n_, 1);
  View newton_ = take(n_, 1), descent_ = take(n_, 1), step_ = take(n_, 1);
  Lu lu_{take(n_, n_), take(n_, 1).data};
};

}  // namespace

Outcome find_root(const Callback& function, const Tolerances& tolerances, const View& root) {
  return Dogleg(function, root).run(tolerances);
}

}  // namespace mixwell::runtime
