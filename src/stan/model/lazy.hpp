#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "base/cohort.hpp"
#include "mixwell/interrupt.hpp"

namespace mixwell::model {

// A value that is made on first use, by whichever thread comes first.
template <class T>
class Lazy {
 public:
  explicit Lazy(std::function<T()> make) : make_(std::move(make)) {}

  const T& operator*() const {
    if (!is_made_.load(std::memory_order_acquire)) [[unlikely]]
      make();
    return *value_;
  }
  const T* operator->() const { return &**this; }

 private:
  [[gnu::cold, gnu::noinline]] void make() const {
    // The thread that is making it may be in an endless loop.
    std::unique_lock lock(mutex_, std::defer_lock);
    while (!lock.try_lock_for(std::chrono::milliseconds(50))) check_stop();
    const base::Apart apart;
    if (!value_) value_.emplace(make_());
    is_made_.store(true, std::memory_order_release);
  }

  std::function<T()> make_;
  mutable std::timed_mutex mutex_;
  mutable std::atomic<bool> is_made_ = false;
  mutable std::optional<T> value_;
};

}  // namespace mixwell::model
