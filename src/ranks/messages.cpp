#include "ranks/messages.hpp"

#include <algorithm>
#include <thread>

#include "mixwell/error.hpp"

namespace mixwell::ranks {

using namespace std::chrono_literals;

void Backoff::wait() const {
  const auto waited = std::chrono::steady_clock::now() - start_;
  if (waited > 10ms) {
    std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 100, 5ms));
  } else if (waited > 20us) {
    std::this_thread::yield();
  }
}

std::string await(Communicator& job, std::size_t from, Tag tag) {
  for (const Backoff backoff;; backoff.wait()) {
    if (std::optional<std::string> message = job.receive(from, tag)) return std::move(*message);
  }
}

Failure Failure::caught() {
  try {
    throw;
  } catch (const InputError& error) {
    return {Kind::input, error.what()};
  } catch (const std::bad_alloc&) {
    return {Kind::memory};
  } catch (const Stopped&) {
    return {Kind::stop};
  } catch (const std::exception& error) {
    return {Kind::run, error.what()};
  } catch (...) {
    return {Kind::run, "something was thrown that is not a std::exception"};
  }
}

void Failure::raise() const {
  if (kind == Kind::input) throw InputError(message);
  if (kind == Kind::run) throw RunError(message);
  if (kind == Kind::memory) throw std::bad_alloc();
  if (kind == Kind::stop) throw Stopped{};
}

std::vector<std::string> gather(Communicator* job, const std::function<std::string()>& work) {
  if (size_of(job) == 1) return {work()};
  std::vector<std::string> results(job->size());
  std::exception_ptr own_error;
  Failure failure;
  try {
    results[0] = work();
  } catch (...) {
    own_error = std::current_exception();
    failure = Failure::caught();
  }
  if (job->rank() > 0) {
    job->send(0, kGathering, base::pack(failure, results[0]));
    base::unpack(await(*job, 0, kGathering), failure, results);
  } else {
    for (std::size_t rank = 1; rank < job->size(); ++rank) {
      Failure theirs;
      base::unpack(await(*job, rank, kGathering), theirs, results[rank]);
      if (failure.kind != Failure::Kind::none) continue;
      failure = {theirs.kind, "on rank " + std::to_string(rank) + ": " + theirs.message};
    }
    const std::string outcome = base::pack(failure, results);
    for (std::size_t rank = 1; rank < job->size(); ++rank) job->send(rank, kGathering, outcome);
    if (own_error) std::rethrow_exception(own_error);
  }
  failure.raise();
  return results;
}

void together(Communicator* job, const std::function<void()>& work) {
  gather(job, [&] {
    work();
    return std::string();
  });
}

}  // namespace mixwell::ranks
