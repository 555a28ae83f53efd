#pragma once

#include <memory>
#include <span>
#include <vector>

#include "inference/samplers/kernel.hpp"
#include "mixwell/target_parts.hpp"

// How a search for modes moves counts: the integers that have too many values to try them all.
namespace mixwell::samplers {

// Those that can move alone from this point, as tied ones cannot. Empty if there are more than a
// few, since a search takes the whole density for each move.
std::vector<Integer> searched_counts(const Target& target, Workspace& workspace, Values point);

// To the nearest values that they can take.
void round_counts(std::span<const Integer> counts, MutableValues point);

// Takes each in turn to a maximum of its conditional. False if none moved.
bool climb_counts(Workspace& workspace, std::span<const Integer> counts, State& state);

// A rough standard deviation of one count, given the rest, at a maximum.
double count_scale(Workspace& workspace, const Integer& count, const State& top);

// Metropolis steps along each. `scales` has one for every coordinate.
std::unique_ptr<Kernel> count_walk(Workspace& workspace, std::vector<Integer> counts,
                                   Values scales);

}  // namespace mixwell::samplers
