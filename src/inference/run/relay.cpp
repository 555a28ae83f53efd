#include "inference/run/relay.hpp"

#include <utility>

#include "base/worker_group.hpp"
#include "mixwell/interrupt.hpp"

namespace mixwell::run {
namespace {

constexpr std::size_t max_block_values = 1 << 17;
// A shorter block is not worth starting a thread for.
constexpr std::chrono::microseconds least_time(300);
constexpr std::size_t records_for_each_look = 16;

}  // namespace

void Relay::consider_passing() {
  if (filled_ < max_block_values) {
    if (filled_ % (records_for_each_look * width_) != 0 || Clock::now() < last_pass_ + least_time) {
      return;
    }
    if (!taking_.ends_within({})) return;
  }
  const std::size_t count = std::exchange(filled_, 0);
  taking_.finish();
  passed_.swap(filling_);
  taking_ = mixwell::Task(
      [this, count, outer = StopScope::current(), loan = base::borrow_core()]() mutable {
        const std::shared_ptr<void> until_done = std::move(loan);
        const StopScope scope({}, outer);
        take_all(Values(passed_).first(count));
      });
  last_pass_ = Clock::now();
}

void Relay::drain() {
  const std::size_t count = std::exchange(filled_, 0);
  taking_.finish();
  take_all(Values(filling_).first(count));
}

void Relay::take_all(Values records) const {
  for (; !records.empty(); records = records.subspan(width_)) take_(records.first(width_));
}

}  // namespace mixwell::run
