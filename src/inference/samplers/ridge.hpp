#pragma once

#include <memory>
#include <vector>

#include "inference/samplers/kernel.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {

// Slice steps on an integer that carry the reals along, by slopes learnt in warm-up. Data often fix
// only a product, such as a population times a rate, and then neither can move far alone.
std::unique_ptr<Kernel> ridge_kernel(Workspace& workspace, const Integer& integer,
                                     std::vector<std::size_t> reals);

}  // namespace mixwell::samplers
