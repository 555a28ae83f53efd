#include "base/reals.hpp"

#ifdef __APPLE__
#include <xlocale.h>
#endif

#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>
#include <system_error>

namespace mixwell::base {

std::optional<double> parse_underflow(std::string_view text) {
  double value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] =
      std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), last, value);
  if (error != std::errc::result_out_of_range || end != last || text.starts_with("+-")) return {};
  // std::from_chars does not say which end of the range was passed.
  static const locale_t plain = newlocale(LC_NUMERIC_MASK, "C", nullptr);
  value = strtod_l(std::string(text).c_str(), nullptr, plain);
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace mixwell::base
