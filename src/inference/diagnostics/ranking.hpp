#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace mixwell::diagnostics {

struct Ranked {
  double value;
  std::size_t index;
  bool operator<(const Ranked& other) const { return value < other.value; }
};

// Keeps its buffers from one sample to the next.
class Sorter {
 public:
  // The values, none of them NaN, in rising order and each with its place in `values`.
  void operator()(std::span<const double> values, std::vector<Ranked>& sorted);

 private:
  template <int Passes, int Bits>
  void sort_keys(std::span<const double> values);

  // A rough key in the high half of each, and a place in the low half.
  std::vector<std::uint64_t> keys_, spare_;
};

inline void sort_with_indices(std::span<const double> values, std::vector<Ranked>& sorted) {
  Sorter()(values, sorted);
}

// Interpolated, as R's default is.
double quantile(std::span<const Ranked> sorted, double probability);

}  // namespace mixwell::diagnostics
