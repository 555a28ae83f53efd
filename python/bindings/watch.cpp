#include "watch.hpp"

#include <chrono>
#include <utility>

#include "mixwell/error.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/task.hpp"

namespace mixwell::python {
namespace {

// The innermost watch whose work runs on this thread.
thread_local Watch* current = nullptr;

std::mutex print_mutex;
std::string printed;

// Returns what the work threw, if anything.
std::exception_ptr attempt(const std::function<void()>& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

void queue_print(std::string_view line) {
  const std::scoped_lock lock(print_mutex);
  printed += line;
}

void flush_prints(nb::handle show) {
  std::string text;
  if (const std::scoped_lock lock(print_mutex); true) text.swap(printed);
  if (text.empty()) return;
  if (show) show("", 0.0);
  nb::builtins()["print"](to_python(text), nb::arg("end") = "", nb::arg("flush") = true);
}

void run_released(const std::function<void()>& work) {
  std::exception_ptr failure;
  if (const nb::gil_scoped_release released; true) failure = attempt(work);
  flush_prints();
  if (failure) std::rethrow_exception(failure);
}

Watch::Watch(const Fields& options)
    : show_(options.find("show")),
      is_on_caller_(options.get<bool>("on_caller")),
      has_pool_(options.get<bool>("has_pool")) {}

void Watch::run(const std::function<void()>& work) {
  const auto stoppable = [&] {
    const StopScope scope(stop_.get_token());
    work();
  };
  const std::exception_ptr failure =
      attempt([&] { is_on_caller_ ? run_on_caller(stoppable) : run_apart(stoppable); });
  flush_prints(show_);
  if (failure) std::rethrow_exception(failure);
}

void Watch::run_on_caller(const std::function<void()>& work) {
  Watch* const outer = std::exchange(current, this);
  std::optional<nb::gil_scoped_release> released;
  if (has_pool_) released.emplace();
  const std::exception_ptr failure = attempt(work);
  current = outer;
  if (failure) std::rethrow_exception(failure);
}

void Watch::run_apart(const std::function<void()>& work) {
  Task working([&] {
    // Otherwise each call into Python would make and destroy this thread's state.
    const nb::gil_scoped_acquire known_to_python;
    const nb::gil_scoped_release released;
    work();
  });
  const auto wait = [&] {
    const nb::gil_scoped_release released;
    return working.ends_within(std::chrono::milliseconds(25));
  };
  std::optional<nb::python_error> raised;
  while (!wait()) {
    try {
      if (!raised) serve();
    } catch (const nb::python_error& error) {
      stop_.request_stop();
      if (!error.matches(PyExc_KeyboardInterrupt)) raised.emplace(error);
    }
  }
  if (raised) throw std::move(*raised);
  working.finish();
}

void Watch::serve() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  flush_prints(show_);
  if (!has_news_.exchange(false) || !show_) return;
  std::unique_lock lock(mutex_);
  const std::string stage = stop_.stop_requested() ? "stopping" : stage_;
  const double fraction = fraction_;
  lock.unlock();
  show_(to_python(stage), fraction);
}

bool Watch::note(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  stage_ = progress.stage;
  fraction_ = progress.fraction;
  has_news_ = true;
  return !stop_.stop_requested();
}

void Watch::before_user() {
  if (current == nullptr) return;
  if (current->stop_.stop_requested()) throw Stopped{};
  if (current->has_news_.load(std::memory_order_relaxed)) current->serve();
  // A function written in C would never look for them.
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void Watch::rethrow_from_user(const nb::python_error& error) {
  if (current == nullptr || !error.matches(PyExc_KeyboardInterrupt)) throw UserError(error);
  current->stop_.request_stop();
  throw Stopped{};
}

}  // namespace mixwell::python
