#pragma once

// Every rank but the first has one coordinator, and does what that asks, a request at a time.

#include <mutex>
#include <optional>
#include <span>
#include <stop_token>

#include "ranks/messages.hpp"

namespace mixwell::ranks {

enum class Request : std::uint8_t {
  // The coordinator's last word.
  dismissal,
  // Not a request, but something for the one that is under way.
  remark,
  echo,
  preparation,
  chains,
  recognition,
  densities,
  subtasks,
  lockstep,
  shards,
  explanation,
  edge,
};

// A coordinator's end of the line. One thread uses it at a time.
class Worker {
 public:
  struct Reply {
    std::string bytes;
    // Otherwise it is a report on the way.
    bool is_last;
  };

  Worker(Communicator& job, std::size_t rank) : job_(&job), rank_(rank) {}

  [[nodiscard]] std::size_t rank() const { return rank_; }
  [[nodiscard]] bool is_busy() const { return is_busy_; }

  void ask(Request request, std::string bytes = {});
  // These throw what the work threw. The second also throws Stopped, when this thread is.
  std::optional<Reply> poll();
  std::string await();

  // For the work that is under way, if any.
  void tell(std::string remark);
  void pause();
  void stop();
  // Stops it, and waits until it has ended.
  void abandon();

  void dismiss(std::string last_word);

 private:
  void send(Request request, std::string bytes);

  Communicator* job_;
  std::size_t rank_;
  std::uint64_t requests_ = 0;
  bool is_busy_ = false;
  bool is_paused_ = false;
  bool is_stopped_ = false;
};

// However its scope is left, no request to these ranks is then under way.
class RequestScope {
 public:
  explicit RequestScope(std::span<Worker> ranks) : ranks_(ranks) {}
  RequestScope(const RequestScope&) = delete;
  RequestScope& operator=(const RequestScope&) = delete;
  ~RequestScope();

 private:
  std::span<Worker> ranks_;
};

// The other end.
class Coordinator {
 public:
  struct Duties {
    // Runs in a StopScope that the coordinator can stop.
    std::function<std::string(Request, std::string_view)> answer;
    // Called every few milliseconds meanwhile, on another thread.
    std::function<void(Request, bool is_paused, bool is_stopped)> attend{};
  };

  Coordinator(Communicator& job, std::size_t rank) : job_(job), rank_(rank) {}

  // Returns the last word.
  std::string serve(const Duties& duties);

  // During an answer, from any thread. Reports arrive in the order in which they were composed.
  void report(const std::function<std::string()>& compose);
  // During an answer, waits for a remark. Throws Stopped.
  std::string listen();

 private:
  void watch(const Duties& duties);

  Communicator& job_;
  std::size_t rank_;
  std::mutex sending_;
  // Guards the rest.
  std::mutex mutex_;
  std::uint64_t requests_ = 0;
  std::optional<Request> under_way_;
  std::stop_source stop_source_;
};

}  // namespace mixwell::ranks
