#pragma once

// Reading what people type and laying out what they read, as mixwell's own front ends do.

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mixwell {

// The whole file. Throws InputError.
std::string read_file(const std::filesystem::path& path);

// Without the spaces, tabs and carriage returns at either end.
inline std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Removes the text up to the first separator, and returns it.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::size_t end = std::min(text.find(separator), text.size());
  const std::string_view head = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return head;
}

// Empty unless all of `text` is one number of that type. Reals include "nan", "inf" and "infinity",
// in any letter case.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc{} || end != last) return std::nullopt;
  return value;
}

// The trimmed parts, of which there is at least one. "mu, beta[1,2]" has two, since a separator
// between brackets does not count.
std::vector<std::string> split(std::string_view text, char separator);

// "Did you mean ...?" with the candidate nearest to `name`; empty if none is near.
std::string suggest(std::string_view name, const std::vector<std::string_view>& candidates);

// The number with this logarithm: "3.96", or "exp(-2000.5)" if a double cannot hold it.
std::string format_exp(double logarithm, int digits);

// Lines that break at spaces.
std::vector<std::string_view> wrap(std::string_view text, std::size_t line_length);

// An item of a list, wrapped.
std::string bullet(std::string_view sentence);

// A table, with its first column to the left and the others to the right.
std::string align(const std::vector<std::vector<std::string>>& rows);

}  // namespace mixwell
