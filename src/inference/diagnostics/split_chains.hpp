#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace mixwell::diagnostics {

// One quantity's draws, with each chain cut into halves so that a trend shows as disagreement.
// Keeps its buffers from one quantity to the next.
class SplitChains {
 public:
  // `values` holds `halves` runs of one length, one after another.
  void assign(std::span<const double> values, std::size_t halves);

  [[nodiscard]] double r_hat() const;

  // By Geyer's (1992) initial monotone sequence. NaN if nothing varies.
  double effective_size();

  // The mean over the halves.
  double autocovariance(std::size_t lag);

 private:
  void transform_all_lags();

  std::size_t length_ = 0;
  std::vector<double> centred_;
  std::vector<double> means_;
  std::vector<double> all_lags_;
  // The mean variance within a half, and the estimate of the variance over all of them.
  double within_ = 0;
  double pooled_ = 0;
};

}  // namespace mixwell::diagnostics
