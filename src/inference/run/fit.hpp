#pragma once

#include "mixwell/sample.hpp"

// The parts of Fit::report, for those who print them separately.
namespace mixwell::run {

// The method, the counts, the notes and the figures.
std::string describe(const Fit& fit);

std::size_t total_draws(const Fit& fit);

Verdict verdict_on(const Fit& fit, const std::vector<Summary>& summaries);

}  // namespace mixwell::run
