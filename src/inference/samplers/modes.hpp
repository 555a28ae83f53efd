#pragma once

#include <vector>

#include "numerics/moments.hpp"

namespace mixwell::samplers {

// A separate part of a target's mass, on the unconstrained scale.
struct Mode {
  std::vector<double> centre;
  numerics::Spread spread;
  // Roughly its share of the whole.
  double mass;
};

// The heaviest first. One variable is surveyed in full. In a few more, short chains are sent out
// from far and wide, if the target invites it. Otherwise, or if nothing is found, this is empty.
std::vector<Mode> find_modes(const Target& target);

}  // namespace mixwell::samplers
