#pragma once

#include <cmath>

#include "inference/samplers/hamiltonian/hamiltonian.hpp"
#include "inference/samplers/hamiltonian/metric_window.hpp"

namespace mixwell::samplers {

// Robbins and Monro's search for the step size at which steps are accepted as often as wanted.
class StepSizeSearch {
 public:
  // `weight` is the number of trajectories that the first guess is worth.
  StepSizeSearch(double step_size, double target_accept, double weight)
      : log_step_(std::log(step_size)),
        target_(target_accept),
        count_(weight),
        average_(log_step_) {}

  // Returns the step size to try next.
  double update(const Transition& transition, double longest);

  // An average in which later steps count for more.
  [[nodiscard]] double log_best() const { return average_; }

 private:
  double log_step_, target_, count_, average_;
  double updates_ = 0;
};

// What one chain did in one stage of warm-up.
struct StageRecord {
  void add(const Transition& transition, double log_density, double step_size);

  [[nodiscard]] double trajectories() const { return static_cast<double>(heights.count()); }
  [[nodiscard]] double height() const { return heights.mean()[0]; }

  void persist(Archive& archive) {
    archive(heights, refined_steps, jumps, gradients, path_lengths);
  }

  // Of the log density.
  numerics::Moments heights{1};
  double refined_steps = 0;
  double jumps = 0;
  double gradients = 0;

  double path_lengths = 0;
};

// What a kernel must do before its next step. Each includes those before it.
enum class Preparation : std::uint8_t { none, probe_step_size, approach, guess_metric };

// What a kernel notes while it warms up.
struct AdaptationState {
  explicit AdaptationState(std::size_t dimension) : window(dimension) {}

  void persist(Archive& archive) { archive(window, stage, search, has_arrived, preparation); }

  MetricWindow window;
  StageRecord stage;
  StepSizeSearch search{1, 0.8, 1};
  // Until the chain reaches the target's mass, long or refined trajectories teach little for their
  // cost.
  bool has_arrived = false;
  Preparation preparation = Preparation::none;
};

}  // namespace mixwell::samplers
