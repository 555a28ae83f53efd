#pragma once

#include <string>
#include <vector>

#include "mixwell/text.hpp"

namespace mixwell::io {

using Row = std::vector<std::string>;

using mixwell::align, mixwell::bullet;

// With as many decimals as show three digits of `spread`, so that a row's figures line up with its
// uncertainty however large its mean.
std::string figure(double value, double spread);

std::string fixed(double value, int decimals);

}  // namespace mixwell::io
