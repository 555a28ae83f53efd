#include "inference/samplers/integers/counts.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/samplers/integers/variables.hpp"
#include "mixwell/kernels.hpp"

namespace mixwell::samplers {
namespace {

constexpr std::size_t most_searched = 8;
// The best step of a random walk in one dimension, in standard deviations.
constexpr double walk_step = 2.4;
// So many such steps make about one independent draw.
constexpr int walk_steps = 4;

State shifted(Workspace& workspace, const Integer& count, State state, double shift) {
  const double value = state.position[count.coordinate] += shift;
  state.log_density =
      is_within_bounds(count, value) ? workspace.log_density(state.position) : -HUGE_VAL;
  return state;
}

class CountWalk final : public Kernel {
 public:
  CountWalk(Workspace& workspace, std::vector<Integer> counts, Values scales)
      : workspace_(workspace), counts_(std::move(counts)), scales_(scales.begin(), scales.end()) {}

  void step(State& state, Rng& rng) override {
    for (const Integer& count : counts_) {
      for (int k = 0; k < walk_steps; ++k) {
        const double shift = std::round(walk_step * scales_[count.coordinate] * rng.normal());
        State tried = shifted(workspace_, count, state, shift);
        if (accept(tried.log_density - state.log_density, rng)) state = std::move(tried);
      }
    }
  }

 private:
  Workspace& workspace_;
  std::vector<Integer> counts_;
  std::vector<double> scales_;
};

}  // namespace

std::vector<Integer> searched_counts(const Target& target, Workspace& workspace, Values point) {
  std::vector<Integer> counts;
  for (const Integer& integer : target.discrete().integers()) {
    if (!has_few_values(integer)) counts.push_back(within_limits(integer));
  }
  if (counts.size() > most_searched) return {};
  const State state{.position = {point.begin(), point.end()}};
  std::erase_if(counts, [&](const Integer& count) {
    return !std::isfinite(shifted(workspace, count, state, 1).log_density) &&
           !std::isfinite(shifted(workspace, count, state, -1).log_density);
  });
  return counts;
}

void round_counts(std::span<const Integer> counts, MutableValues point) {
  for (const Integer& count : counts) {
    double& value = point[count.coordinate];
    value = std::clamp(std::round(value), count.lower, count.upper);
  }
}

// The stride doubles while the density rises, and halves when it rises to neither side.
bool climb_counts(Workspace& workspace, std::span<const Integer> counts, State& state) {
  const double start = state.log_density;
  for (const Integer& count : counts) {
    const auto rises_by = [&](double shift) {
      State tried = shifted(workspace, count, state, shift);
      if (!(tried.log_density > state.log_density)) return false;
      state = std::move(tried);
      return true;
    };
    double stride = 1;
    if (!rises_by(stride) && !rises_by(stride = -1)) continue;
    do stride *= 2;
    while (rises_by(stride));
    while (std::abs(stride) >= 1) {
      if (!rises_by(stride) && !rises_by(-stride)) stride /= 2;
    }
  }
  return state.log_density > start;
}

// A normal density falls by a half in one standard deviation.
double count_scale(Workspace& workspace, const Integer& count, const State& top) {
  const auto is_high = [&](double shift) {
    return shifted(workspace, count, top, shift).log_density > top.log_density - 0.5;
  };
  double scale = 1;
  while (is_high(2 * scale) || is_high(-2 * scale)) scale *= 2;
  return scale;
}

std::unique_ptr<Kernel> count_walk(Workspace& workspace, std::vector<Integer> counts,
                                   Values scales) {
  return std::make_unique<CountWalk>(workspace, std::move(counts), scales);
}

}  // namespace mixwell::samplers
