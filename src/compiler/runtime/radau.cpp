// After Hairer and Wanner, "Solving Ordinary Differential Equations II", section IV.8. The unknowns
// of a step are the slopes at its three stages, so that one method serves F(t, y, y') = 0 too.
// Kept over CVODES: faster up to four variables, and it restarts at full order after a switch.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/work_meter.hpp"
#include "compiler/runtime/crossings.hpp"
#include "compiler/runtime/stepping.hpp"

namespace mixwell::runtime {
namespace {

constexpr int kRadauStages = 3;
constexpr double kRoot6 = 2.449489742783178;
constexpr double kRadauNodes[] = {(4 - kRoot6) / 10, (4 + kRoot6) / 10, 1};
constexpr double kRadauWeights[kRadauStages][kRadauStages] = {
    {(88 - 7 * kRoot6) / 360, (296 - 169 * kRoot6) / 1800, (-2 + 3 * kRoot6) / 225},
    {(296 + 169 * kRoot6) / 1800, (88 + 7 * kRoot6) / 360, (-2 - 3 * kRoot6) / 225},
    {(16 - kRoot6) / 36, (16 + kRoot6) / 36, 1.0 / 9}};
// The real eigenvalue of the weights, which scales the estimate of the error.
constexpr double kGamma = 0.27488882959567734;
// In additions, of a step's many small products and solves, whatever their size.
constexpr Index kStepWork = 15'000;

// The weights of the stages in the quadratic through them, at a fraction of the step.
std::array<double, kRadauStages> interpolation_weights(double at) {
  std::array<double, kRadauStages> weights{1, 1, 1};
  for (int i = 0; i < kRadauStages; ++i) {
    for (int j = 0; j < kRadauStages; ++j) {
      if (j != i) weights[i] *= (at - kRadauNodes[j]) / (kRadauNodes[i] - kRadauNodes[j]);
    }
  }
  return weights;
}

class Radau {
 public:
  Radau(const InitialValueProblem& problem, Equation equation, Crossings* crossings,
        Progress& progress)
      : problem_(problem),
        crossings_(crossings),
        progress_(progress),
        is_ordinary_(equation == Equation::Ordinary),
        n_(progress.state.rows),
        width_(progress.state.columns),
        own_inputs_(1 + (is_ordinary_ ? n_ : 2 * n_)),
        inputs_(own_inputs_ + problem.function.parameter_count()),
        known_slopes_(is_ordinary_ || progress.time > problem.start ? width_ : 1),
        // The estimate is of third order, and the solution of fifth.
        relative_(0.1 * std::pow(problem.tolerances.relative, 2.0 / 3)),
        absolute_(relative_ * problem.tolerances.absolute / problem.tolerances.relative) {
    std::ranges::copy(problem.function.parameters, x_.data + own_inputs_);
  }

  Outcome run() {
    Index &output = progress_.next_output, &steps = progress_.steps;
    // Explicit steps before these have an allowance of their own.
    const Index allowance = problem_.tolerances.max_steps;
    Index most_steps = allowance + (is_ordinary_ ? std::min(steps, allowance) : 0);
    for (; output < std::ssize(problem_.times); ++output) {
      while (time_ < problem_.times[output]) {
        if (steps >= most_steps) return Outcome::TooManySteps;
        double goal = problem_.times[output];
        if (crossings_)
          goal = std::min(goal, crossings_->horizon(progress_.knot(), progress_.step));
        if (goal <= time_) return Outcome::Solved;
        if (is_too_small(progress_.step, time_)) return Outcome::NoProgress;
        step_towards(goal);
        if (is_rejected_) return Outcome::Rejected;
      }
      copy(state_, problem_.state_at(output));
      steps = 0;
      most_steps = allowance;
    }
    return Outcome::Solved;
  }

 private:
  void step_towards(double goal) {
    double& step = progress_.step;
    const bool arrives = time_ + 1.01 * step >= goal;
    const double h = arrives ? goal - time_ : step, reached = arrives ? goal : time_ + h;
    // Of the linear algebra, roughly. The function's next call finds out if that was too much.
    base::spend_work(kStepWork + 10 * n_ * n_ * (n_ + 3 * width_));
    const double error = attempt(h);
    if (const double share = crossings_ ? share_to_retry(h, reached, error) : 1; share < 1) {
      step = share * h;
      return;
    }
    const double growth = std::isnan(error) ? 0.3 : 0.9 / std::sqrt(std::sqrt(error));
    const double proposed = h * std::clamp(growth, 0.2, 8.0);
    step = std::min(arrives && growth >= 1 ? std::max(step, proposed) : proposed,
                    problem_.longest_step());
    if (!(error <= 1)) return;
    accept(h);
    time_ = reached;
    ++progress_.steps;
  }

