#pragma once

#include <string>
#include <vector>

#include "mixwell/target.hpp"

namespace mixwell::samplers {

// The first parameter that a coordinate moves, as people write it.
std::string parameter_of(const Target& target, std::vector<double> point, std::size_t coordinate);

}  // namespace mixwell::samplers
