#pragma once

// Pareto smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, 2024).

#include "numerics/vectors.hpp"

namespace mixwell::numerics {

// Turns log ratios into smoothed log weights that sum to one, and returns the tail index k.
// `efficiency` is the effective share of the draws, 1 if they are independent.
double smooth_weights(MutableValues log_ratios, double efficiency = 1);

// The shape of a generalised Pareto distribution, fitted to rising excesses over a threshold.
double pareto_shape(Values ascending);

// The k beyond which so many draws give unreliable estimates.
double pareto_k_limit(std::size_t draws);

}  // namespace mixwell::numerics
