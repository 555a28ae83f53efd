#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "inference/samplers/integers/joint_moves.hpp"
#include "inference/samplers/kernel.hpp"
#include "mixwell/conditionals.hpp"

namespace mixwell::samplers {

// Those of the target's coordinates that are not integers.
std::vector<std::size_t> real_coordinates(const Target& target);

// Throws InputError if the target has integers. `task` is the subject of its first sentence.
void refuse_integers(const Target& target, std::string_view task);

// Kernels that between them update each integer, and each of `reals`, from its conditional,
// and then make the joint moves, which must outlive them.
std::vector<std::unique_ptr<Kernel>> sweep_kernels(const Target& target,
                                                   const ChainContext& context,
                                                   const JointMoves& moves, Coordinates reals = {});

// Gives each integer a value within its bounds. Later attempts try other patterns and larger
// values.
void start_integers(const Target& target, MutableValues point, Rng& rng, int attempt);

// Moves the integers towards values at which every term of the density is finite.
void repair_integers(const Target& target, MutableValues point, Rng& rng);

}  // namespace mixwell::samplers
