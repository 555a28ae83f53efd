#include "inference/report/histogram.hpp"

#include <string_view>

namespace mixwell::report {
namespace {

// The character for each of 0 to 63.
constexpr std::string_view digit =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_";

}  // namespace

Json packed(std::span<const double> values) {
  constexpr std::size_t missing = 4095;
  Range range;
  for (const double value : values) range.include(value);
  std::string digits;
  for (const double value : values) {
    const std::size_t code =
        std::isfinite(value) ? std::lround(range.place(value) * (missing - 1)) : missing;
    digits += {digit[code / 64], digit[code % 64]};
  }
  return Json::object({{"low", range.low}, {"high", range.high}, {"digits", digits}});
}

Range Range::trimmed(double q5, double q95) const {
  const double width = q95 - q5;
  if (!(width > 0)) return *this;
  return {std::max(low, q5 - width), std::min(high, q95 + width)};
}

Extent extent_of(std::span<const double> values) {
  Extent extent;
  for (const double value : values) extent.include(value);
  return extent;
}

Histogram::Histogram(const Extent& extent, const Summary& summary, std::size_t bins)
    : range_(extent.range.trimmed(summary.q5, summary.q95)), counts_(bins) {
  if (!extent.is_whole || range_.low > range_.high) return;
  const auto most = static_cast<double>(bins);
  if (extent.range.high - extent.range.low < most) range_ = extent.range;
  const double first = std::ceil(range_.low);
  const double values = std::floor(range_.high) - first + 1;
  const double width = std::ceil(values / most);
  counts_.resize(static_cast<std::size_t>(std::ceil(values / width)));
  range_ = {first - 0.5, first - 0.5 + width * static_cast<double>(counts_.size())};
  has_bin_for_each_value_ = width == 1;
}

Json Histogram::json() const {
  return Json::object({{"low", range_.low},
                       {"high", range_.high},
                       {"counts", counts_},
                       {"outside", outside_},
                       {"notFinite", not_finite_},
                       {"isDiscrete", has_bin_for_each_value_}});
}

std::string Histogram::sketch() const {
  const std::size_t tallest = std::max<std::size_t>(1, std::ranges::max(counts_));
  std::string digits;
  for (const std::size_t count : counts_) digits += digit[(63 * count + tallest - 1) / tallest];
  return digits;
}

}  // namespace mixwell::report
