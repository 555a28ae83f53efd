#pragma once

#include <memory>

#include "inference/samplers/sampler.hpp"

// The methods whose draws are independent.
namespace mixwell::exact {

std::unique_ptr<samplers::Sampler> make_inverse_cdf(const Target& target);
std::unique_ptr<samplers::Sampler> make_rejection(const Target& target,
                                                  const SampleOptions& options);

}  // namespace mixwell::exact
