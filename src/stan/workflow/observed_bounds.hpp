#pragma once

#include <memory>

#include "stan/workflow/structure.hpp"

namespace mixwell::workflow {

// A bound such as `upper=min(y)` says where the likelihood ends, and is no part of the prior. This
// is the model without such bounds, or null if it has none. Throws InputError if the density goes
// on beyond one, since the prior then depends on the observations.
std::unique_ptr<StanModel> without_observed_bounds(Structure& structure, const Draws& draws);

}  // namespace mixwell::workflow
