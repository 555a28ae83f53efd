#pragma once

#include <chrono>
#include <string>

#include "mixwell/sample.hpp"

namespace mixwell::cli {

// While it lives, shows a run's progress on a terminal and turns the first Ctrl-C or SIGTERM into a
// request to stop. A later one ends the program as usual.
class ProgressBar {
 public:
  // Lines suit the log of a job, and grow rarer with time. A bar is drawn only on a terminal.
  enum class Style : std::uint8_t { none, lines, in_place };

  explicit ProgressBar(Style style);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Serves as SampleOptions::on_progress.
  bool update(const Progress& progress);

 private:
  Style style_;
  double next_line_ = 2;
  bool has_drawn_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace mixwell::cli
