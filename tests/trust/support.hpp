#pragma once

// For default runs of small programs whose answers are exact.

#include <cstdint>
#include <string>
#include <vector>

#include "core/support.hpp"

namespace mixwell::testing {

inline Fit default_run(const Target& target, std::uint64_t seed = 1, SampleOptions options = {}) {
  options.seed = seed;
  options.threads = 1;
  return sample(target, options);
}

inline ::testing::AssertionResult is_called_sound(const Fit& fit) {
  if (fit.ending == Ending::converged && fit.verdict().problems.empty()) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << format_verdict(fit.verdict());
}

// Whether a column is at most `value` as often as it should be, to four Monte Carlo errors.
inline ::testing::AssertionResult has_probability(const Draws& draws, const std::string& name,
                                                  double value, double probability) {
  std::vector<double> hits = draws[name];
  for (double& hit : hits) hit = hit <= value ? 1 : 0;
  const Summary summary = summarize(hits, draws.chains.size());
  if (summary.ess_mean > 200 && std::abs(summary.mean - probability) < 4 * summary.mcse_mean) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << "P(" << name << " <= " << value << ") is " << summary.mean << " +- "
         << summary.mcse_mean << " where " << probability << " is right";
}

}  // namespace mixwell::testing
