#pragma once

// What every exchange between ranks is made of. A null communicator is a job of one rank.

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "base/archive.hpp"
#include "mixwell/communicator.hpp"

namespace mixwell::ranks {

enum Tag : std::uint8_t { kGathering, kRequest, kReply, kSignal };

inline std::size_t rank_in(const Communicator* job) { return job != nullptr ? job->rank() : 0; }
inline std::size_t size_of(const Communicator* job) { return job != nullptr ? job->size() : 1; }

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// For a loop that looks for a message. Waking takes longer than a message does, so it sleeps only
// once it has waited for long, and then for a small share of that.
class Backoff {
 public:
  void wait() const;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

std::string await(Communicator& job, std::size_t from, Tag tag);

// An exception, in a form that can be sent.
struct Failure {
  enum class Kind : std::uint8_t { none, input, run, memory, stop };

  // Of the exception that is being handled.
  static Failure caught();
  // Does nothing if there was no failure.
  void raise() const;

  void persist(base::Archive& archive) { archive(kind, message); }

  Kind kind = Kind::none;
  std::string message{};
};

// Every rank calls these, and does the work. If that throws anywhere, the first such rank's
// exception comes out everywhere. Otherwise each gets the results of all, by rank.
std::vector<std::string> gather(Communicator* job, const std::function<std::string()>& work);
void together(Communicator* job, const std::function<void()>& work);

// Gives every rank the first one's value.
template <class Value>
void take_from_first(Communicator* job, Value& value) {
  if (size_of(job) > 1) base::unpack(gather(job, [&] { return base::pack(value); })[0], value);
}

}  // namespace mixwell::ranks
