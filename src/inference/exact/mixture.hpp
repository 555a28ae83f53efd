#pragma once

#include "mixwell/sample.hpp"

namespace mixwell::exact {

// A proposal on the unconstrained scale that resembles the target, with heavier tails: Student t
// distributions placed by short chains, then refitted to importance samples (Cappé, Douc, Guillin,
// Marin and Robert, 2008, "Adaptive importance sampling in general mixture classes").
Proposal fit_mixture(const Target& target, Workspace& workspace, Rng& rng);

}  // namespace mixwell::exact
