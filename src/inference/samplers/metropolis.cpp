#include "inference/samplers/metropolis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "inference/samplers/integers/variables.hpp"

namespace mixwell::samplers {
namespace {

class LeapKernel final : public Kernel {
 public:
  LeapKernel(const Target& target, Workspace& workspace, std::unique_ptr<Reference> reference)
      : integers_(target.discrete().integers()),
        workspace_(workspace),
        reference_(std::move(reference)) {}

  // The target is taken to be level over the unit around each integer, and the move is made from a
  // random place in that.
  void step(State& state, Rng& rng) override {
    candidate_ = state.position;
    for (const Integer& integer : integers_) candidate_[integer.coordinate] += rng.uniform() - 0.5;
    const double backward = reference_->log_density(candidate_);
    const double forward = reference_->draw(rng, candidate_);
    for (const Integer& integer : integers_) {
      double& value = candidate_[integer.coordinate];
      value = std::floor(value + 0.5);
      if (!is_within_bounds(integer, value)) return;
    }
    consider(workspace_, state, candidate_, backward - forward, rng);
  }

 private:
  std::span<const Integer> integers_;
  Workspace& workspace_;
  std::unique_ptr<Reference> reference_;
  std::vector<double> candidate_;
};

}  // namespace

Outcome leap(Workspace& workspace, State& state, Reference& reference,
             std::vector<double>& candidate, Rng& rng) {
  const double log_correction =
      reference.log_density(state.position) - reference.draw(rng, candidate);
  return consider(workspace, state, candidate, log_correction, rng);
}

std::unique_ptr<Kernel> leap_kernel(const Target& target, Workspace& workspace,
                                    std::unique_ptr<Reference> reference) {
  return std::make_unique<LeapKernel>(target, workspace, std::move(reference));
}

double best_walk_scale(std::size_t dimension) {
  return 2.38 / std::sqrt(static_cast<double>(dimension));
}

double best_walk_acceptance(std::size_t dimension) {
  return 0.234 + 0.206 / static_cast<double>(dimension);
}

// An accepted leap is worth about as many accepted random-walk steps as there are dimensions. Some
// walking always stays, to get out of places that the fitted distribution neglects.
double best_leap_share(const Tally& leaps, std::size_t dimension) {
  const double leap_worth = (leaps.accepted + 0.1) / (leaps.tried + 1);
  const double walk_worth = 0.25 / static_cast<double>(dimension + 1);
  return std::clamp(leap_worth / (leap_worth + walk_worth), 0.05, 0.75);
}

Metropolis::Metropolis(Workspace& workspace, const Heartbeat& heartbeat, std::size_t dimension,
                       bool may_leap)
    : workspace_(workspace),
      heartbeat_(heartbeat),
      may_leap_(may_leap),
      spread_(std::vector(dimension, 1.0)),
      scale_(best_walk_scale(dimension)),
      noise_(dimension * (1 + 128 / dimension)),
      directions_(noise_.size()),
      candidate_(dimension),
      used_(noise_.size()) {}

inline const double* Metropolis::next_direction(Rng& rng) {
  const std::size_t dimension = candidate_.size();
  if (used_ == directions_.size()) {
    rng.fill_normal(noise_);
    spread_.colour(noise_, directions_);
    used_ = 0;
  }
  return &directions_[std::exchange(used_, used_ + dimension)];
}

Outcome Metropolis::walk(State& state, const double* direction, Rng& rng) {
  for (std::size_t i = 0; i < candidate_.size(); ++i) {
    candidate_[i] = state.position[i] + scale_ * direction[i];
  }
  return consider(workspace_, state, candidate_, 0, rng);
}

[[gnu::flatten]] void Metropolis::step(State& state, Rng& rng) {
  last_ = chooses_leap(rng) ? leap(workspace_, state, *fitted_, candidate_, rng)
                            : walk(state, next_direction(rng), rng);
}

std::vector<std::string> Metropolis::adaptation() const {
  std::vector<std::string> lines{fmt::format("Step size = {}", scale_)};
  if (fitted_) lines.push_back(fmt::format("Share of independent proposals = {}", leap_share_));
  return lines;
}

}  // namespace mixwell::samplers
