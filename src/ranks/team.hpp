#pragma once

#include <atomic>
#include <cmath>
#include <map>
#include <memory>

#include "mixwell/target.hpp"
#include "ranks/lockstep.hpp"

namespace mixwell::ranks {

// A rank that runs chains, and the members that help it. All take part in the first work of
// a kind. After that, how many do follows from the clock, so the result must not depend on it.
class Team {
 public:
  // Items that any rank can do.
  struct Work {
    Request request;
    std::size_t count;
    std::function<void(Stretch)> do_here;
    std::function<std::string(Stretch)> pack;
    std::function<void(Stretch, std::string_view)> unpack;
  };

  // Only ranks whose processors are alike cut a loop into the same parts.
  Team(Communicator* job, Stretch ranks, bool are_alike);

  [[nodiscard]] bool has_members() const { return !members_.empty(); }
  // Whether any of them was ever worth asking twice.
  [[nodiscard]] bool has_shared() const { return has_shared_; }

  // Lends the members to one thread at a time. No request outlasts the loan.
  template <class Use>
  auto with_members(const Use& use) {
    const Loan loan(*this);
    return use(std::span(members_));
  }
  [[nodiscard]] std::span<Worker> members() { return members_; }

  void share(const Work& work);

  // Shares the large loops of one evaluation. An empty gradient is not wanted.
  double evaluate_together(Workspace& workspace, Values point, MutableValues gradient);

  // Throws InputError unless each member finds this log density at this point.
  void require_agreement(Values point, double log_density);

  // The same target, whose batches and large loops the members share.
  std::unique_ptr<Workspace> spread(std::unique_ptr<Workspace> workspace);

 private:
  class Loan {
   public:
    explicit Loan(Team& team) : team_(team), lock_(team.mutex_), requests_(team.members_) {
      team.is_lent_ = true;
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { team_.is_lent_ = false; }

   private:
    Team& team_;
    std::scoped_lock<std::mutex> lock_;
    RequestScope requests_;
  };

  struct LastEvaluation {
    Lockstep::Tally tally;
    std::atomic<bool> has_no_loops = false;
  };

  double round_trip();

  bool are_alike_;
  std::vector<Worker> members_;
  std::mutex mutex_;
  std::atomic<bool> is_lent_ = false;
  double round_trip_ = HUGE_VAL;
  LastEvaluation last_value_, last_gradient_;
  // For one item, as last measured.
  std::map<Request, double> seconds_;
  bool has_shared_ = false;
};

// A member's answer to what a Team asks of its target.
std::string answer_with(Workspace& workspace, Coordinator& coordinator, Request request,
                        std::string_view bytes);

// Whether the target has this log density at this point, as far as can be told.
bool recognises(Workspace& workspace, Values point, double log_density);
[[noreturn]] void refuse_other_density(std::size_t rank);

// Independent pieces of a chain's work. A subtask has a method `persist`, which covers all that
// `work` reads and writes; on a member, Sampler::subtask_handler does that work.
template <class Subtask, class Work>
void run_subtasks(Team* team, std::span<Subtask> subtasks, const Work& work) {
  const auto do_here = [&](Stretch some) {
    for (Subtask& subtask : subtasks.subspan(some.first, some.size())) work(subtask);
  };
  if (team == nullptr) return do_here({0, subtasks.size()});
  const auto each = [&](Stretch some) {
    return [&subtasks, some](base::Archive& archive) {
      for (Subtask& subtask : subtasks.subspan(some.first, some.size())) archive(subtask);
    };
  };
  team->share({Request::subtasks, subtasks.size(), do_here,
               [&](Stretch some) { return base::pack(each(some)); },
               [&](Stretch some, std::string_view bytes) { base::unpack(bytes, each(some)); }});
}

template <class Subtask, class Work>
std::string answer_subtasks(std::string_view bytes, const Work& work) {
  base::Archive given(bytes);
  base::Archive done;
  while (!given.is_exhausted()) {
    Subtask subtask;
    given(subtask);
    work(subtask);
    done(subtask);
  }
  return std::move(done).bytes();
}

}  // namespace mixwell::ranks
