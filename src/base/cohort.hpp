#pragma once

// Tasks that meet to have like work done together: one pass over the data for every chain, one
// launch on a device, or one round for a pool of workers. Who comes to a meeting may depend on the
// clock, so no result may depend on it.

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

// What share_out and borrow_core do on a task of a cohort, which has no helpers of its own. False,
// or null, if this is no such task or no core is to spare.
bool share_out_in_cohort(std::size_t parts, const PartTask& task);
std::shared_ptr<void> borrow_core_in_cohort();

}  // namespace mixwell::base