  View allocate(Index rows, Index columns) {
    return column_major(storage_.emplace_back(rows * columns).data(), rows, columns);
  }
  [[nodiscard]] View stage(const View& all, int i) const { return all.some_rows(i * n_, n_); }
  // Of F at a stage, by `count` inputs.
  [[nodiscard]] View partials(int i, Index first, Index count) const {
    return jacobians_.block(first, i * n_, count, n_).transposed();
  }

  // An ordinary equation is taken as F = f(t, y) - y'.
  bool evaluate_stages(double h, bool with_jacobians) {
    for (int i = 0; i < kRadauStages; ++i) {
      x_(0, 0) = time_ + kRadauNodes[i] * h;
      for (Index k = 0; k < n_; ++k) {
        double change = 0;
        for (int j = 0; j < kRadauStages; ++j)
          change += kRadauWeights[i][j] * stages_(j * n_ + k, 0);
        x_(1 + k, 0) = state_(k, 0) + h * change;
        if (!is_ordinary_) x_(1 + n_ + k, 0) = stages_(i * n_ + k, 0);
      }
      double* jacobian = with_jacobians ? &jacobians_(0, i * n_) : nullptr;
      is_rejected_ = !problem_.function(x_.data, &residual_(i * n_, 0), jacobian);
      if (is_rejected_) return false;
    }
    if (is_ordinary_) add_scaled(residual_, -1, stages_.some_columns(0, 1));
    return true;
  }

  // target += the partials of F by y', at a stage.
  void add_slope_partials(const View& target, int i) const {
    if (!is_ordinary_) return add_scaled(target, 1, partials(i, 1 + n_, n_));
    for (Index k = 0; k < n_; ++k) target(k, k) -= 1;
  }

  void factor_newton_matrix(double h) {
    set_zero(newton_.factors);
    for (int i = 0; i < kRadauStages; ++i) {
      for (int j = 0; j < kRadauStages; ++j) {
        const View block = newton_.factors.block(i * n_, j * n_, n_, n_);
        add_scaled(block, h * kRadauWeights[i][j], partials(i, 1, n_));
        if (i == j) add_slope_partials(block, i);
      }
    }
    newton_.factor();
  }

  void predict_stages(double h) {
    const bool extrapolates = h <= 10 * last_step_;
    for (int i = 0; i < kRadauStages; ++i) {
      const auto weights = interpolation_weights(1 + kRadauNodes[i] * h / last_step_);
      for (Index k = 0; k < n_; ++k) {
        double slope = 0;
        for (int j = 0; j < kRadauStages; ++j) slope += weights[j] * last_stages_(j * n_ + k, 0);
        stages_(i * n_ + k, 0) = extrapolates ? slope : is_ordinary_ ? 0 : slope_(k, 0);
      }
    }
  }

  // The largest element in units of the tolerance; its rows may repeat those of the state.
  [[nodiscard]] double scaled_size(const View& change) const {
    double largest = 0;
    for (Index j = 0; j < change.columns; ++j) {
      for (Index i = 0; i < change.rows; ++i) {
        const double size =
            std::abs(change(i, j)) / (absolute_ + relative_ * std::abs(state_(i % n_, j)));
        if (std::isnan(size)) return size;
        largest = std::max(largest, size);
      }
    }
    return largest;
  }

  bool solve_stages(double h) {
    constexpr int kIterations = 8;
    const double good_enough = std::max(1e-15 / relative_, std::min(0.03, std::sqrt(relative_)));
    predict_stages(h);
    double previous = 0;
    for (int iteration = 0; iteration < kIterations; ++iteration) {
      if (!evaluate_stages(h, iteration == 0)) return false;
      if (iteration == 0) factor_newton_matrix(h);
      newton_.solve(residual_);
      add_scaled(stages_.some_columns(0, 1), -1, residual_);
      const double size = h * scaled_size(residual_);
      const double rate = iteration == 0 ? 0.5 : size / previous;
      if (size <= good_enough) return true;
      if (!(rate < 1)) return false;
      if (size * rate / (1 - rate) <= good_enough) return true;
      previous = size;
    }
    return false;
  }

