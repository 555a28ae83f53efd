#pragma once

#include "inference/estimate/search.hpp"

namespace mixwell::estimate {

// Where the profile of a parameter column has fallen by half the square of `score`, on the side of
// its sign. If it never falls that far, the column's bound or infinity; NaN if the search fails.
double profile_limit(Objective& objective, const Peak& peak, std::size_t column,
                     const Estimate& estimate, double score);

}  // namespace mixwell::estimate
