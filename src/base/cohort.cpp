#include "base/cohort.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "base/parallel.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/task.hpp"

namespace mixwell::base {
namespace {

using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

// Further tasks wait for one of these threads.
constexpr std::size_t most_members = 512;

class Cohort;

}  // namespace

// A task's thread. It is running, at a meeting, or ready and waiting for a core.
struct CohortMember {
  Cohort& cohort;
  // Null for work that no other task shares.
  const void* key = nullptr;
  void* request = nullptr;
  const Serve* serve = nullptr;
  std::exception_ptr error{};
  bool is_running = false;
  std::condition_variable admitted{};
  Clock::time_point admission{};
  // Between meetings. The usual one is the shorter of the last two.
  Clock::duration last_absence{}, usual_absence{};
};

namespace {

using Member = CohortMember;

thread_local Member* own_membership = nullptr;
thread_local std::size_t cores_of_meeting = 1;

class Cohort {
 public:
  Cohort(std::size_t members, std::size_t threads, Patience patience)
      : threads_(threads), patience_(patience), members_(members), idle_cores_(threads) {
    running_.reserve(members);
  }

  // Meetings are held one at a time, so few parts keep more cores busy if each member runs its own.
  [[nodiscard]] bool would_help_with(std::size_t parts) const {
    return members_ < std::min(threads_, parts);
  }
  [[nodiscard]] const Loans& loans() const { return loans_; }

  void enter(Member& member) {
    Lock lock(mutex_);
    ready_.push_back(&member);
    admit();
    wait_for_core(member, lock);
  }

  void attend(Member& member) {
    Lock lock(mutex_);
    const Clock::duration absence = Clock::now() - member.admission;
    member.usual_absence = std::min(absence, member.last_absence);
    member.last_absence = absence;
    waiting_.push_back(&member);
    give_up_core(member);
    wait_for_core(member, lock);
  }

  void leave(Member& member) {
    const Lock lock(mutex_);
    --members_;
    give_up_core(member);
  }

  void do_without(std::size_t members) { members_ -= members; }

  // Until every member has left.
  void serve() {
    Cores cores{threads_, 1, threads_ - 1};
    WorkerGroup helpers(cores);
    Lock lock(mutex_);
    for (Clock::time_point since = Clock::now(); members_ > 0;) {
      if (const Clock::time_point due = next_meeting(); due > Clock::now()) {
        pause(lock, changed_, since, due);
      } else {
        hold(take_meeting(), helpers, lock);
        since = Clock::now();
      }
    }
  }

 private:
  void pause(Lock& lock, std::condition_variable& signal, Clock::time_point since,
             Clock::time_point until = Clock::time_point::max()) const {
    const bool has_spare_cores = members_ < std::min(threads_, thread_count(0));
    if (has_spare_cores && Clock::now() < since + longest_wait_awake) {
      lock.unlock();
      std::this_thread::yield();
      lock.lock();
    } else if (until == Clock::time_point::max()) {
      signal.wait(lock);
    } else {
      signal.wait_until(lock, until);
    }
  }

  void wait_for_core(Member& member, Lock& lock) const {
    for (const Clock::time_point since = Clock::now(); !member.is_running;)
      pause(lock, member.admitted, since);
  }

  void admit() {
    for (; idle_cores_ > 0 && !ready_.empty(); --idle_cores_, ready_.pop_front()) {
      Member& member = *running_.emplace_back(ready_.front());
      member.is_running = true;
      member.admission = Clock::now();
      member.admitted.notify_one();
    }
  }

  void give_up_core(Member& member) {
    member.is_running = false;
    std::erase(running_, &member);
    ++idle_cores_;
    admit();
    if (idle_cores_ > 0) changed_.notify_one();
  }

  [[nodiscard]] std::ptrdiff_t attendance(const Member* member) const {
    return member->key == nullptr ? 0 : std::ranges::count(waiting_, member->key, &Member::key);
  }

  // It waits for the tasks that are due back sooner than it would end. One that is late by half as
  // long is at something else, such as its generated quantities, and joins a later meeting.
  [[nodiscard]] Clock::time_point next_meeting() const {
    if (waiting_.empty() || idle_cores_ == 0) return Clock::time_point::max();
    if (waiting_.size() == members_ || std::ranges::count(waiting_, nullptr, &Member::key) > 0)
      return Clock::time_point::min();
    if (patience_ == Patience::Endless) return Clock::time_point::max();
    const Clock::time_point end = Clock::now() + last_duration_;
    Clock::time_point due = Clock::time_point::min();
    for (const Member* member : running_) {
      const Clock::time_point back = member->admission + member->usual_absence;
      if (back <= end) due = std::max(due, back + last_duration_ / 2);
    }
    return due;
  }

