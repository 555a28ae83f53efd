#pragma once

#include <vector>

#include "inference/samplers/hamiltonian/hamiltonian.hpp"

namespace mixwell::samplers {

// Moves `here` uphill while that is much quicker than sampling, and returns a guess at the scale of
// each coordinate. `spare` is scratch space.
std::vector<double> approach(Hamiltonian& hamiltonian, Phase& here, Phase& spare);

}  // namespace mixwell::samplers
