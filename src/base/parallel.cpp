#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

#include "base/machine.hpp"
#include "base/worker_group.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/task.hpp"

namespace mixwell {

std::size_t base::thread_count(std::size_t threads) {
  if (threads > 0) return threads;
  static const std::size_t cores = base::available_cores();
  return cores;
}

void parallel_for(std::size_t count, std::size_t threads,
                  const std::function<void(std::size_t)>& task) {
  threads = base::thread_count(threads);
  const std::size_t workers = std::clamp<std::size_t>(count, 1, threads);
  base::Cores cores{threads, workers, threads - workers};
  std::vector<std::exception_ptr> errors(count);
  std::atomic<std::size_t> next = 0;
  const auto work = [&, outer = StopScope::current()] {
    const StopScope scope({}, outer);
    const base::WorkerGroup group(cores);
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        task(i);
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  };
  {
    std::vector<Task> helpers;
    for (std::size_t i = 1; i < workers; ++i) helpers.emplace_back(work);
    work();
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace mixwell
