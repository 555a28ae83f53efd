#include "mixwell/task.hpp"

#include <pthread.h>

#include <algorithm>
#include <future>
#include <system_error>
#include <utility>

namespace mixwell {

struct Task::Thread {
  // That of a process's first thread, on Linux and on macOS.
  static constexpr std::size_t least_stack_bytes = std::size_t{8} << 20;

  explicit Thread(std::function<void()> function) : work(std::move(function)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    std::size_t usual = 0;
    pthread_attr_getstacksize(&attributes, &usual);
    pthread_attr_setstacksize(&attributes, std::max(usual, least_stack_bytes));
    const int error = pthread_create(&handle, &attributes, run, this);
    pthread_attr_destroy(&attributes);
    if (error != 0) throw std::system_error(error, std::generic_category());
  }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread() { pthread_join(handle, nullptr); }

  static void* run(void* thread) {
    static_cast<Thread*>(thread)->work();
    return nullptr;
  }

  std::packaged_task<void()> work;
  std::future<void> done = work.get_future();
  pthread_t handle{};
};

Task::Task() = default;
Task::Task(std::function<void()> work) : thread_(std::make_unique<Thread>(std::move(work))) {}
Task::Task(Task&& other) noexcept = default;
Task& Task::operator=(Task&& other) noexcept = default;
Task::~Task() = default;

bool Task::ends_within(std::chrono::nanoseconds time) const {
  return !thread_ || thread_->done.wait_for(time) == std::future_status::ready;
}

void Task::finish() {
  if (const std::unique_ptr<Thread> thread = std::move(thread_)) thread->done.get();
}

}  // namespace mixwell
