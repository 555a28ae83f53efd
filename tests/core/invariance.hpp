#pragma once

// The law that every kernel must obey.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <vector>

#include "inference/samplers/kernel.hpp"
#include "numerics/moments.hpp"

namespace mixwell::testing {

using Move = std::function<void(samplers::State&)>;

// A `Bench` has a `workspace`, an `rng`, and a method `exact_draw`. Exact draws, moved a few times,
// must keep their distribution: the means of the coordinates, their products and the log density.
template <class Bench>
::testing::AssertionResult is_invariant(Bench& bench, const Move& move, int draws = 10'000) {
  const auto features = [](const samplers::State& state) {
    std::vector<double> values = state.position;
    for (std::size_t i = 0; i < state.position.size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) values.push_back(state.position[i] * state.position[j]);
    }
    values.push_back(state.log_density);
    return values;
  };
  std::unique_ptr<numerics::Moments> shifts;
  int moved = 0;
  for (int i = 0; i < draws; ++i) {
    const samplers::State before = bench.exact_draw();
    samplers::State after = before;
    for (int step = 0; step < 3; ++step) move(after);
    moved += after.position != before.position;
    if (std::abs(after.log_density - bench.workspace->log_density(after.position)) > 1e-9) {
      return ::testing::AssertionFailure() << "the state's log density is stale";
    }
    std::vector<double> shift = features(after);
    std::ranges::transform(shift, features(before), shift.begin(), std::minus{});
    if (!shifts) shifts = std::make_unique<numerics::Moments>(shift.size(), false);
    shifts->add(shift);
  }
  if (moved < draws / 4) return ::testing::AssertionFailure() << "too few draws moved";
  for (std::size_t k = 0; k < shifts->mean().size(); ++k) {
    const double error = std::sqrt(shifts->variance(k) / draws);
    if (std::abs(shifts->mean()[k]) > 4 * error + 1e-12) {
      return ::testing::AssertionFailure()
             << "feature " << k << " shifts by " << shifts->mean()[k] / error << " errors";
    }
  }
  return ::testing::AssertionSuccess();
}

template <class Bench>
Move tuned(Bench& bench, std::shared_ptr<samplers::Kernel> kernel) {
  samplers::State state = bench.exact_draw();
  kernel->refresh(state);
  const std::unique_ptr<samplers::Tuner> tuner = kernel->tuner(400);
  for (int step = 0; step < 400; ++step) tuner->step(state, bench.rng);
  return [&bench, kernel](samplers::State& moving) {
    kernel->refresh(moving);
    kernel->step(moving, bench.rng);
  };
}

}  // namespace mixwell::testing
