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

  // From the guess, with a first step no longer than `radius`.
  Outcome run(const Tolerances& tolerances, double radius) {
    const View point = root_.some_columns(0, 1);
    bool has_settled = false, is_stuck = false;
    for (Index steps = 0;; ++steps) {
      copy(point, x_.some_rows(0, n_));
      if (!function_(x_.data, value_.data, jacobian_.data)) return Outcome::Rejected;
      copy(partials(0, n_), lu_.factors);
      lu_.factor();
      find_directions();
      is_stuck = is_stuck || length(value_) == 0;
      const bool is_last = is_stuck || steps >= tolerances.max_steps;
      // Steps that run out at a steady length are walking down a tail, however far from zero.
      const bool has_ended = has_settled || is_stuck ||
                             (is_last && length(newton_) <= kLastStep * (1 + length(point)));
      if (has_ended && length(value_) <= tolerances.absolute && is_at_root()) break;
      if (is_last) return is_stuck ? Outcome::NoProgress : Outcome::TooManySteps;
      if (!find_step(radius)) return Outcome::Rejected;
      add_scaled(point, 1, step_);
      has_settled = length(step_) <= tolerances.relative * length(point);
      is_stuck = length(step_) == 0;
    }
    differentiate();
    return Outcome::Solved;
  }

 private:
  // The square root of the rounding error: as near as a double root can be found.
  static constexpr double kLastStep = 1e-8;

  View take(Index rows, Index columns) {
    used_ += rows * columns;
    return column_major(storage_.data() + used_ - rows * columns, rows, columns);
  }
  [[nodiscard]] View partials(Index first, Index count) const {
    return jacobian_.some_rows(first, count).transposed();
  }

  // How near a variable must be to the root. It is loose, since only noise in the function or a
  // multiple root keeps the steps from coming far nearer.
  [[nodiscard]] double nearness(Index j) const { return 1e-4 * std::abs(root_(j, 0)) + 1e-10; }

  // A function is also small far along a tail or a plateau, but there Newton's step is long.
  bool is_at_root() {
    bool is_near = true;
    for (Index j = 0; j < n_; ++j) is_near = is_near && std::abs(newton_(j, 0)) <= nearness(j);
    return is_near || is_singular_root();
  }

  // With no Newton step to go by, the function must be zero to rounding, and no variable idle.
  bool is_singular_root() {
    constexpr double kRounding = 1e-14;
    for (Index i = 0; i < n_; ++i) {
      double terms = 0;
      for (Index j = 0; j < n_; ++j) terms += std::abs(jacobian_(j, i) * root_(j, 0));
      if (!(std::abs(value_(i, 0)) <= kRounding * terms)) return false;
    }
    for (Index j = 0; j < n_; ++j) {
      if (!responds(j, nearness(j)) && !responds(j, -nearness(j))) return false;
    }
    return true;
  }

  bool responds(Index variable, double change) {
    x_(variable, 0) += change;
    const bool is_defined = function_(x_.data, trial_.data, nullptr);
    x_(variable, 0) = root_(variable, 0);
    return is_defined && !std::equal(trial_.data, trial_.data + n_, value_.data);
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
    const View point = root_.some_columns(0, 1);
    const double current = dot(value_, value_);
    while (true) {
      follow_dogleg(radius);
      const double stride = length(step_);
      if (!(stride > 1e-16 * length(point))) break;
      set_zero(trial_);
      add_product(trial_, 1, partials(0, n_), step_);
      const double promised = -2 * dot(value_, trial_) - dot(trial_, trial_);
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
  const View point = root.some_columns(0, 1);
  Scratch kept;
  const View guess = kept.copy_of(point);
  const double largest = std::max(length(guess), 1.0);
  double smallest = largest;
  for (Index i = 0; i < guess.rows; ++i)
    smallest = std::min(smallest, std::max(std::abs(guess(i, 0)), 1.0));
  Dogleg dogleg(function, root);
  // A long first step is quick if it works, but may land on a plateau where the function is small.
  for (const double radius : {100 * largest, smallest, 0.1 * smallest}) {
    copy(guess, point);
    const Outcome outcome = dogleg.run(tolerances, radius);
    if (outcome != Outcome::NoProgress) return outcome;
  }
  return Outcome::NoProgress;
}

}  // namespace mixwell::runtime
