#pragma once

#include <string>
#include <string_view>

#include "mixwell/data.hpp"

namespace mixwell::io {

// Assignments such as `y <- c(1, 2)`, as R's dump() and RStan's stan_rdump() write them. NA is NaN,
// and a factor is its codes. Throws InputError, naming `origin` and the place. A few characters,
// such as 1:2000000000, can stand for more numbers than memory holds, so those have a limit.
Data parse_r_dump(std::string_view text, const std::string& origin = "data",
                  double most_implied_values = 1e8);

}  // namespace mixwell::io
