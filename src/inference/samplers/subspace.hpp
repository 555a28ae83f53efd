#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "inference/samplers/integers/governor.hpp"
#include "inference/samplers/kernel.hpp"

namespace mixwell::samplers {

// Runs a kernel on some of the coordinates, with the others held still. `make` is given the density
// as a function of those coordinates alone. They must include any that are governed, which it sees
// standardised, so that one tuning suits every value of the integers.
std::unique_ptr<Kernel> on_coordinates(
    Workspace& workspace, std::vector<std::size_t> coordinates,
    const std::function<std::unique_ptr<Kernel>(Workspace&)>& make, Governors governors = {});

}  // namespace mixwell::samplers
