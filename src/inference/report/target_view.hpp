#pragma once

#include "mixwell/json.hpp"
#include "mixwell/report.hpp"

namespace mixwell::report {

// The true density beside the draws, and the method at work. Null unless the options have a target
// in one or two real variables.
Json target_view(const Fit& fit, const std::vector<Summary>& summaries,
                 const ReportOptions& options);

}  // namespace mixwell::report
