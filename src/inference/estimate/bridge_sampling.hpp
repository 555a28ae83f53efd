#pragma once

#include "mixwell/compare.hpp"

namespace mixwell::estimate {

// As mixwell::bridge_sampling. Given the target's likelihood alone, it also notices a labelling
// that the prior tells apart from the one sampled, and that the draws lack.
Evidence bridge_sampling(const Target& target, const Draws& draws, const EvidenceOptions& options,
                         const Target* likelihood);

}  // namespace mixwell::estimate
