#pragma once

#include <memory>
#include <vector>

#include "inference/samplers/integers/governor.hpp"
#include "inference/samplers/integers/ties.hpp"
#include "inference/samplers/kernel.hpp"

namespace mixwell::samplers {

// What must change along with an integer: other integers, and reals.
struct JointMoves {
  std::vector<Tie> ties;
  // In order of coordinate. Each has knots.
  std::vector<Governor> governors;
};

// Slice steps along the ties, and for each governor a jump to a value that is drawn by its mass.
// `moves` must outlive it.
std::unique_ptr<Kernel> joint_kernel(const Target& target, const ChainContext& context,
                                     const JointMoves& moves);

}  // namespace mixwell::samplers
