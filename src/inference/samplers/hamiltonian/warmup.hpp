#pragma once

#include <optional>
#include <vector>

#include "inference/samplers/hamiltonian/burn_in.hpp"

namespace mixwell::samplers {

struct WarmupGoals {
  // Without it, warm-up ends when it has nothing more to learn.
  std::optional<std::size_t> steps{};
  // Where each stage ends, if that is fixed too.
  std::vector<std::size_t> stage_ends{};
  // Multiplies the evidence that it wants before it ends.
  std::size_t patience = 1;
  Adapts adapts = Adapts::everything;
  // The kernels were given a metric to start from.
  bool has_metric = false;
};

// Leads chains through warm-up in stages. Between stages they pool what they saw, so that each
// takes a fraction of the steps that it would need alone. Their points stay their own.
class Warmup {
 public:
  Warmup(const GradientSettings& settings, WarmupGoals goals, std::size_t chains);

  // Readies a kernel whose chain is at a new start.
  void enrol(GradientKernel& kernel) const;

  // The steps of the stage that comes next.
  [[nodiscard]] std::size_t stage_steps() const { return stage_steps_; }
  [[nodiscard]] std::size_t steps_done() const { return done_; }
  // A guess, for showing progress.
  [[nodiscard]] std::size_t expected_steps() const;

  // After each stage. Returns false once the kernels' settings are final.
  bool confer(Kernels kernels);

  // Found by the last conference. Each must be moved, and enrolled again.
  [[nodiscard]] const std::vector<Rescue>& rescues() const { return rescues_; }

  void persist(Archive& archive);

 private:
  bool recentre(Kernels kernels);
  void retune(Kernels group) const;
  [[nodiscard]] Metric learn_metric(Kernels group) const;
  [[nodiscard]] std::size_t pooled_chains() const;
  [[nodiscard]] bool has_learned_enough(double cost, double refined_steps) const;
  void plan_stage(bool is_ready);
  void finish(Kernels group) const;

  GradientSettings settings_;
  WarmupGoals goals_;
  BurnIn burn_in_;
  std::vector<Rescue> rescues_;
  std::size_t done_ = 0;
  std::size_t stage_steps_ = 0;
  // The metric is final, and this stage tunes the step size alone.
  bool is_last_stage_ = false;
  // Steps since all chains reached the target's mass.
  std::size_t steady_steps_ = 0;
  // Gradients for each trajectory in the stage before.
  double last_cost_ = HUGE_VAL;
  std::size_t next_recentring_ = 0;
};

}  // namespace mixwell::samplers
