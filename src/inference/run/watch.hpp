#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <stop_token>
#include <vector>

#include "inference/run/record.hpp"
#include "inference/samplers/sampler.hpp"

namespace mixwell::run {

// Watches a run from another thread: reports its progress, and pauses its chains when a checkpoint
// is due or the caller wants to stop. All that a run does by the clock is decided here.
class Watch {
 public:
  Watch(const SampleOptions& options, bool takes_checkpoints);

  void add(samplers::Heartbeat& heartbeat) { heartbeats_.push_back(&heartbeat); }
  // Does the work, and passes on what it throws.
  void over(const std::function<void()>& work);

  void enter(const char* stage);
  // Without waiting for a milestone.
  void stop();
  [[nodiscard]] std::stop_token stop_token() const { return stop_source_.get_token(); }
  [[nodiscard]] bool is_pausing() const { return is_pausing_; }
  [[nodiscard]] bool is_interrupted() const { return is_interrupted_; }

  // Seconds since the run began.
  [[nodiscard]] double now() const;
  // After a checkpoint; the chains had been running since `start`.
  void carry_on(double start);
  [[nodiscard]] Pauses pauses() const { return pauses_; }
  // Only in a long run is a checkpoint worth waiting for the disk.
  [[nodiscard]] bool wants_durability() const;

 private:
  void look();
  void pause();

  const SampleOptions& options_;
  bool takes_checkpoints_;
  std::vector<samplers::Heartbeat*> heartbeats_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<const char*> stage_ = "warm-up";
  std::atomic<double> next_checkpoint_;
  std::atomic<double> paused_at_ = 0;
  std::atomic<bool> is_pausing_ = false;
  std::atomic<bool> is_interrupted_ = false;
  double interrupted_at_ = 0;
  double next_report_;
  Pauses pauses_;
  std::mutex mutex_;
  std::stop_source stop_source_;
};

}  // namespace mixwell::run
