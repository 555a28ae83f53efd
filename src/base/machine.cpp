#include "base/machine.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <thread>

#include "base/archive.hpp"
#include "base/control_groups.hpp"
#include "base/system.hpp"

namespace mixwell::base {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

// A machine may have hundreds of mounts to look through.
const std::vector<std::filesystem::path>& own_control_groups() {
  static const std::vector<std::filesystem::path> groups = control_groups();
  return groups;
}

double room_in_control_groups() {
  double room = unlimited;
  for (const std::filesystem::path& group : own_control_groups())
    room = std::min(room, memory_room(group));
  return room;
}

double room_in_address_space() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return unlimited;
  return static_cast<double>(limit.rlim_cur) - address_space_in_use();
}

std::uintptr_t end_of_stack() {
  const std::span stack = own_stack();
  // Without a limit, a runaway recursion would fill the memory.
  constexpr std::size_t most = std::size_t{64} << 20;
  return reinterpret_cast<std::uintptr_t>(stack.last(std::min(stack.size(), most)).data());
}

Processor detect_processor() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq"))
    return {"x86-64 with AVX-512", 8, true};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return {"x86-64 with AVX2", 4};
  return {"x86-64"};
#elif defined(__aarch64__)
  return {"AArch64"};
#else
  return {"unknown"};
#endif
}

}  // namespace

const Processor& processor() {
  static const Processor detected = detect_processor();
  return detected;
}

std::size_t available_cores() {
  // A batch system often lets a process run on only some of them.
  auto cores = static_cast<double>(allowed_cores().size());
  if (cores == 0) cores = std::max(1U, std::thread::hardware_concurrency());
  // Threads beyond a container's quota would spend it on waiting, and then all be held up.
  for (const std::filesystem::path& group : own_control_groups())
    cores = std::min(cores, processor_quota(group));
  return static_cast<std::size_t>(std::ceil(cores));
}

std::string placement() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data() + pack(allowed_cores());
}

double memory_at_hand() {
  const double machine = memory_to_give().value_or(unlimited);
  return std::max(0.0, std::min({machine, room_in_control_groups(), room_in_address_space()}));
}

std::size_t stack_at_hand() {
  thread_local const std::uintptr_t end = end_of_stack();
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - end;
}

const void* vector_function(std::string_view name, std::size_t arguments, int lanes) {
  static void* const library = dlopen("libmvec.so.1", RTLD_LAZY);
  if (library == nullptr || lanes < 4) return nullptr;
  // The x86 vector ABI's name.
  const std::string symbol =
      fmt::format("{}{}_{}", lanes == 8 ? "_ZGVeN8" : "_ZGVdN4", std::string(arguments, 'v'), name);
  return dlsym(library, symbol.c_str());
}

std::string arithmetic() {
  const bool has_vectors = vector_function("sin", 1, processor().lanes) != nullptr;
  return fmt::format("{} ({}, {} vector maths)", processor().name, c_library(),
                     has_vectors ? "with" : "without");
}

}  // namespace mixwell::base
