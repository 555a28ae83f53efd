#pragma once

#include <string>
#include <vector>

#include "inference/run/stored_run.hpp"
#include "inference/samplers/sampler.hpp"

namespace mixwell::run {

// The latest stored draws, taken back to the target's unconstrained scale.
struct LastPoints {
  // For each chain, its newest draw of finite density. Empty if it has none, or if the stored
  // columns do not fix a point.
  std::vector<samplers::State> states;
  // At every such draw, the target's log density less the stored one.
  std::vector<double> gaps;

  // Whether the draws are the target's, as far as they show.
  [[nodiscard]] bool follow_density(bool is_same_program) const;
};

LastPoints find_last_points(const Target& target, const std::vector<std::string>& names,
                            const std::vector<StoredChain>& chains);

}  // namespace mixwell::run
