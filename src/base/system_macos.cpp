#ifdef __APPLE__

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <mach-o/dyld.h>
#include <mach/mach.h>
#include <malloc/malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/sysctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "base/system.hpp"

namespace mixwell::base {

std::filesystem::path running_program() {
  std::uint32_t size = 0;
  _NSGetExecutablePath(nullptr, &size);
  std::vector<char> path(size);
  _NSGetExecutablePath(path.data(), &size);
  return std::filesystem::canonical(path.data());
}

// The library comes with the system, and has no version of its own to ask for.
std::string c_library() {
  utsname system{};
  uname(&system);
  return fmt::format("Darwin {}", system.release);
}

// The loader does not look in Homebrew's or MacPorts' folder by itself.
void* open_library(std::string_view name, int version) {
  for (const char* folder : {"", "/opt/homebrew/lib/", "/opt/local/lib/"}) {
    const std::string path = fmt::format("{}lib{}.{}.dylib", folder, name, version);
    if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE))
      return library;
  }
  return nullptr;
}

// No process can be held to some of them.
std::vector<int> allowed_cores() { return {}; }

// Little is ever free, but whatever is not wired can be compressed or swapped out.
std::optional<double> memory_to_give() {
  static const mach_port_t host = mach_host_self();
  std::uint64_t total = 0;
  std::size_t size = sizeof(total);
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  if (sysctlbyname("hw.memsize", &total, &size, nullptr, 0) != 0 ||
      host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages), &count) !=
          KERN_SUCCESS) {
    return std::nullopt;
  }
  return static_cast<double>(total - pages.wire_count * vm_kernel_page_size);
}

double address_space_in_use() {
  mach_task_basic_info_data_t task{};
  mach_msg_type_number_t count = MACH_TASK_BASIC_INFO_COUNT;
  task_info(mach_task_self(), MACH_TASK_BASIC_INFO, reinterpret_cast<task_info_t>(&task), &count);
  return static_cast<double>(task.virtual_size);
}

std::span<const std::byte> own_stack() {
  const auto* top = static_cast<const std::byte*>(pthread_get_stackaddr_np(pthread_self()));
  return {top - pthread_get_stacksize_np(pthread_self()), top};
}

// Here MADV_DONTNEED keeps the pages' contents, and so frees nothing.
void release_pages(std::span<std::byte> pages) { madvise(pages.data(), pages.size(), MADV_FREE); }

// Apple's processors have pages of one size.
void prefer_huge_pages(std::span<const std::byte> /*bytes*/) {}

void release_free_heap() { malloc_zone_pressure_relief(nullptr, 0); }

// fsync leaves the bytes in the drive's own cache. Some file systems offer nothing more.
bool flush_to_disk(int descriptor) {
  if (fcntl(descriptor, F_FULLFSYNC) == 0) return true;
  return (errno == ENOTSUP || errno == ENOTTY || errno == EINVAL) && fsync(descriptor) == 0;
}

}  // namespace mixwell::base

#endif
