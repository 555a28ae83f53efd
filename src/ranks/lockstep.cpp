#include "ranks/lockstep.hpp"

#include <utility>

#include "mixwell/error.hpp"

namespace mixwell::ranks {
namespace {
thread_local Lockstep* current = nullptr;
}  // namespace

Lockstep::Suspension::Suspension() : suspended(std::exchange(current, nullptr)) {}
Lockstep::Suspension::~Suspension() { current = suspended; }

Lockstep::Lockstep(std::span<Worker> members) : members_(members), ranks_(members.size() + 1) {
  current = this;
}

Lockstep::Lockstep(Coordinator& first, std::size_t position, std::size_t ranks)
    : first_(&first), position_(position), ranks_(ranks) {
  current = this;
}

Lockstep::~Lockstep() { current = nullptr; }

bool Lockstep::share(const Loop& loop) try {
  raise();
  const std::size_t ranks = std::min(ranks_, loop.parts);
  const Stretch own = position_ < ranks ? share_of(loop.parts, position_, ranks) : Stretch{};
  const double seconds = seconds_of([&] { loop.run(own); });
  if (first_ != nullptr) {
    if (own.size() > 0)
      first_->report([&] { return base::pack(std::bind_front(loop.persist_parts, own)); });
    base::unpack(first_->listen(), loop.persist_result);
    return true;
  }
  tally_.seconds += seconds * static_cast<double>(loop.parts) / static_cast<double>(own.size());
  ++tally_.loops;
  tally_.words += loop.words;
  for (std::size_t k = 1; k < ranks; ++k) {
    const std::string bytes = members_[k - 1].await();
    if (!members_[k - 1].is_busy())
      throw RunError("two ranks took different ways through the program");
    base::unpack(bytes, std::bind_front(loop.persist_parts, share_of(loop.parts, k, ranks)));
  }
  loop.combine();
  const std::string result = members_.empty() ? "" : base::pack(loop.persist_result);
  for (Worker& member : members_) member.tell(result);
  return true;
} catch (...) {
  error_ = std::current_exception();
  return false;
}

void Lockstep::raise() const {
  if (error_) std::rethrow_exception(error_);
}

}  // namespace mixwell::ranks
