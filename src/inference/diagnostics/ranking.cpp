#include "inference/diagnostics/ranking.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <limits>
#include <numeric>

#include "numerics/simd.hpp"

namespace mixwell::diagnostics {
namespace {

// The counts of values that are worth two passes of keys, and three.
constexpr std::size_t for_two_passes = 200;
constexpr std::size_t for_three_passes = 40'000;

// A rising map from values to keys of so many bits. It is linear near the sample's centre and
// logarithmic beyond, so that few values share a key whatever the tails.
MIXWELL_VECTORISED void make_keys(std::span<const double> values, int bits, std::uint64_t* keys) {
  std::array<double, 15> sample{};
  for (std::size_t i = 0; i < sample.size(); ++i) {
    sample[i] = values[i * values.size() / sample.size()];
  }
  std::ranges::sort(sample);
  const double centre = std::isfinite(sample[7]) ? sample[7] : 0;
  const double inverse = 1 / (sample[11] - sample[3]);
  const double scale = std::isnormal(inverse) ? inverse : 1;
  // Of the distance plus one, these are kept: four bits of the exponent, and the leading fraction.
  constexpr double farthest = 65'535;
  const int dropped = 52 + 5 - bits;
  const std::int64_t middle = std::int64_t{1} << (bits - 1);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double offset = (values[i] - centre) * scale;
    const double distance = std::abs(offset) < farthest - 1 ? std::abs(offset) + 1 : farthest;
    const auto step = static_cast<std::int64_t>(
        (std::bit_cast<std::uint64_t>(distance) - std::bit_cast<std::uint64_t>(1.0)) >> dropped);
    keys[i] = static_cast<std::uint64_t>(middle + (offset < 0 ? -step : step)) << 32 | i;
  }
}

}  // namespace

template <int Passes, int Bits>
void Sorter::sort_keys(std::span<const double> values) {
  keys_.resize(values.size());
  spare_.resize(values.size());
  make_keys(values, Passes * Bits, keys_.data());
  const auto digit = [](std::uint64_t key, int pass) {
    return key >> (32 + pass * Bits) & ((1 << Bits) - 1);
  };
  std::array<std::array<std::uint32_t, 1 << Bits>, Passes> places{};
  for (const std::uint64_t key : keys_) {
    for (int pass = 0; pass < Passes; ++pass) ++places[pass][digit(key, pass)];
  }
  for (int pass = 0; pass < Passes; ++pass) {
    std::exclusive_scan(places[pass].begin(), places[pass].end(), places[pass].begin(), 0U);
    for (const std::uint64_t key : keys_) spare_[places[pass][digit(key, pass)]++] = key;
    keys_.swap(spare_);
  }
}

// Sorting is most of a summary's cost. A radix sort of rough keys has no branch to guess wrongly,
// and leaves little to compare.
void Sorter::operator()(std::span<const double> values, std::vector<Ranked>& sorted) {
  const std::size_t count = values.size();
  sorted.resize(count);
  if (count < for_two_passes || count > std::numeric_limits<std::uint32_t>::max()) {
    for (std::size_t i = 0; i < count; ++i) sorted[i] = {values[i], i};
    return boost::sort::pdqsort_branchless(sorted.begin(), sorted.end());
  }
  count < for_three_passes ? sort_keys<2, 11>(values) : sort_keys<3, 10>(values);
  for (std::size_t i = 0; i < count; ++i) {
    const auto place = static_cast<std::uint32_t>(keys_[i]);
    sorted[i] = {values[place], place};
  }
  for (std::size_t i = 1; i < count; ++i) {
    if (!(sorted[i] < sorted[i - 1])) continue;
    const std::uint64_t key = keys_[i] >> 32;
    std::size_t first = i - 1;
    while (first > 0 && keys_[first - 1] >> 32 == key) --first;
    while (i + 1 < count && keys_[i + 1] >> 32 == key) ++i;
    boost::sort::pdqsort_branchless(&sorted[first], &sorted[i] + 1);
  }
}

double quantile(std::span<const Ranked> sorted, double probability) {
  const double place = probability * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const double low = sorted[below].value;
  const double high = sorted[std::min(below + 1, sorted.size() - 1)].value;
  const double share = place - static_cast<double>(below);
  return low == high || share == 0 ? low : (1 - share) * low + share * high;
}

}  // namespace mixwell::diagnostics
