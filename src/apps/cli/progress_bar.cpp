#include "apps/cli/progress_bar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>

#include "apps/cli/terminal.hpp"

namespace mixwell::cli {
namespace {

constexpr std::size_t bar_length = 30;

// Programs such as `timeout` deliver one request twice.
constexpr std::int64_t repeat_ms = 500;

// When the first request to stop came, or zero.
std::atomic<std::int64_t> interrupted_ms = 0;

void on_signal(int signal) {
  const std::int64_t now =
      std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  std::int64_t first = 0;
  if (interrupted_ms.compare_exchange_strong(first, now) || now - first < repeat_ms) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void handle_with(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

}  // namespace

// A pager or `tee` at the end of a pipe shares the terminal, and would be drawn over.
ProgressBar::ProgressBar(Style style)
    : style_(style != Style::in_place || (is_terminal(stdout) && is_terminal(stderr))
                 ? style
                 : Style::none) {
  handle_with(on_signal);
}

ProgressBar::~ProgressBar() {
  handle_with(SIG_DFL);
  if (has_drawn_) std::fputs("\r\033[K", stderr);
}

bool ProgressBar::update(const Progress& progress) {
  const bool is_interrupted = interrupted_ms != 0;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  if (style_ == Style::lines && elapsed.count() >= next_line_) {
    fmt::print(stderr, "{} {:.0f}%, after {:.0f} s\n", progress.stage, 100 * progress.fraction,
               elapsed.count());
    next_line_ = elapsed.count() + std::clamp(elapsed.count() / 4, 2.0, 600.0);
  } else if (style_ == Style::in_place) {
    const auto filled = static_cast<std::size_t>(progress.fraction * bar_length);
    fmt::print(stderr, "\r{:<8} [{:<{}}] {:3.0f}%  {:.1f} s\033[K",
               is_interrupted ? "stopping" : progress.stage, std::string(filled, '#'), bar_length,
               100 * progress.fraction, elapsed.count());
    has_drawn_ = true;
  }
  return !is_interrupted;
}

}  // namespace mixwell::cli
