#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "base/text.hpp"
#include "io/json_document.hpp"
#include "mixwell/error.hpp"
#include "mixwell/json.hpp"

// Plain structs to and from JSON. A struct lists its members once, in a specialisation of `Fields`,
// and an enumeration its spellings in one of `spellings`. Reading leaves alone the members that
// are absent, and passes over unknown ones, so that members can be added.
namespace mixwell::io {

template <class Struct>
struct Fields;  // static void visit(auto& value, auto&& field) { field("name", value.name); }

template <class Enumeration>
std::vector<std::string_view> spellings();

namespace detail {

template <class T>
concept Text = std::is_same_v<T, std::string> || std::is_same_v<T, std::filesystem::path>;
template <class T>
concept Optional = requires(T value) { value.has_value(); };
template <class T>
concept Map = requires { typename T::mapped_type; };
template <class T>
concept List = requires(T value) { value.emplace_back(); };

inline void add_item(std::string& text, const std::string& item, const char* gap) {
  if (text.size() > 1) text += ',';
  text += gap;
  text += item;
}

// The name of the member is added on the way out.
inline void require(bool is_met) {
  if (!is_met) throw InputError("has a value of the wrong kind");
}

}  // namespace detail

// `gap` goes before each member of the outermost object.
template <class T>
std::string to_json(const T& value, const char* gap = "") {
  if constexpr (std::is_arithmetic_v<T>) {
    return Json(value).text();
  } else if constexpr (std::is_enum_v<T>) {
    return json_string(spellings<T>().at(static_cast<std::size_t>(value)));
  } else if constexpr (detail::Text<T>) {
    return json_string(std::string(value));
  } else if constexpr (detail::Optional<T>) {
    return value ? to_json(*value) : "null";
  } else if constexpr (detail::List<T>) {
    std::string text = "[";
    for (const auto& item : value) detail::add_item(text, to_json(item), "");
    return text + ']';
  } else {
    std::string text = "{";
    const auto add = [&](std::string_view name, const auto& member) {
      detail::add_item(text, json_string(name) + ": " + to_json(member), gap);
    };
    if constexpr (detail::Map<T>) {
      for (const auto& [name, member] : value) add(name, member);
    } else {
      Fields<T>::visit(value, add);
    }
    return text + '}';
  }
}

// Throws InputError.
template <class T>
void from_json(const rapidjson::Value& json, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    detail::require(json.IsBool());
    value = json.GetBool();
  } else if constexpr (std::is_enum_v<T>) {
    const std::vector<std::string_view> words = spellings<T>();
    std::size_t place = 0;
    while (place < words.size() && !(json.IsString() && text_of(json) == words[place])) ++place;
    detail::require(place < words.size());
    value = static_cast<T>(place);
  } else if constexpr (std::is_arithmetic_v<T>) {
    const std::optional<T> number = json.IsString() ? parse_number<T>(text_of(json)) : std::nullopt;
    detail::require(number.has_value());
    value = number.value_or(0);
  } else if constexpr (detail::Text<T>) {
    detail::require(json.IsString());
    value = text_of(json);
  } else if constexpr (detail::Optional<T>) {
    json.IsNull() ? value.reset() : from_json(json, value.emplace());
  } else if constexpr (detail::List<T>) {
    detail::require(json.IsArray());
    value.clear();
    for (const rapidjson::Value& item : json.GetArray()) from_json(item, value.emplace_back());
  } else if constexpr (detail::Map<T>) {
    detail::require(json.IsObject());
    for (const auto& member : json.GetObject()) {
      from_json(member.value, value[std::string(text_of(member.name))]);
    }
  } else {
    detail::require(json.IsObject());
    Fields<T>::visit(value, [&](const char* name, auto& member) {
      const auto found = json.FindMember(name);
      try {
        if (found != json.MemberEnd()) from_json(found->value, member);
      } catch (const InputError& error) {
        throw InputError(json_string(name) + ' ' + error.what());
      }
    });
  }
}

template <class T>
void parse_json(std::string_view text, const std::string& origin, T& value) {
  const JsonDocument document(text, origin);
  try {
    from_json(document.root(), value);
  } catch (const InputError& error) {
    throw InputError(origin + ": this file is damaged: " + error.what());
  }
}

}  // namespace mixwell::io
