#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {

// Of the integers that never changed in a run, some that cannot be shown to hold the mass. One is
// shown to if, seen from a draw, every other value is impossible or unlikely, whatever changes with
// it: tied integers, or the reals that it governs.
std::vector<std::size_t> frozen_integers(const Target& target, Values draw,
                                         std::span<const Integer> unchanged);

}  // namespace mixwell::samplers
