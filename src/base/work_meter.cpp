#include "base/work_meter.hpp"

#include <utility>

namespace mixwell::base {
namespace {
thread_local WorkMeter* innermost_meter = nullptr;
}  // namespace

WorkMeter::WorkMeter(std::int64_t allowance)
    : allowance_(allowance), previous_(std::exchange(innermost_meter, this)) {}

WorkMeter::~WorkMeter() { innermost_meter = previous_; }

WorkMeter* WorkMeter::current() { return innermost_meter; }

bool spend_work(std::int64_t work) {
  return innermost_meter == nullptr || innermost_meter->spend(work);
}

}  // namespace mixwell::base
