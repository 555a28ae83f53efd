#pragma once

// Threads within a task of parallel_for. They are the cores that its other tasks leave idle.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "mixwell/interrupt.hpp"
#include "mixwell/task.hpp"

namespace mixwell::base {

// Waking a thread takes tens of microseconds, as long as a whole gradient may, so a short wait is
// spent awake.
constexpr std::chrono::microseconds longest_wait_awake(300);

// The threads that one parallel_for may have running.
struct Cores {
  std::size_t total;
  std::atomic<std::size_t> groups;  // one for each thread that still runs tasks
  std::atomic<std::size_t> idle;
};

// Two parts that run at the same time have different seats, and a seat is less than `parts`.
using PartTask = std::function<void(std::size_t part, std::size_t seat)>;

// Runs every part, on this thread and on its worker group if it has one. What a part throws comes
// back.
void share_out(std::size_t parts, const PartTask& task);

// Does `work` on this thread, with up to `threads` in all for what it shares out.
void with_helpers(std::size_t threads, const std::function<void()>& work);

// While the result lives, one of this thread's helpers rests, so that other work can have its core.
[[nodiscard]] std::shared_ptr<void> borrow_core();

// How many cores are lent in that way. A loan may outlive its lender.
using Loans = std::shared_ptr<std::atomic<std::uint32_t>>;
inline Loans no_loans() { return std::make_shared<std::atomic<std::uint32_t>>(0); }
[[nodiscard]] std::shared_ptr<void> borrow(const Loans& loans);

// While it lives, it helps the thread that made it. It starts no thread until it has work to share.
class WorkerGroup {
 public:
  explicit WorkerGroup(Cores& cores);
  WorkerGroup(const WorkerGroup&) = delete;
  WorkerGroup& operator=(const WorkerGroup&) = delete;
  // Leaves its cores, its own thread's too, to the other worker groups.
  ~WorkerGroup();

  // From now on, at most so many threads take parts, this one included.
  void limit_seats(std::size_t seats) { most_seats_ = seats; }

 private:
  friend void share_out(std::size_t parts, const PartTask& task);
  friend std::shared_ptr<void> borrow_core();

  // The parts that one seat takes first. The same ones each time are likely to be in its cache.
  struct alignas(64) Stretch {
    std::atomic<std::size_t> next = 0;
    std::size_t end = 0;
  };

  void start_workers(std::size_t parts);
  void lead(std::size_t parts, const PartTask& task);
  void help(std::size_t seat);
  void take_parts(std::size_t seat);

  // Odd while helpers may join the job. The job's fields change only while none is inside.
  alignas(64) std::atomic<std::uint32_t> round_ = 0;
  std::atomic<std::uint32_t> inside_ = 0;
  const PartTask* task_ = nullptr;
  const StopScope* scope_ = nullptr;
  std::size_t seats_ = 0;
  std::vector<Stretch> stretches_;

  Cores& cores_;
  WorkerGroup* previous_;
  std::vector<Task> helpers_;
  std::atomic<bool> is_dismissed_ = false;
  std::size_t most_seats_ = SIZE_MAX;
  Loans loans_ = no_loans();
  std::mutex mutex_;
  std::exception_ptr error_;
};

}  // namespace mixwell::base
