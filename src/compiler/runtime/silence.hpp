#pragma once

#include <utility>

namespace mixwell::runtime {

// While one lives, programs on this thread print nothing. It is for evaluations that only repeat
// another.
class Silence {
 public:
  Silence() : was_held_(std::exchange(held(), true)) {}
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence() { held() = was_held_; }

  static bool is_held() { return held(); }

 private:
  static bool& held() {
    thread_local bool value = false;
    return value;
  }

  bool was_held_;
};

}  // namespace mixwell::runtime
