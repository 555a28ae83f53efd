#pragma once

#include <cstddef>
#include <functional>

namespace mixwell {

// Runs task(0) to task(count - 1) on up to `threads` threads; zero means all cores. Threads that
// have no task help with the large loops of any Stan program that a task evaluates. Once a task
// throws no more are begun, and the exception of the lowest task comes back.
void parallel_for(std::size_t count, std::size_t threads,
                  const std::function<void(std::size_t)>& task);

}  // namespace mixwell