  // The derivatives of the step itself, from one linear system.
  bool solve_sensitivities(double h) {
    if (!evaluate_stages(h, true)) return false;
    factor_newton_matrix(h);
    const View unknowns = stages_.some_columns(1, width_ - 1);
    const Index parameters = problem_.function.parameter_count();
    set_zero(unknowns);
    for (int i = 0; i < kRadauStages; ++i) {
      const View side = stage(unknowns, i);
      add_product(side, -1, partials(i, 1, n_), state_.some_columns(1, width_ - 1));
      add_scaled(side.some_columns(0, parameters), -1, partials(i, own_inputs_, parameters));
    }
    newton_.solve(unknowns);
    return true;
  }

  // The slope at the start against that which the stages imply, with stiff components damped.
  double estimate_error(double h) {
    const View mismatch = mismatch_.some_columns(0, known_slopes_);
    const View error = error_.some_columns(0, known_slopes_);
    copy(slope_.some_columns(0, known_slopes_), mismatch);
    const auto weights = interpolation_weights(0);
    for (int i = 0; i < kRadauStages; ++i) {
      add_scaled(mismatch, -weights[i], stage(stages_, i).some_columns(0, known_slopes_));
    }
    set_zero(filter_.factors);
    add_slope_partials(filter_.factors, 0);
    set_zero(error);
    add_product(error, h * kGamma, filter_.factors, mismatch);
    add_scaled(filter_.factors, h * kGamma, partials(0, 1, n_));
    filter_.factor();
    filter_.solve(error);
    return scaled_size(error);
  }

  // The error of a step in units of the tolerance, or NaN if it could not be taken.
  double attempt(double h) {
    if (!solve_stages(h) || (width_ > 1 && !solve_sensitivities(h))) return std::nan("");
    return estimate_error(h);
  }

  // Below 1 for a step that is within the tolerance, but passes a switch.
  double share_to_retry(double h, double reached, double error) {
    if (!(error <= 1)) {
      crossings_->suspect(h);
      return 1;
    }
    copy(state_.some_columns(0, 1), reached_);
    for (int j = 0; j < kRadauStages; ++j) {
      add_scaled(reached_, h * kRadauWeights[kRadauStages - 1][j],
                 stage(stages_, j).some_columns(0, 1));
    }
    return crossings_->review(progress_.knot(),
                              {reached, reached_.data, stage(stages_, kRadauStages - 1).data});
  }

  void accept(double h) {
    for (int j = 0; j < kRadauStages; ++j) {
      add_scaled(state_, h * kRadauWeights[kRadauStages - 1][j], stage(stages_, j));
    }
    copy(stage(stages_, kRadauStages - 1), slope_);
    copy(stages_.some_columns(0, 1), last_stages_);
    known_slopes_ = width_;
    last_step_ = h;
  }

  const InitialValueProblem& problem_;
  Crossings* crossings_;
  Progress& progress_;
  bool is_ordinary_;
  Index n_, width_, own_inputs_, inputs_;
  double& time_ = progress_.time;
  Index known_slopes_;
  double relative_, absolute_;
  double last_step_ = 0;
  bool is_rejected_ = false;

  std::vector<std::vector<double>> storage_;
  View state_ = progress_.state, slope_ = progress_.slope, reached_ = allocate(n_, 1);
  View mismatch_ = allocate(n_, width_), error_ = allocate(n_, width_);
  View stages_ = allocate(kRadauStages * n_, width_), last_stages_ = allocate(kRadauStages * n_, 1);
  View x_ = allocate(inputs_, 1), residual_ = allocate(kRadauStages * n_, 1);
  View jacobians_ = allocate(inputs_, kRadauStages* n_);
  Lu newton_{allocate(kRadauStages * n_, kRadauStages* n_), allocate(kRadauStages* n_, 1).data};
  Lu filter_{allocate(n_, n_), allocate(n_, 1).data};
};

}  // namespace

Outcome step_implicitly(const InitialValueProblem& problem, Equation equation, Crossings* crossings,
                        Progress& progress) {
  progress.pause = Pause::AtSwitch;
  return Radau(problem, equation, crossings, progress).run();
}

}  // namespace mixwell::runtime
