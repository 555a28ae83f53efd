#include "mixwell/process.hpp"

#include <cstdlib>

#include "base/system.hpp"

namespace mixwell {

std::filesystem::path program_path() { return base::running_program(); }

std::string environment_variable(const std::string& name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets the environment
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

}  // namespace mixwell
