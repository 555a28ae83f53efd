#pragma once

#include <functional>

#include "apps/cli/command.hpp"
#include "mixwell/sample.hpp"

// What `sample` and `resume` share.
namespace mixwell::cli {

// Compiles and runs. It calls its argument in between, from when Ctrl-C ends the run gracefully.
using Runner = std::function<Fit(const std::function<void()>& on_compiled)>;

// Calls `run`, which reads `options`, under a progress bar. Then prints the summary and the
// verdict.
Exit run_and_report(SampleOptions& options, bool is_quiet, const Runner& run);

}  // namespace mixwell::cli
