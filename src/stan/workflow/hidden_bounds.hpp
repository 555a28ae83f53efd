#pragma once

#include "stan/workflow/priors.hpp"

namespace mixwell::workflow {

// A bound on a transformed parameter, or a `reject`, may cut off the prior as a declared bound
// does, by a share that no formula gives. Throws InputError if one rejects any of 4,000 prior
// draws.
void require_no_hidden_bounds(Structure& structure, const std::vector<Unknown>& unknowns);

}  // namespace mixwell::workflow
