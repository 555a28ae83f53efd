#include "apps/cmdstan/executable.hpp"

#include <rapidjson/document.h>

#include "mixwell/error.hpp"
#include "mixwell/json.hpp"
#include "mixwell/text.hpp"

namespace mixwell::cmdstan {

std::string Executable::cargo() const {
  Json cargo = Json::object({{"name", name}, {"stanc_flags", stanc_flags}});
  cargo.add("has_threads", has_threads).add("path", source.path.string()).add("text", source.text);
  if (has_opencl) cargo.add("has_opencl", true);
  cargo.add("include_paths", source.include_paths).add("included", source.included);
  return "\n#" + cargo.text() + '\n';
}

Executable Executable::read(const std::filesystem::path& path) {
  using rapidjson::Value;
  const std::string script = read_file(path);
  const auto require = [&](bool is_sound) {
    if (!is_sound) throw InputError(path.string() + ": this file is damaged; build it again");
  };
  rapidjson::Document cargo;
  cargo.Parse<rapidjson::kParseIterativeFlag>(script.substr(script.rfind("\n#") + 2).c_str());
  const auto member = [&](const char* key,
                          bool (Value::*is_right)() const = &Value::IsString) -> const Value& {
    require(cargo.IsObject() && cargo.HasMember(key) && (cargo[key].*is_right)());
    return cargo[key];
  };
  const auto text = [&](const Value& value) {
    require(value.IsString());
    return std::string(value.GetString(), value.GetStringLength());
  };
  StanSource source{text(member("path")), text(member("text"))};
  for (const Value& folder : member("include_paths", &Value::IsArray).GetArray())
    source.include_paths.push_back(text(folder));
  for (const auto& file : member("included", &Value::IsObject).GetObject())
    source.included[text(file.name)] = text(file.value);
  return {text(member("name")), source, text(member("stanc_flags")),
          member("has_threads", &Value::IsBool).GetBool(), cargo.HasMember("has_opencl")};
}

}  // namespace mixwell::cmdstan
