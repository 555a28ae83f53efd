#pragma once

#include <cstddef>
#include <vector>

#include "inference/samplers/integers/joint_moves.hpp"

namespace mixwell::samplers {

// Both run a short chain, and look around from where it stands. What they find depends on the
// target and its initial values alone, so every chain, rank and resumed run has the same.

JointMoves learn_joint_moves(const Target& target, const SampleOptions& options);

// The coordinates of the integers that govern reals. Summing one out would leave those reals in
// separate modes, or on scales that no step size suits.
std::vector<std::size_t> governing_integers(const Target& target, const SampleOptions& options);

}  // namespace mixwell::samplers
