#pragma once

#include "mixwell/target.hpp"

namespace mixwell::run {

// Of the log density along one coordinate. It leaves the point as it was.
double central_difference(Workspace& workspace, MutableValues point, std::size_t coordinate,
                          double step);

}  // namespace mixwell::run
