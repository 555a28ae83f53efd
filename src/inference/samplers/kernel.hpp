#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "inference/samplers/sampler.hpp"

namespace mixwell::samplers {

// Steps a kernel while it learns the kernel's settings. After the number of steps that it was made
// for, the settings are final.
class Tuner {
 public:
  virtual ~Tuner() = default;
  virtual void step(State& state, Rng& rng) = 0;
  // Its own progress; the kernel is persisted apart.
  virtual void persist(Archive& /*archive*/) {}
};

// A random move that leaves the target's distribution unchanged.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual void step(State& state, Rng& rng) = 0;

  // Must come before the first step, and whenever something else has moved the state or changed the
  // density: a kernel may remember more about the point than its log density.
  virtual void refresh(const State& /*state*/) {}

  // By default, plain steps.
  [[nodiscard]] virtual std::unique_ptr<Tuner> tuner(std::size_t steps);

  // What the last step did.
  virtual void report(MutableValues /*statistics*/) const {}
  [[nodiscard]] virtual std::vector<std::string> adaptation() const { return {}; }

  // All that a later step or report depends on. No refresh follows a restore.
  virtual void persist(Archive& /*archive*/) {}
};

// The first kernel, followed at every `period` steps by each of the others in turn. It reports as
// the first does.
std::unique_ptr<Kernel> in_turn(std::vector<std::unique_ptr<Kernel>> kernels,
                                std::size_t period = 1);

struct Pace {
  std::size_t warmup_steps;
  std::size_t thin;
};

std::unique_ptr<Chain> kernel_chain(const ChainContext& context, std::unique_ptr<Kernel> kernel,
                                    State start, Pace pace);

}  // namespace mixwell::samplers
