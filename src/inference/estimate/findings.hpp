#pragma once

#include <string>
#include <vector>

#include "inference/estimate/search.hpp"
#include "mixwell/draws.hpp"

namespace mixwell::estimate {

// The estimates, their standard errors and what is amiss, without intervals.
Optimum describe_peak(Objective& objective, const Search& found, const OptimizeOptions& options);

// A sentence or two for each thing that is amiss, the worst first.
std::vector<std::string> findings(const Optimum& optimum, const Search& found);

// Means, standard deviations and quantiles, for draws that are no Markov chain.
std::string format_spreads(const Draws& draws, std::size_t max_rows = 40);

}  // namespace mixwell::estimate
