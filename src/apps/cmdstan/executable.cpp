#include "apps/cmdstan/executable.hpp"

#include "apps/cmdstan/tools.hpp"
#include "io/json_fields.hpp"

namespace mixwell {

template <>
struct io::Fields<cmdstan::Executable> {
  static void visit(auto& value, auto&& field) {
    field("name", value.name);
    field("stanc_flags", value.stanc_flags);
    field("has_threads", value.has_threads);
    field("path", value.source.path);
    field("text", value.source.text);
    field("include_paths", value.source.include_paths);
    field("included", value.source.included);
  }
};

void cmdstan::Executable::write(const std::filesystem::path& path) const {
  write_script(path, R"(model "$0")", io::to_json(*this));
}

cmdstan::Executable cmdstan::Executable::read(const std::filesystem::path& path) {
  const std::string script = base::read_file(path);
  Executable executable;
  io::parse_json(std::string_view(script).substr(script.rfind("\n#") + 2), path, executable);
  return executable;
}

}  // namespace mixwell
