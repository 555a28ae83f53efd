#pragma once

#include <span>
#include <utility>
#include <vector>

#include "inference/samplers/sampler.hpp"

namespace mixwell::samplers {

// Some of a chain's draws, evenly spaced over however many it has made.
class Trail {
 public:
  // Beyond this it keeps none.
  static constexpr std::size_t max_dimension = 1000;
  // It has at least these, once there have been as many draws.
  static constexpr std::size_t least_states = 64;

  void add(const State& state) {
    if (state.position.size() > max_dimension || ++skipped_ < stride_) return;
    skipped_ = 0;
    states_.push_back(state);
    if (states_.size() < thinning * least_states) return;
    for (std::size_t i = 0; i < least_states; ++i)
      std::swap(states_[i], states_[thinning * (i + 1) - 1]);
    states_.resize(least_states);
    stride_ *= thinning;
  }

  [[nodiscard]] const std::vector<State>& states() const { return states_; }
  void persist(Archive& archive) { archive(states_, stride_, skipped_); }

 private:
  // Odd, so that it does not keep to a few of an ensemble's walkers.
  static constexpr std::size_t thinning = 3;

  std::vector<State> states_;
  std::size_t stride_ = 1;
  std::size_t skipped_ = 0;
};

// One for each chain.
using Trails = std::vector<std::span<const State>>;

// Where a coordinate's middle half lies.
struct Bulk {
  double centre;
  // The standard deviation, if it were normal.
  double scale;
};

// For each coordinate, in the median chain.
std::vector<Bulk> bulks_of(const Trails& trails);

}  // namespace mixwell::samplers
