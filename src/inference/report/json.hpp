#pragma once

#include <concepts>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace mixwell::report {

// A value for the page's script, as text that is safe inside a <script> element.
class Json {
 public:
  Json() = default;
  Json(bool value) : text_(value ? "true" : "false") {}
  // Null if it is not finite.
  Json(double value);
  Json(std::size_t value) : text_(std::to_string(value)) {}
  template <std::convertible_to<std::string_view> Text>
  Json(const Text& text) : text_(quoted(text)) {}

  template <class Item>
  Json(const std::vector<Item>& items) : text_("[") {
    for (const Item& item : items) append(Json(item).text_);
    text_ += ']';
  }

  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static std::string quoted(std::string_view text);
  void append(std::string_view item);

  std::string text_ = "null";
};

// The character for one of 0 to 63.
char digit(std::size_t value);

// Values that are only to be plotted, at two characters each: to one part in 4,000 of their range.
// Those that are not finite come back as NaN.
Json packed(std::span<const double> values);

}  // namespace mixwell::report
