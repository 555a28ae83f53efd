#ifdef __linux__

#include <dlfcn.h>
#include <fmt/core.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "base/control_groups.hpp"
#include "base/system.hpp"

namespace mixwell::base {
namespace {

constexpr double kibibyte = 1024;

}  // namespace

std::filesystem::path running_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string c_library() { return fmt::format("glibc {}", gnu_get_libc_version()); }

void* open_library(std::string_view name, int version) {
  return dlopen(fmt::format("lib{}.so.{}", name, version).c_str(),
                RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
}

// The call fails if the machine has more cores than the set can list.
std::vector<int> allowed_cores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

std::optional<double> memory_to_give() {
  const std::optional<double> available = figure_in("/proc/meminfo", "MemAvailable:");
  if (!available) return std::nullopt;
  return kibibyte * (*available + figure_in("/proc/meminfo", "SwapFree:").value_or(0));
}

double address_space_in_use() {
  return kibibyte * figure_in("/proc/self/status", "VmSize:").value_or(0);
}

std::span<const std::byte> own_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {static_cast<const std::byte*>(lowest), size};
}

void release_pages(std::span<std::byte> pages) {
  madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

void prefer_huge_pages(std::span<const std::byte> bytes) {
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  // MADV_COLLAPSE, which older headers lack. Before Linux 6.1 the pages move in the background.
  constexpr int move_now = 25;
  void* first = const_cast<std::byte*>(bytes.data());
  std::size_t size = bytes.size();
  if (std::align(huge_page, huge_page, first, size) == nullptr) return;
  for (const int advice : {MADV_HUGEPAGE, move_now})
    madvise(first, size / huge_page * huge_page, advice);
}

void release_free_heap() { malloc_trim(0); }

bool flush_to_disk(int descriptor) { return fsync(descriptor) == 0; }

}  // namespace mixwell::base

#endif
