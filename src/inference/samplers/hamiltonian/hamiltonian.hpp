#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "inference/samplers/cuts.hpp"
#include "inference/samplers/hamiltonian/metric.hpp"
#include "inference/samplers/sampler.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {

// What one trajectory did.
struct Transition {
  double accept_probability = 0;
  std::size_t depth = 0;
  std::size_t steps = 0;
  // The steps that had to be split into shorter ones.
  std::size_t refined_steps = 0;
  // Of those, the ones that no split made accurate, as at a jump in the density.
  std::size_t jumps = 0;
  // Those that kept the energy far better than it need be kept.
  std::size_t fine_steps = 0;
  std::size_t gradients = 0;
  bool is_divergent = false;
  // It ended at a point with no finite density, without having blown up on the way.
  bool was_rejected = false;
  // It ended at a step that would have been split otherwise on the way back.
  bool was_cut_short = false;
};

// Motion through the target's landscape, in the coordinates of a metric.
class Hamiltonian {
 public:
  // Three steps of this size go just over half way round a standard normal's orbit, where NUTS
  // stops. Longer ones would gain nothing, and could hide the turn.
  static constexpr double longest_fitted_step = 1.25;

  Hamiltonian(Workspace& workspace, const Heartbeat& heartbeat, std::size_t dimension);

  [[nodiscard]] Phase phase() const { return Phase(metric.width()); }
  void use(Workspace& workspace) { workspace_ = &workspace; }

  [[nodiscard]] double step_size() const { return step_size_; }
  // With `is_fitted`, the metric makes the target roughly standard normal.
  void set_step(double step_size, bool is_fitted);

  void evaluate(Phase& phase);
  void draw_momentum(Phase& phase, Rng& rng);

  // One step, backwards in time for a `direction` of -1, and recorded in `transition`. Returns
  // false, leaving `phase` as it was, if the trajectory must end here.
  bool advance(Phase& phase, double direction, double initial_energy, Transition& transition);

  // What ended the latest trajectory, if it was a density or a gradient that is not finite.
  std::optional<Cut> cut_of(const Transition& transition, std::size_t earlier_failures);
  [[nodiscard]] Faults& faults() const { return workspace_->faults(); }

  // The one that was pushed hardest in the last step that was tried.
  [[nodiscard]] std::size_t steepest_coordinate() const;

  Metric metric;
  // How many times a step may be halved.
  std::size_t max_halvings = 0;
  std::uint64_t gradients = 0;

 private:
  enum class Outcome : std::uint8_t { accurate, inaccurate, rejected };
  struct Weights {
    double kick, drift;
  };

  [[nodiscard]] Weights weights_for(double step) const;
  Outcome cross(const Phase& from, Phase& to, double direction, std::size_t halvings);
  [[nodiscard]] bool was_flung(const Phase& from, const Phase& to) const;
  [[nodiscard]] State state_of(const Phase& phase) const;
  bool would_return(double direction, std::size_t halvings);

  Workspace* workspace_;
  const Heartbeat& heartbeat_;
  double step_size_ = 1;
  bool is_fitted_ = false;
  Weights whole_step_{};
  Phase next_, back_;
  // Where the latest step that was rejected began.
  State before_rejection_;
};

// Hamiltonian Monte Carlo along a path whose length is uniform between zero and twice the mean, so
// that it cannot resonate with the target. `end` is scratch space.
Transition hmc_transition(Hamiltonian& hamiltonian, Phase& current, Phase& end, double mean_length,
                          std::size_t max_steps, Rng& rng);

}  // namespace mixwell::samplers
