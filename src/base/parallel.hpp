#pragma once

#include <cstddef>

#include "mixwell/threads.hpp"

namespace mixwell::base {

// Zero means all cores.
std::size_t thread_count(std::size_t threads);

using mixwell::parallel_for;

}  // namespace mixwell::base
