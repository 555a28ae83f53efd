#pragma once

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace mixwell::base {

// The whole file. Throws InputError.
std::string read_file(const std::filesystem::path& path);

std::string_view without_byte_order_mark(std::string_view text);

// Unicode text in any encoding, without its byte-order mark. Throws InputError for a binary file.
std::string as_utf8(std::string text, const std::string& origin);

// "12:7", for the place that follows this text.
std::string line_and_column(std::string_view before);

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

}  // namespace mixwell::base
