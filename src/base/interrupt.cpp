#include "base/interrupt.hpp"

#include <chrono>
#include <utility>

#include "mixwell/error.hpp"
#include "mixwell/task.hpp"

namespace mixwell {
namespace {
thread_local const StopScope* innermost_scope = nullptr;
}  // namespace

alignas(64) std::atomic<int> base::stopped_scopes = 0;

void StopScope::Announce::operator()() const {
  *has_announced = true;
  ++base::stopped_scopes;
}

StopScope::StopScope(std::stop_token token, const StopScope* outer)
    : token_(std::move(token)), outer_(outer), previous_(std::exchange(innermost_scope, this)) {
  callback_.emplace(token_, Announce{&has_announced_});
}

StopScope::~StopScope() {
  callback_.reset();
  if (has_announced_) --base::stopped_scopes;
  innermost_scope = previous_;
}

const StopScope* StopScope::current() { return innermost_scope; }

bool StopScope::is_stopped() const {
  return token_.stop_requested() || (outer_ != nullptr && outer_->is_stopped());
}

void check_stop() {
  if (base::stopped_scopes.load(std::memory_order_relaxed) == 0) return;
  if (innermost_scope != nullptr && innermost_scope->is_stopped()) throw Stopped{};
}

void watch(const std::function<void()>& work, const std::function<bool()>& on_progress) {
  std::stop_source source;
  Task working([&, outer = innermost_scope] {
    const StopScope scope(source.get_token(), outer);
    work();
  });
  try {
    while (!working.ends_within(std::chrono::milliseconds(50))) {
      if (!on_progress()) source.request_stop();
    }
  } catch (...) {
    source.request_stop();
    throw;
  }
  working.finish();
}

}  // namespace mixwell
