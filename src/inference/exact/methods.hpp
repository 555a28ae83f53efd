#pragma once

#include <memory>
#include <string>

#include "inference/samplers/sampler.hpp"

// The methods whose draws are independent.
namespace mixwell::exact {

std::unique_ptr<samplers::Sampler> make_inverse_cdf(const Target& target);
std::unique_ptr<samplers::Sampler> make_rejection(const Target& target,
                                                  const SampleOptions& options);

// The number with this logarithm: "3.96", or "exp(-2000.5)" if a double cannot hold it.
std::string format_exp(double logarithm, int digits);

}  // namespace mixwell::exact
