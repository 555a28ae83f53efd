#pragma once

#include <vector>

#include "inference/samplers/kernel.hpp"

namespace mixwell::samplers {

// A slice's width after a move, its log taken towards the best by the given share.
double learnt_width(double width, double move, double learning_rate);

// A share that keeps about the last half of the lessons in mind.
inline double fading_rate(std::size_t lessons) { return 3 / static_cast<double>(lessons + 5); }

// For slices over integers, where k stands for the reals from k to k + 1. The sum is exact.
inline double spread_over_unit(double integer, Rng& rng) {
  return integer + static_cast<double>(rng() >> 44) * 0x1p-20 + 0x1p-21;
}

// A slice step along each of some coordinates in turn.
class Slice final : public Kernel {
 public:
  Slice(Workspace& workspace, const Heartbeat& heartbeat, std::vector<std::size_t> coordinates);
  // Along all of them.
  Slice(Workspace& workspace, const Heartbeat& heartbeat, std::size_t dimension);

  void step(State& state, Rng& rng) override { sweep(state, rng, 0); }
  std::unique_ptr<Tuner> tuner(std::size_t steps) override;
  void persist(Archive& archive) override { archive(widths); }

  // A step that moves each log width towards its best value by the given share.
  void sweep(State& state, Rng& rng, double learning_rate);

  // The best is about three conditional standard deviations.
  std::vector<double> widths;

 private:
  Workspace& workspace_;
  const Heartbeat& heartbeat_;
  std::vector<std::size_t> coordinates_;
};

}  // namespace mixwell::samplers
