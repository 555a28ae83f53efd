#pragma once

#include <functional>
#include <span>

#include "mixwell/target.hpp"

// A sound density can still come out NaN, infinite or negative in floating point: as 0/0 at a
// single point, or as infinity times zero far out in a tail. These tell such faults from real
// mistakes.
namespace mixwell::samplers {

// Whether a fault at `x` is also there a small step away, on either side.
bool fault_has_width(const std::function<bool(Values)>& is_faulty, Values x,
                     std::span<const Variable> variables);

// Whether a log density that is NaN or plus infinity at `x` is so only through rounding.
bool is_rounding_fault(const std::function<double(Values)>& log_density, Values x,
                       std::span<const Variable> variables);

}  // namespace mixwell::samplers
