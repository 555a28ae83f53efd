#pragma once

#include <chrono>
#include <functional>

#include "apps/cli/command.hpp"
#include "mixwell/sample.hpp"

// What `sample` and `resume` share.
namespace mixwell::cli {

// Of "0.01" or "beta=0.01" each.
std::map<std::string, double> parse_mcse_limits(const std::vector<std::string>& texts);

// Calls `run`, which reads `options`, under a progress bar. Then prints the summary and the
// verdict.
Exit run_and_report(SampleOptions& options, const std::function<Fit()>& run, bool is_quiet,
                    std::chrono::steady_clock::time_point start);

}  // namespace mixwell::cli
