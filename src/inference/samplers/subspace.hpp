#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "inference/samplers/kernel.hpp"

namespace mixwell::samplers {

// Runs a kernel on some of the coordinates, with the others held still. `make` is given the density
// as a function of those coordinates alone.
std::unique_ptr<Kernel> on_coordinates(
    Workspace& workspace, std::vector<std::size_t> coordinates,
    const std::function<std::unique_ptr<Kernel>(Workspace&)>& make);

}  // namespace mixwell::samplers
