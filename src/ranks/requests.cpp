#include "ranks/requests.hpp"

#include <thread>
#include <utility>

#include "mixwell/interrupt.hpp"

// A message's last byte says what it is, so that a long one need not be copied.
namespace mixwell::ranks {
namespace {

enum class Answer : std::uint8_t { report, result, failure };

// It may overtake the request that it is meant for, or come after that has ended.
struct Signal {
  enum class Kind : std::uint8_t { pause, stop, end };
  Kind kind;
  std::uint64_t request;

  void persist(base::Archive& archive) { archive(kind, request); }
};

template <class Kind>
std::string marked(std::string bytes, Kind kind) {
  bytes.push_back(static_cast<char>(kind));
  return bytes;
}

template <class Kind>
Kind take_mark(std::string& bytes) {
  const auto kind = static_cast<Kind>(bytes.back());
  bytes.pop_back();
  return kind;
}

}  // namespace

void Worker::send(Request request, std::string bytes) {
  job_->send(rank_, kRequest, marked(std::move(bytes), request));
}

void Worker::ask(Request request, std::string bytes) {
  ++requests_;
  is_busy_ = true;
  is_paused_ = is_stopped_ = false;
  send(request, std::move(bytes));
}

std::optional<Worker::Reply> Worker::poll() {
  std::optional<std::string> bytes = job_->receive(rank_, kReply);
  if (!bytes) return std::nullopt;
  const auto answer = take_mark<Answer>(*bytes);
  is_busy_ = answer == Answer::report;
  if (answer == Answer::failure) {
    Failure failure;
    base::unpack(*bytes, failure);
    failure.raise();
  }
  return Reply{std::move(*bytes), !is_busy_};
}

std::string Worker::await() {
  for (const Backoff backoff;; backoff.wait()) {
    if (std::optional<Reply> reply = poll()) return std::move(reply->bytes);
    check_stop();
  }
}

void Worker::tell(std::string remark) { send(Request::remark, std::move(remark)); }

void Worker::pause() {
  if (!is_busy_ || std::exchange(is_paused_, true)) return;
  job_->send(rank_, kSignal, base::pack(Signal{Signal::Kind::pause, requests_}));
}

void Worker::stop() {
  if (!is_busy_ || std::exchange(is_stopped_, true)) return;
  job_->send(rank_, kSignal, base::pack(Signal{Signal::Kind::stop, requests_}));
}

void Worker::abandon() {
  stop();
  while (is_busy_) {
    std::string bytes = ranks::await(*job_, rank_, kReply);
    is_busy_ = take_mark<Answer>(bytes) == Answer::report;
  }
}

void Worker::dismiss(std::string last_word) {
  abandon();
  job_->send(rank_, kSignal, base::pack(Signal{Signal::Kind::end, 0}));
  send(Request::dismissal, std::move(last_word));
}

RequestScope::~RequestScope() {
  for (Worker& rank : ranks_) rank.stop();
  for (Worker& rank : ranks_) rank.abandon();
}

std::string Coordinator::serve(const Duties& duties) {
  const std::jthread watcher([&] { watch(duties); });
  while (true) {
    std::string bytes = await(job_, rank_, kRequest);
    const auto request = take_mark<Request>(bytes);
    if (request == Request::dismissal) return bytes;
    if (request == Request::remark) continue;  // its work has failed
    std::unique_lock lock(mutex_);
    ++requests_;
    under_way_ = request;
    if (stop_source_.stop_requested()) stop_source_ = {};
    const StopScope scope(stop_source_.get_token());
    lock.unlock();
    try {
      bytes = marked(duties.answer(request, bytes), Answer::result);
    } catch (...) {
      bytes = marked(base::pack(Failure::caught()), Answer::failure);
    }
    lock.lock();
    under_way_.reset();
    lock.unlock();
    job_.send(rank_, kReply, bytes);
  }
}

void Coordinator::watch(const Duties& duties) {
  constexpr std::chrono::milliseconds period(5);
  std::uint64_t paused = 0;
  std::uint64_t stopped = 0;
  for (;; std::this_thread::sleep_for(period)) {
    while (const std::optional<std::string> bytes = job_.receive(rank_, kSignal)) {
      Signal signal{};
      base::unpack(*bytes, signal);
      if (signal.kind == Signal::Kind::end) return;
      (signal.kind == Signal::Kind::pause ? paused : stopped) = signal.request;
    }
    const std::scoped_lock lock(mutex_);
    if (!under_way_) continue;
    if (stopped == requests_) stop_source_.request_stop();
    if (duties.attend) duties.attend(*under_way_, paused == requests_, stopped == requests_);
  }
}

void Coordinator::report(const std::function<std::string()>& compose) {
  const std::scoped_lock lock(sending_);
  job_.send(rank_, kReply, marked(compose(), Answer::report));
}

std::string Coordinator::listen() {
  for (const Backoff backoff;; backoff.wait()) {
    if (std::optional<std::string> bytes = job_.receive(rank_, kRequest)) {
      bytes->pop_back();
      return std::move(*bytes);
    }
    check_stop();
  }
}

}  // namespace mixwell::ranks
