#pragma once

#include <memory>
#include <string>
#include <vector>

#include "inference/samplers/kernel.hpp"
#include "inference/samplers/reference.hpp"
#include "mixwell/points.hpp"

// Kernels made of the user's own functions, which act on the declared scale.
namespace mixwell::samplers {

// The real unconstrained coordinates that move any of the columns, as seen from `point`.
std::vector<std::size_t> coordinates_of(const Target& target, Workspace& workspace, Values point,
                                        const std::vector<std::size_t>& columns);

// Metropolis-Hastings with the user's proposal, for the variables that it names.
std::unique_ptr<Kernel> proposal_kernel(const Target& target, const ChainContext& context,
                                        const Proposal& proposal, Values start);

std::unique_ptr<Kernel> conditional_kernel(const Target& target, Workspace& workspace,
                                           const Block& block, Values start);

// An independent proposal for all the parameters, seen from the unconstrained scale.
std::unique_ptr<Reference> proposal_reference(const Target& target, Workspace& workspace,
                                              const Proposal& proposal);

// An independent proposal must reach all of the target. Walks from `state` by slice steps, and
// throws InputError at a point that it misses.
void check_reach(const Target& target, const ChainContext& context, const Proposal& proposal,
                 State state);

}  // namespace mixwell::samplers
