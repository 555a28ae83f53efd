#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace mixwell {

// Work on a thread whose stack is large enough to compile and run any Stan program. That of a
// std::thread may not be: macOS gives it 512 KB. Destroying a task waits for it.
class Task {
 public:
  // One with nothing to do.
  Task();
  // Throws std::system_error if the system allows no more threads.
  explicit Task(std::function<void()> work);
  Task(Task&& other) noexcept;
  Task& operator=(Task&& other) noexcept;
  ~Task();

  [[nodiscard]] bool ends_within(std::chrono::nanoseconds time) const;

  // Waits for the work, and throws what it threw. The task then has nothing to do.
  void finish();

 private:
  struct Thread;

  std::unique_ptr<Thread> thread_;
};

}  // namespace mixwell
