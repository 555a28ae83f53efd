#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "inference/samplers/chain_methods.hpp"
#include "inference/samplers/integers/governor.hpp"
#include "inference/samplers/kernel.hpp"

namespace mixwell::samplers {

// Other moves, each made once after every trajectory.
struct Companions {
  // The coordinates that trajectories move; all of them if empty.
  std::vector<std::size_t> coordinates{};
  std::function<std::vector<std::unique_ptr<Kernel>>(const ChainContext&, const State&)> make{};
  // Of some of those coordinates. `make` keeps them alive.
  Governors governors{};
};

// For nuts and hmc, whose chains warm up together.
std::unique_ptr<Sampler> make_gradient_sampler(const Problem& problem, Method method,
                                               Companions companions = {});

}  // namespace mixwell::samplers
