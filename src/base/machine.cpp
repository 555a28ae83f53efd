#include "base/machine.hpp"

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
  Processor found{.name = "x86-64"};
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return found;
  found.has_fused_multiply_add = found.has_masked_access = true;
  found.has_mask_registers =
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
  found.name = found.has_mask_registers ? "x86-64 with AVX-512" : "x86-64 with AVX2";
  found.lanes = found.has_mask_registers ? 8 : 4;
  return found;
#elif defined(__aarch64__)
  return neon;
#else
  return {"unknown"};
#endif
}

Processor& own_processor() {
  static Processor detected = detect_processor();
  return detected;
}

}  // namespace

const Processor& processor() { return own_processor(); }

void assume_processor(const Processor& assumed) { own_processor() = assumed; }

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

std::string arithmetic() { return fmt::format("{} ({})", processor().name, c_library()); }

}  // namespace mixwell::base
