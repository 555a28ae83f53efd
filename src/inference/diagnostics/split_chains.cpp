#include "inference/diagnostics/split_chains.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>
#include <unsupported/Eigen/FFT>

#include "numerics/simd.hpp"

namespace mixwell::diagnostics {
namespace {

// Good chains need only a few lags. Past this many, an FFT of all of them is cheaper.
constexpr std::size_t max_direct_lag = 512;

MIXWELL_VECTORISED double sum_of_lagged_products(std::span<const double> values, std::size_t length,
                                                 std::size_t lag) {
  double total = 0;
  for (std::size_t start = 0; start < values.size(); start += length) {
    total += numerics::simd::dot(&values[start], &values[start + lag], length - lag);
  }
  return total;
}

// Returns the mean.
MIXWELL_VECTORISED double centre(std::span<const double> run, double* centred) {
  // A frozen run must come out exactly constant, which its rounded mean would spoil.
  const bool is_frozen = run.front() == run.back() &&
                         std::ranges::adjacent_find(run, std::not_equal_to{}) == run.end();
  const double mean =
      is_frozen ? run.front()
                : numerics::simd::total(run.data(), run.size()) / static_cast<double>(run.size());
  for (std::size_t i = 0; i < run.size(); ++i) centred[i] = run[i] - mean;
  return mean;
}

}  // namespace

void SplitChains::assign(std::span<const double> values, std::size_t halves) {
  length_ = values.size() / halves;
  const auto length = static_cast<double>(length_);
  centred_.resize(values.size());
  means_.resize(halves);
  all_lags_.clear();
  for (std::size_t half = 0; half < halves; ++half) {
    means_[half] = centre(values.subspan(half * length_, length_), &centred_[half * length_]);
  }
  const double grand_mean = std::reduce(means_.begin(), means_.end()) / static_cast<double>(halves);
  double between = 0;
  for (const double mean : means_) between += (mean - grand_mean) * (mean - grand_mean);
  const double variance = autocovariance(0);
  within_ = variance * length / (length - 1);
  pooled_ = variance + between / static_cast<double>(std::max<std::size_t>(halves - 1, 1));
}

double SplitChains::r_hat() const { return std::sqrt(pooled_ / within_); }

double SplitChains::effective_size() {
  if (!(pooled_ > 0) || std::isinf(pooled_)) return std::numeric_limits<double>::quiet_NaN();
  const auto correlation = [&](std::size_t lag) {
    return 1 - (within_ - autocovariance(lag)) / pooled_;
  };
  double even = 1;
  double pair = even + correlation(1);
  double smallest_pair = pair;
  double total = 0;
  for (std::size_t lag = 2; lag + 3 < length_ && pair > 0; lag += 2) {
    smallest_pair = std::min(smallest_pair, pair);
    total += smallest_pair;
    even = correlation(lag);
    pair = even + correlation(lag + 1);
  }
  // Half of the first term left out steadies the estimate for antithetic chains.
  const double time = 2 * total - 1 + (even > 0 || pair >= 0 ? even : 0);
  const auto count = static_cast<double>(centred_.size());
  return count / std::max(time, 1 / std::log10(count));
}

double SplitChains::autocovariance(std::size_t lag) {
  if (lag > max_direct_lag && all_lags_.empty()) transform_all_lags();
  const double total =
      lag > max_direct_lag ? all_lags_[lag] : sum_of_lagged_products(centred_, length_, lag);
  return total / static_cast<double>(centred_.size());
}

void SplitChains::transform_all_lags() {
  Eigen::FFT<double> fft;
  fft.SetFlag(Eigen::FFT<double>::HalfSpectrum);
  std::vector<double> run(std::bit_ceil(2 * length_));
  std::vector<std::complex<double>> spectrum;
  std::vector<std::complex<double>> power(run.size() / 2 + 1);
  for (std::size_t start = 0; start < centred_.size(); start += length_) {
    std::copy_n(&centred_[start], length_, run.begin());
    fft.fwd(spectrum, run);
    for (std::size_t i = 0; i < power.size(); ++i) power[i] += std::norm(spectrum[i]);
  }
  fft.inv(all_lags_, power);
}

}  // namespace mixwell::diagnostics
