#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "mixwell/diagnostics.hpp"
#include "mixwell/json.hpp"

namespace mixwell::report {

// Values that are only to be plotted, at two characters each: to one part in 4,000 of their range.
// Those that are not finite come back as NaN.
Json packed(std::span<const double> values);

struct Range {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  // Grows to hold `x`, if that is finite.
  void include(double x) {
    if (!std::isfinite(x)) return;
    low = std::min(low, x);
    high = std::max(high, x);
  }

  // From 0 at one end to 1 at the other. Halves keep the widest ranges from overflowing.
  [[nodiscard]] double place(double x) const {
    return high / 2 > low / 2 ? (x / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
  }
  [[nodiscard]] double at(double place) const { return std::lerp(low, high, place); }

  // Without tails so long that they would squash the stretch between the 5% and 95% quantiles.
  [[nodiscard]] Range trimmed(double q5, double q95) const;
};

// Where a column's finite values lie.
struct Extent {
  Range range;
  bool is_whole = true;

  void include(double x) {
    if (!std::isfinite(x)) return;
    range.include(x);
    is_whole = is_whole && std::abs(x) < 1e15 && x == static_cast<double>(static_cast<long>(x));
  }
};

Extent extent_of(std::span<const double> values);

class Histogram {
 public:
  Histogram(Range range, std::size_t bins) : range_(range), counts_(bins) {}
  // Of at most `bins` bins. Whole numbers get one each if they can, and never share them unevenly.
  Histogram(const Extent& extent, const Summary& summary, std::size_t bins);

  void add(double x) {
    if (!std::isfinite(x)) {
      ++not_finite_;
    } else if (x < range_.low || x > range_.high) {
      ++outside_;
    } else {
      const double bin = range_.place(x) * static_cast<double>(counts_.size());
      ++counts_[std::min(static_cast<std::size_t>(bin), counts_.size() - 1)];
    }
  }

  [[nodiscard]] Json json() const;
  // A digit for each bin's height.
  [[nodiscard]] std::string sketch() const;

 private:
  Range range_;
  std::vector<std::size_t> counts_;
  std::size_t outside_ = 0;
  std::size_t not_finite_ = 0;
  bool has_bin_for_each_value_ = false;
};

}  // namespace mixwell::report
