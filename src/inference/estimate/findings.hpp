#pragma once

#include <string>
#include <vector>

#include "inference/estimate/search.hpp"

namespace mixwell::estimate {

// The estimates, their standard errors and what is amiss, without intervals.
Optimum describe_peak(Objective& objective, const Search& found, const OptimizeOptions& options);

// A sentence or two for each thing that is amiss, the worst first.
std::vector<std::string> findings(const Optimum& optimum, const Search& found);

}  // namespace mixwell::estimate
