#pragma once

#include <vector>

#include "compiler/recentre/tape.hpp"
#include "mixwell/target.hpp"

namespace mixwell::recentre {

// A chart's settings, from points of the target and their gradients. With too few points, each
// effect is wholly non-centred.
std::vector<double> fit(const Tape& tape, Values points, Values gradients);

}  // namespace mixwell::recentre
