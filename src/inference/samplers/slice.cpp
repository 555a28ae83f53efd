#include "inference/samplers/slice.hpp"

#include <cmath>
#include <numeric>

#include "mixwell/kernels.hpp"

namespace mixwell::samplers {
namespace {

// On a normal target, moves have a geometric mean of about two thirds of a standard deviation.
constexpr double widths_for_each_move = 4.5;

class SliceTuner final : public Tuner {
 public:
  SliceTuner(Slice& slice, std::size_t steps) : slice_(slice), rough_steps_(steps / 2) {}

  // Forgets quickly while the chain finds its way, then takes a plain mean.
  void step(State& state, Rng& rng) override {
    ++done_;
    const std::size_t memory = done_ > rough_steps_ ? done_ - rough_steps_ : 0;
    slice_.sweep(state, rng, 1 / static_cast<double>(memory + 2));
  }

  void persist(Archive& archive) override { archive(done_); }

 private:
  Slice& slice_;
  std::size_t rough_steps_;
  std::size_t done_ = 0;
};

}  // namespace

double learnt_width(double width, double move, double learning_rate) {
  if (learning_rate == 0 || move == 0) return width;
  return width * std::pow(widths_for_each_move * std::abs(move) / width, learning_rate);
}

Slice::Slice(Workspace& workspace, const Heartbeat& heartbeat, std::vector<std::size_t> coordinates)
    : widths(coordinates.size(), 2),
      workspace_(workspace),
      heartbeat_(heartbeat),
      coordinates_(std::move(coordinates)) {}

Slice::Slice(Workspace& workspace, const Heartbeat& heartbeat, std::size_t dimension)
    : Slice(workspace, heartbeat, std::vector<std::size_t>(dimension)) {
  std::iota(coordinates_.begin(), coordinates_.end(), 0);
}

void Slice::sweep(State& state, Rng& rng, double learning_rate) {
  for (std::size_t i = 0; i < coordinates_.size(); ++i) {
    heartbeat_.beat();
    double& x = state.position[coordinates_[i]];
    const SlicePoint from{x, state.log_density};
    const auto along = [&](double value) {
      x = value;
      return workspace_.log_density(state.position);
    };
    const SlicePoint to = slice_step(from, along, widths[i], rng);
    x = to.x;
    state.log_density = to.log_density;
    widths[i] = learnt_width(widths[i], to.x - from.x, learning_rate);
  }
}

std::unique_ptr<Tuner> Slice::tuner(std::size_t steps) {
  return std::make_unique<SliceTuner>(*this, steps);
}

}  // namespace mixwell::samplers
