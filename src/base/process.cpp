#include "mixwell/process.hpp"

#include <cstdlib>

namespace mixwell {

std::filesystem::path program_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string environment_variable(const std::string& name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets the environment
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

}  // namespace mixwell
