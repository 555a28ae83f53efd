#include "inference/run/watch.hpp"

#include <algorithm>
#include <cmath>
#include <future>

#include "mixwell/interrupt.hpp"
#include "mixwell/task.hpp"

namespace mixwell::run {
namespace {

// All in seconds.
constexpr double report_period = 0.05;
constexpr double shortest_interval = 2;
constexpr double usual_interval = 30;
constexpr double longest_interval = 600;
// For chains to reach a milestone, when the caller wants to stop.
constexpr double backoff = 0.3;

}  // namespace

Watch::Watch(const SampleOptions& options, bool takes_checkpoints)
    : options_(options),
      takes_checkpoints_(takes_checkpoints),
      next_checkpoint_(takes_checkpoints ? options.checkpoint_seconds.value_or(shortest_interval)
                                         : HUGE_VAL),
      next_report_(report_period) {}

void Watch::over(const std::function<void()>& work) {
  if (!options_.on_progress && !takes_checkpoints_) return work();
  std::packaged_task<void()> task([&, outer = StopScope::current()] {
    const StopScope scope({}, outer);
    work();
  });
  std::future<void> done = task.get_future();
  const std::chrono::duration<double> period(
      std::clamp(options_.checkpoint_seconds.value_or(report_period), 1e-4, report_period));
  const auto watch = [&] {
    try {
      while (done.wait_for(period) != std::future_status::ready) look();
    } catch (...) {
      stop();
      throw;
    }
  };
  if (options_.runs_on_caller || !options_.on_progress) {
    std::future<void> watching = std::async(std::launch::async, watch);
    task();
    watching.get();
  } else {
    const mixwell::Task working(std::ref(task));
    watch();
  }
  done.get();
}

void Watch::look() {
  const double time = now();
  if (options_.on_progress && time >= next_report_) {
    next_report_ = time + 0.9 * report_period;
    double total = 0;
    for (const samplers::Heartbeat* heartbeat : heartbeats_) total += heartbeat->fraction();
    const Progress progress{stage_.load(), total / static_cast<double>(heartbeats_.size())};
    if (!options_.on_progress(progress) && !is_interrupted_.exchange(true)) interrupted_at_ = time;
  }
  if (is_interrupted_) {
    pause();
    if (!takes_checkpoints_ || time >= interrupted_at_ + backoff) stop();
  } else if (time >= next_checkpoint_) {
    next_checkpoint_ = HUGE_VAL;
    paused_at_ = time;
    pause();
  }
}

void Watch::carry_on(double start) {
  // A chain may have paused before the last heartbeat was told to.
  const std::scoped_lock lock(mutex_);
  is_pausing_ = false;
  for (samplers::Heartbeat* heartbeat : heartbeats_) heartbeat->set_pause(false);
  const double time = now();
  const double cost = time - std::max(start, paused_at_.load());
  pauses_ = {pauses_.count + 1, pauses_.seconds + cost};
  const double usual = std::clamp(time / 10, shortest_interval, usual_interval);
  next_checkpoint_ =
      time + options_.checkpoint_seconds.value_or(std::clamp(100 * cost, usual, longest_interval));
}

void Watch::enter(const char* stage) {
  for (samplers::Heartbeat* heartbeat : heartbeats_) heartbeat->set_fraction(0);
  stage_ = stage;
}

void Watch::pause() {
  const std::scoped_lock lock(mutex_);
  is_pausing_ = true;
  for (samplers::Heartbeat* heartbeat : heartbeats_) heartbeat->set_pause(true);
}

void Watch::stop() {
  for (samplers::Heartbeat* heartbeat : heartbeats_) heartbeat->stop();
  stop_source_.request_stop();
}

double Watch::now() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

bool Watch::wants_durability() const { return now() >= usual_interval; }

}  // namespace mixwell::run
