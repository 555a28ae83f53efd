#pragma once

#include "inference/estimate/pathfinder.hpp"

namespace mixwell::estimate {

// Maximises the evidence lower bound over normals, from `start`. The bound is averaged over one
// fixed set of draws (Giordano, Ingram and Broderick, 2024), so L-BFGS can climb it, with no step
// size to tune and a true test of convergence. Throws RunError if the bound is nowhere finite.
Fitted maximise_elbo(Objective& objective, const Normal& start, bool is_full_rank,
                     const Effort& effort, Rng& rng);

}  // namespace mixwell::estimate
