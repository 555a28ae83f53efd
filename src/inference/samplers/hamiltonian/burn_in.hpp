#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "inference/samplers/hamiltonian/gradient_kernel.hpp"

namespace mixwell::samplers {

// A chain that must leave a mode of negligible mass.
struct Rescue {
  std::size_t chain;
  // The chain whose point it takes. Without one, it takes a new start.
  std::optional<std::size_t> donor;
};

// Follows the chains' log densities through warm-up, to tell which have reached the target's mass.
class BurnIn {
 public:
  explicit BurnIn(std::size_t chains) : chains_(chains) {}

  // After each stage. It marks in each adaptation state whether the chain has arrived.
  void update(Kernels kernels);
  // After a change of coordinates, which shifts the log densities.
  void forget_heights();

  [[nodiscard]] std::size_t size() const { return chains_.size(); }
  [[nodiscard]] bool have_all_arrived() const;
  [[nodiscard]] bool are_together() const;
  // Some chain lies far below the rest, and it is too soon to tell why.
  [[nodiscard]] bool are_in_doubt() const;

  // A chain far below the others is somewhere else, so it is a group by itself.
  [[nodiscard]] std::vector<std::vector<GradientKernel*>> groups(Kernels kernels) const;

  // The stranded chains, which are given the best chain's tuning and are then taken to be new.
  std::vector<Rescue> rescue(Kernels kernels, bool has_time_for_new_starts);

  void persist(Archive& archive);

 private:
  struct ChainLevel {
    // The mean log density of the last stage, and the highest of any.
    double height = -HUGE_VAL;
    double record = -HUGE_VAL;
    // Stages in a row without a rise, and far below a chain that has arrived.
    std::size_t steady_stages = 0;
    std::size_t stages_below = 0;
    std::size_t rescues = 0;
    bool is_far_below = false;
  };

  [[nodiscard]] std::size_t best() const;

  std::vector<ChainLevel> chains_;
};

}  // namespace mixwell::samplers
