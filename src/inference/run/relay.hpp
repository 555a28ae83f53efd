#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "mixwell/target.hpp"
#include "mixwell/task.hpp"

namespace mixwell::run {

// Passes records to a spare thread in blocks, which takes them in order while more are made.
class Relay {
 public:
  Relay(std::size_t width, std::function<void(Values)> take)
      : width_(width), take_(std::move(take)) {}

  // `make` fills one record.
  template <class Make>
  void add(Make make) {
    if (filling_.size() < filled_ + width_) filling_.resize(2 * filled_ + width_);
    make(MutableValues(filling_).subspan(filled_, width_));
    filled_ += width_;
    consider_passing();
  }

  // Returns once every record has been taken. This and `add` pass on what `take` throws.
  void drain();

 private:
  using Clock = std::chrono::steady_clock;

  void consider_passing();
  void take_all(Values records) const;

  std::size_t width_;
  std::function<void(Values)> take_;
  std::vector<double> filling_, passed_;
  std::size_t filled_ = 0;
  Clock::time_point last_pass_ = Clock::now();
  // Last, so that the thread ends before its block does.
  mixwell::Task taking_;
};

}  // namespace mixwell::run
