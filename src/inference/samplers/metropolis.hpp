#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "inference/samplers/kernel.hpp"
#include "inference/samplers/reference.hpp"
#include "mixwell/kernels.hpp"
#include "numerics/moments.hpp"

namespace mixwell::samplers {

struct Outcome {
  double log_ratio = 0;
  bool is_accepted = false;

  [[nodiscard]] double probability() const {
    return log_ratio >= 0 ? 1 : log_ratio < 0 ? std::exp(log_ratio) : 0;
  }
};

struct Tally {
  void add(bool is_accepted) {
    tried += 1;
    accepted += is_accepted;
  }
  double tried = 0;
  double accepted = 0;
};

// The Metropolis-Hastings step, for every kind of proposal. `log_correction` is log g(x | x') minus
// log g(x' | x). On acceptance the candidate changes places with the state's position.
inline Outcome consider(Workspace& workspace, State& state, std::vector<double>& candidate,
                        double log_correction, Rng& rng) {
  const double log_density = workspace.log_density(candidate);
  const double log_ratio = log_density - state.log_density + log_correction;
  const bool is_accepted = accept(log_ratio, rng) && std::isfinite(log_density);
  if (is_accepted) {
    state.position.swap(candidate);
    state.log_density = log_density;
  }
  return {log_ratio, is_accepted};
}

// A step whose candidate is a draw from `reference`.
Outcome leap(Workspace& workspace, State& state, Reference& reference,
             std::vector<double>& candidate, Rng& rng);

// Such steps, for any target. An integer takes the reference's mass within a half of it.
std::unique_ptr<Kernel> leap_kernel(const Target& target, Workspace& workspace,
                                    std::unique_ptr<Reference> reference);

// A normal random walk. With `may_leap`, warm-up also fits a distribution to the target, and a
// share of the steps propose independent draws from that.
class Metropolis final : public Kernel {
 public:
  Metropolis(Workspace& workspace, const Heartbeat& heartbeat, std::size_t dimension,
             bool may_leap);

  void step(State& state, Rng& rng) override;
  std::unique_ptr<Tuner> tuner(std::size_t steps) override;
  void report(MutableValues statistics) const override { statistics[0] = last_.is_accepted; }
  [[nodiscard]] std::vector<std::string> adaptation() const override;
  void persist(Archive& archive) override {
    archive(spread_, scale_, fitted_, leap_share_, directions_, used_, last_);
  }

 private:
  friend class MetropolisTuner;

  bool chooses_leap(Rng& rng) const { return fitted_ && rng.uniform() < leap_share_; }
  Outcome walk(State& state, const double* direction, Rng& rng);
  // Once the spread is final, directions are drawn many at a time, which is much quicker.
  const double* next_direction(Rng& rng);

  Workspace& workspace_;
  const Heartbeat& heartbeat_;
  bool may_leap_;
  // A step is `scale_` times a normal draw with this spread.
  numerics::Spread spread_;
  double scale_;
  std::optional<Student> fitted_;
  double leap_share_ = 0;
  std::vector<double> noise_, directions_, candidate_;
  std::size_t used_;
  Outcome last_;
};

// The best scale for a normal target whose spread is known, and the acceptance rate that it gives
// (Gelman, Roberts and Gilks, 1996).
double best_walk_scale(std::size_t dimension);
double best_walk_acceptance(std::size_t dimension);

// The share of steps that should be leaps, given how those have fared.
double best_leap_share(const Tally& leaps, std::size_t dimension);

}  // namespace mixwell::samplers
