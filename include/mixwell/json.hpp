#pragma once

// Results as JSON, in the form that the command line's --json prints.

#include <concepts>
#include <initializer_list>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

namespace mixwell {

// Reads back to the same bits. Non-finite numbers are the strings "NaN", "Inf" and "-Inf".
std::string json_number(double value);
std::string json_string(std::string_view text);

// A value on its way out: Json::object({{"seed", 1}, {"names", names}}).add("mean", 0.5).text().
class Json {
 public:
  // Null.
  Json() = default;
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(double value) : text_(json_number(value)) {}
  Json(std::integral auto value) : text_(std::to_string(value)) {}
  Json(const std::convertible_to<std::string_view> auto& text) : text_(json_string(text)) {}
  // A list, or for a map an object.
  template <std::ranges::range Items>
    requires(!std::convertible_to<Items, std::string_view>)
  Json(const Items& items) {
    if constexpr (requires { typename Items::mapped_type; }) {
      text_ = "{}";
      for (const auto& [key, value] : items) add(key, value);
    } else {
      text_ = "[]";
      for (const auto& item : items) append(Json(item).text_);
    }
  }

  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});
  // A further member of an object.
  Json& add(std::string_view key, const Json& value);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void append(std::string_view item);

  std::string text_ = "null";
};

struct Approximation;
struct Comparison;
struct Odds;
struct Optimum;
struct Summary;

// Each gives an object.
Json json_of(const Summary& summary);
Json json_of(const Optimum& optimum, bool has_correlations = false);
Json json_of(const Approximation& approximation);
Json json_of(const Comparison& comparison);
Json json_of(const Odds& odds);

}  // namespace mixwell
