#include "compiler/device/opencl.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <optional>

#include "base/system.hpp"

namespace mixwell::device::cl {
namespace {

std::optional<Api> functions_in(void* library) {
  if (library == nullptr) return std::nullopt;
  Api found{};
#define MIXWELL_FIND(result, name, ...)                                            \
  found.name = reinterpret_cast<decltype(found.name)>(dlsym(library, "cl" #name)); \
  if (found.name == nullptr) return std::nullopt;
  MIXWELL_OPENCL_FUNCTIONS(MIXWELL_FIND)
#undef MIXWELL_FIND
  return found;
}

// A driver may bring an LLVM of its own, whose symbols must stay its own.
void* open_opencl() {
  const auto open_file = [](const char* path) { return dlopen(path, RTLD_LAZY | RTLD_LOCAL); };
  if (const char* chosen = std::getenv("MIXWELL_OPENCL"); chosen != nullptr && *chosen != '\0')
    return open_file(chosen);
  void* installed = base::open_library("OpenCL", 1);
  return installed != nullptr ? installed
                              : open_file("/System/Library/Frameworks/OpenCL.framework/OpenCL");
}

}  // namespace

const Api* api() {
  static const std::optional<Api> loaded = functions_in(open_opencl());
  return loaded ? &*loaded : nullptr;
}

}  // namespace mixwell::device::cl
