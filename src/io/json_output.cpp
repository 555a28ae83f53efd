#include <fmt/format.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>

#include "mixwell/json.hpp"

namespace mixwell {

std::string json_number(double value) {
  if (std::isnan(value)) return R"("NaN")";
  if (std::isinf(value)) return value > 0 ? R"("Inf")" : R"("-Inf")";
  return fmt::to_string(value);
}

std::string json_string(std::string_view text) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer(buffer).String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
  return buffer.GetString();
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json json;
  json.text_ = "{}";
  for (const auto& [key, value] : members) json.add(key, value);
  return json;
}

Json& Json::add(std::string_view key, const Json& value) {
  append(json_string(key) + ": " + value.text_);
  return *this;
}

void Json::append(std::string_view item) {
  if (text_.size() > 2) text_.insert(text_.size() - 1, ", ");
  text_.insert(text_.size() - 1, item);
}

}  // namespace mixwell
