#include "inference/report/json.hpp"

#include <cmath>

#include "inference/report/histogram.hpp"
#include "mixwell/json.hpp"

namespace mixwell::report {

Json::Json(double value) : text_(std::isfinite(value) ? json_number(value) : "null") {}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json json;
  json.text_ = "{";
  for (const auto& [key, value] : members) json.append(quoted(key) + ':' + value.text_);
  json.text_ += '}';
  return json;
}

// Without "<", no text can end the element or open a comment in it.
std::string Json::quoted(std::string_view text) {
  std::string result;
  for (const char c : json_string(text)) {
    result += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  }
  return result;
}

void Json::append(std::string_view item) {
  if (text_.size() > 1) text_ += ',';
  text_ += item;
}

char digit(std::size_t value) {
  return "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_"[value];
}

Json packed(std::span<const double> values) {
  constexpr std::size_t missing = 4095;
  Range range;
  for (const double value : values) range.include(value);
  std::string digits;
  for (const double value : values) {
    const std::size_t code =
        std::isfinite(value) ? std::lround(range.place(value) * (missing - 1)) : missing;
    digits += {digit(code / 64), digit(code % 64)};
  }
  return Json::object({{"low", range.low}, {"high", range.high}, {"digits", digits}});
}

}  // namespace mixwell::report