  // The smallest goes first, so that tasks which are out of step catch up with the rest.
  std::vector<Member*> take_meeting() {
    const Member* first =
        std::ranges::min(waiting_, {}, [this](const Member* member) { return attendance(member); });
    const auto stays = [first](const Member* member) {
      return first->key == nullptr ? member != first : member->key != first->key;
    };
    const auto leaving = std::stable_partition(waiting_.begin(), waiting_.end(), stays);
    std::vector<Member*> meeting(leaving, waiting_.end());
    waiting_.erase(leaving, waiting_.end());
    return meeting;
  }

  void hold(const std::vector<Member*>& meeting, WorkerGroup& helpers, Lock& lock) {
    const std::size_t cores = std::exchange(idle_cores_, 0);
    lock.unlock();
    const Clock::time_point start = Clock::now();
    std::exception_ptr error;
    try {
      std::vector<void*> requests(meeting.size());
      std::ranges::transform(meeting, requests.begin(), &Member::request);
      cores_of_meeting = cores - std::min<std::size_t>(*loans_, cores - 1);
      helpers.limit_seats(cores_of_meeting);
      (*meeting[0]->serve)(requests);
    } catch (...) {
      error = std::current_exception();
    }
    cores_of_meeting = 1;
    lock.lock();
    if (meeting[0]->key != nullptr) last_duration_ = Clock::now() - start;
    for (Member* member : meeting) {
      member->error = error;
      ready_.push_back(member);
    }
    idle_cores_ += cores;
    admit();
  }

  const std::size_t threads_;
  const Patience patience_;
  const Loans loans_ = no_loans();
  std::atomic<std::size_t> members_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t idle_cores_;
  std::vector<Member*> running_, waiting_;
  std::deque<Member*> ready_;
  Clock::duration last_duration_{};
};

class Membership {
 public:
  explicit Membership(Cohort& cohort) : member_{cohort} {
    cohort.enter(member_);
    own_membership = &member_;
  }
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;
  ~Membership() {
    own_membership = nullptr;
    member_.cohort.leave(member_);
  }

 private:
  Member member_;
};

}  // namespace

void run_cohort(std::size_t count, std::size_t threads, Patience patience,
                const std::function<void(std::size_t)>& task) {
  const std::size_t wanted = std::min(count, most_members);
  Cohort cohort(wanted, thread_count(threads), patience);
  const auto take_part = [&, outer = StopScope::current()](std::size_t first) {
    const StopScope scope({}, outer);
    const Membership membership(cohort);
    for (std::size_t i = first; i < count; i += wanted) task(i);
  };
  std::vector<Task> members;
  members.reserve(wanted);
  try {
    while (members.size() < wanted)
      members.emplace_back([&, first = members.size()] { take_part(first); });
  } catch (...) {
    // Those that did start cannot end unless they are served.
    cohort.do_without(wanted - members.size());
    cohort.serve();
    throw;
  }
  cohort.serve();
  for (Task& member : members) member.finish();
}

void meet_untyped(const void* key, void* request, const Serve& serve) {
  Member* member = own_membership;
  if (member == nullptr) return serve({&request, 1});
  member->key = key;
  member->request = request;
  member->serve = &serve;
  member->cohort.attend(*member);
  if (member->error) std::rethrow_exception(std::exchange(member->error, nullptr));
}

std::size_t meeting_cores() { return cores_of_meeting; }

Apart::Apart() : member_(std::exchange(own_membership, nullptr)) {}

Apart::~Apart() { own_membership = member_; }

bool share_out_in_cohort(std::size_t parts, const PartTask& task) {
  if (own_membership == nullptr || !own_membership->cohort.would_help_with(parts)) return false;
  meet_untyped(nullptr, nullptr, [&](std::span<void* const> /*none*/) { share_out(parts, task); });
  return true;
}

std::shared_ptr<void> borrow_core_in_cohort() {
  return own_membership == nullptr ? nullptr : borrow(own_membership->cohort.loans());
}

}  // namespace mixwell::base
