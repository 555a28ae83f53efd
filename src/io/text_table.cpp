#include "io/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace mixwell {

std::string align(const std::vector<io::Row>& rows) {
  std::vector<std::size_t> widths;
  for (const io::Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const io::Row& row : rows) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (std::size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::vector<std::string_view> wrap(std::string_view text, std::size_t line_length) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end =
        text.size() <= line_length ? std::string_view::npos : text.rfind(' ', line_length);
    lines.push_back(text.substr(0, end));
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  }
  return lines;
}

std::string bullet(std::string_view sentence) {
  return fmt::format("- {}\n", fmt::join(wrap(sentence, 96), "\n  "));
}

std::string io::figure(double value, double spread) {
  if (!std::isfinite(value)) return std::isnan(value) ? "-" : fmt::to_string(value);
  if (!(spread > 0) || std::isinf(spread)) return fmt::format("{:.6g}", value);
  const int last_place = static_cast<int>(std::floor(std::log10(spread))) - 2;
  if (last_place >= -6 && std::abs(value) < 1e10) {
    return fmt::format("{:.{}f}", value, std::max(0, -last_place));
  }
  const double digits = std::floor(std::log10(std::abs(value))) - last_place + 1;
  return fmt::format("{:.{}g}", value, static_cast<int>(std::clamp(digits, 1.0, 17.0)));
}

std::string io::fixed(double value, int decimals) {
  return std::isnan(value) ? "-" : fmt::format("{:.{}f}", value, decimals);
}

}  // namespace mixwell
