#pragma once

#include <atomic>

#include "mixwell/interrupt.hpp"

namespace mixwell::base {

// How many scopes, on any thread, have been stopped and not yet left. Compiled loops read it, and
// call check_stop only if it is not zero.
extern std::atomic<int> stopped_scopes;

}  // namespace mixwell::base
