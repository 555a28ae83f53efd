#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "inference/samplers/integers/governor.hpp"
#include "inference/samplers/integers/ties.hpp"

namespace mixwell::samplers {

// The integers that may govern reals. Labels that outnumber the reals do not, since each has too
// small a say in them.
std::vector<Integer> possible_governors(const Target& target);

// Those of the candidates that do, seen from a typical point, in order of coordinate. One whose
// reals could not be fitted has no knots.
std::vector<Governor> find_governors(const Target& target, Values point,
                                     std::span<const Integer> candidates, TieSearch& ties, Rng& rng,
                                     std::size_t& evaluations);

}  // namespace mixwell::samplers
