#include "inference/samplers/rounds.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

#include "mixwell/interrupt.hpp"
#include "mixwell/task.hpp"
#include "mixwell/threads.hpp"

namespace mixwell::samplers {
namespace {

// Further tasks wait for one of these threads.
constexpr std::size_t most_at_once = 512;

class Rounds {
 public:
  Rounds(const Density::Pool& pool, std::size_t members) : pool_(pool), members_(members) {}

  [[nodiscard]] const Density::Pool& pool() const { return pool_; }

  void evaluate(std::span<Density::Call> calls) {
    std::future<void> answered;
    if (const std::scoped_lock lock(mutex_); true) {
      answered = requests_.emplace_back(Request{calls}).answered.get_future();
      changed_.notify_one();
    }
    answered.get();
  }

  void leave() {
    const std::scoped_lock lock(mutex_);
    --members_;
    changed_.notify_one();
  }

  // Until every member has left.
  void serve() {
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return requests_.size() == members_; });
      if (members_ == 0) return;
      std::vector<Request> round = std::exchange(requests_, {});
      lock.unlock();
      answer(round);
    }
  }

 private:
  struct Request {
    std::span<Density::Call> calls;
    std::promise<void> answered{};
  };

  void answer(std::vector<Request>& round) const {
    std::vector<Density::Call> all;
    try {
      for (const Request& request : round)
        all.insert(all.end(), request.calls.begin(), request.calls.end());
      pool_(all);
    } catch (...) {
      for (Request& request : round) request.answered.set_exception(std::current_exception());
      return;
    }
    auto next = all.begin();
    for (Request& request : round) {
      for (Density::Call& call : request.calls) call = std::move(*next++);
      request.answered.set_value();
    }
  }

  const Density::Pool& pool_;
  std::size_t members_;
  std::vector<Request> requests_;
  std::mutex mutex_;
  std::condition_variable changed_;
};

thread_local Rounds* joined = nullptr;

struct Membership {
  explicit Membership(Rounds& rounds) { joined = &rounds; }
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;
  ~Membership() { std::exchange(joined, nullptr)->leave(); }
};

const Density::Pool* pool_of(const Target& target) {
  const auto* density = dynamic_cast<const Density*>(&target);
  return density != nullptr && density->pool() ? &density->pool() : nullptr;
}

}  // namespace

bool is_pooled(const Target& target) { return pool_of(target) != nullptr; }

void side_by_side(const Target& target, std::size_t count, std::size_t threads,
                  const std::function<void(std::size_t)>& task) {
  const Density::Pool* pool = pool_of(target);
  if (pool == nullptr) return parallel_for(count, threads, task);
  const std::size_t wanted = std::min(count, most_at_once);
  Rounds rounds(*pool, wanted);
  const auto take_part = [&, outer = StopScope::current()](std::size_t first) {
    const StopScope scope({}, outer);
    const Membership membership(rounds);
    for (std::size_t i = first; i < count; i += wanted) task(i);
  };
  std::vector<Task> members;
  members.reserve(wanted);
  try {
    while (members.size() < wanted)
      members.emplace_back([&, first = members.size()] { take_part(first); });
  } catch (...) {
    // Those that did start cannot end unless they are served.
    for (std::size_t i = members.size(); i < wanted; ++i) rounds.leave();
    rounds.serve();
    throw;
  }
  rounds.serve();
  for (Task& member : members) member.finish();
}

void evaluate_in(const Density::Pool& pool, std::span<Density::Call> calls) {
  if (calls.empty()) return;
  joined != nullptr && &joined->pool() == &pool ? joined->evaluate(calls) : pool(calls);
}

}  // namespace mixwell::samplers
