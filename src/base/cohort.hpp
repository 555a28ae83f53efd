#pragma once

// Tasks that meet to have like work done together: one pass over the data for every chain, one
// launch on a device, or one round for a pool of workers. Who comes to a meeting may depend on the
// clock, so no result may depend on it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/worker_group.hpp"

namespace mixwell::base {

// How long a meeting waits for a task that is busy elsewhere, while a core stands idle.
enum class Patience : std::uint8_t { Brief, Endless };

// As parallel_for, but each task has a thread of its own, and they take turns on `threads` cores.
// This thread serves their meetings, and shares that work out to the cores that they leave idle.
void run_cohort(std::size_t count, std::size_t threads, Patience patience,
                const std::function<void(std::size_t)>& task);

using Serve = std::function<void(std::span<void* const> requests)>;
void meet_untyped(const void* key, void* request, const Serve& serve);

// Waits for the cohort's other tasks that come with the same key. The `serve` of one of them is
// then called with all their requests, and what it throws comes back to each. Outside a cohort, the
// one request is served at once.
template <class Request, class ServeAll>
void meet(const void* key, Request& request, const ServeAll& serve) {
  meet_untyped(key, &request, [&serve](std::span<void* const> untyped) {
    std::vector<Request*> requests;
    requests.reserve(untyped.size());
    for (void* one : untyped) requests.push_back(static_cast<Request*>(one));
    serve(std::span<Request* const>(requests));
  });
}

// The same, for a key that does not settle which data a request is about. `serve` is called for
// each set of requests that are alike.
template <class Request, class AreAlike, class ServeAll>
void meet(const void* key, Request& request, const AreAlike& are_alike, const ServeAll& serve) {
  meet(key, request, [&](std::span<Request* const> requests) {
    std::vector<Request*> all(requests.begin(), requests.end());
    for (auto first = all.begin(); first != all.end();) {
      const auto last = std::partition(
          first + 1, all.end(), [&](const Request* other) { return are_alike(**first, *other); });
      serve(std::span<Request* const>(first, last));
      first = last;
    }
  });
}

// Those of the meeting that this thread is serving, or else one.
std::size_t meeting_cores();

// As share_out, for parts that every request needs: task(some of the requests, part, seat). A call
// has them all, unless that would leave cores idle.
template <class Request, class Work>
void share_out_requests(std::span<Request* const> requests, std::size_t parts, const Work& task) {
  if (parts == 0) return;
  const std::size_t teams = std::min(requests.size(), (meeting_cores() + parts - 1) / parts);
  share_out(teams * parts, [&](std::size_t k, std::size_t seat) {
    const std::size_t team = k / parts, part = k % parts;
    const std::size_t first = team * requests.size() / teams;
    task(requests.subspan(first, (team + 1) * requests.size() / teams - first), part,
         teams == 1 ? seat : part);
  });
}

struct CohortMember;

// While it lives, this thread goes to no meeting. A task needs one to evaluate anything under a
// lock: it would give up its core, and those that wait for the lock might then hold them all.
class Apart {
 public:
  Apart();
  Apart(const Apart&) = delete;
  Apart& operator=(const Apart&) = delete;
  ~Apart();

 private:
  CohortMember* member_;
};

// What share_out and borrow_core do on a task of a cohort, which has no helpers of its own. False,
// or null, if this is no such task or it would gain no core.
bool share_out_in_cohort(std::size_t parts, const PartTask& task);
std::shared_ptr<void> borrow_core_in_cohort();

}  // namespace mixwell::base
