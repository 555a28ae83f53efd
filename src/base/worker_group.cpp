#include "base/worker_group.hpp"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>
#include <utility>

#include "base/cohort.hpp"
#include "base/parallel.hpp"

namespace mixwell::base {
namespace {

// Null on a helper, and on a thread that is already sharing something out.
thread_local WorkerGroup* own_group = nullptr;

// Most of the time awake yields, in case the thread that is waited for needs this core.
template <class IsReady>
std::uint32_t wait_until(const std::atomic<std::uint32_t>& word, const IsReady& is_ready) {
  using Clock = std::chrono::steady_clock;
  constexpr auto spinning = std::chrono::microseconds(10);
  std::uint32_t value = word;
  if (is_ready(value)) return value;
  for (const auto start = Clock::now(); !is_ready(value); value = word) {
    const auto waited = Clock::now() - start;
    if (waited > longest_wait_awake) {
      word.wait(value);
    } else if (waited > spinning) {
      std::this_thread::yield();
    }
  }
  return value;
}

}  // namespace

void share_out(std::size_t parts, const PartTask& task) {
  WorkerGroup* group = own_group;
  if (group == nullptr && parts > 1 && share_out_in_cohort(parts, task)) return;
  if (group != nullptr) group->start_workers(parts);
  if (group != nullptr && parts > 1 && !group->helpers_.empty()) return group->lead(parts, task);
  for (std::size_t part = 0; part < parts; ++part) task(part, 0);
}

void with_helpers(std::size_t threads, const std::function<void()>& work) {
  parallel_for(1, threads, [&](std::size_t /*task*/) { work(); });
}

std::shared_ptr<void> borrow_core() {
  if (own_group == nullptr) return borrow_core_in_cohort();
  return own_group->helpers_.empty() ? nullptr : borrow(own_group->loans_);
}

std::shared_ptr<void> borrow(const Loans& loans) {
  ++*loans;
  return {nullptr, [loans](void* /*nothing*/) {
            --*loans;
            loans->notify_all();
          }};
}

WorkerGroup::WorkerGroup(Cores& cores) : cores_(cores), previous_(std::exchange(own_group, this)) {}

WorkerGroup::~WorkerGroup() {
  own_group = previous_;
  is_dismissed_ = true;
  round_ += 2;
  round_.notify_all();
  const std::size_t freed = helpers_.size() + 1;
  helpers_.clear();
  --cores_.groups;
  cores_.idle += freed;
}

void WorkerGroup::start_workers(std::size_t parts) {
  for (std::size_t idle = cores_.idle; idle > 0; idle = cores_.idle) {
    const std::size_t fair_share = (cores_.total - 1) / cores_.groups + 1;
    if (helpers_.size() + 1 >= std::min(parts, fair_share)) return;
    if (!cores_.idle.compare_exchange_weak(idle, idle - 1)) continue;
    try {
      helpers_.emplace_back([this, seat = helpers_.size() + 1] { help(seat); });
    } catch (const std::system_error&) {
      return;  // the system allows no more threads, and fewer give the same result
    }
  }
}

// It never waits for a helper to arrive, only for one that has begun.
void WorkerGroup::lead(std::size_t parts, const PartTask& task) {
  seats_ = std::min({parts, helpers_.size() + 1, most_seats_});
  if (stretches_.size() < seats_) stretches_ = std::vector<Stretch>(seats_);
  for (std::size_t seat = 0; seat < seats_; ++seat) {
    stretches_[seat].next.store(seat * parts / seats_, std::memory_order_relaxed);
    stretches_[seat].end = (seat + 1) * parts / seats_;
  }
  task_ = &task;
  scope_ = StopScope::current();
  ++round_;
  round_.notify_all();
  own_group = nullptr;
  take_parts(0);
  own_group = this;
  ++round_;
  wait_until(inside_, [](std::uint32_t helpers) { return helpers == 0; });
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void WorkerGroup::help(std::size_t seat) {
  for (std::uint32_t last = 0;;) {
    for (std::uint32_t loans = *loans_; seat <= loans; loans = *loans_) loans_->wait(loans);
    last = wait_until(round_, [&](std::uint32_t round) {
      return (round != last && round % 2 == 1) || is_dismissed_;
    });
    if (is_dismissed_) return;
    ++inside_;
    if (round_ == last && seat < seats_) {
      const StopScope scope({}, scope_);
      take_parts(seat);
    }
    if (--inside_ == 0) inside_.notify_one();
  }
}

void WorkerGroup::take_parts(std::size_t seat) {
  try {
    for (std::size_t step = 0; step < seats_; ++step) {
      Stretch& stretch = stretches_[(seat + step) % seats_];
      while (stretch.next.load(std::memory_order_relaxed) < stretch.end) {
        if (const std::size_t part = stretch.next++; part < stretch.end) (*task_)(part, seat);
      }
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    error_ = std::current_exception();
  }
}

}  // namespace mixwell::base
