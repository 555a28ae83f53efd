#pragma once

#include <optional>
#include <string_view>

#include "compiler/device/opencl.hpp"
#include "mixwell/devices.hpp"

namespace mixwell::device {

struct Hardware {
  DeviceInfo info;
  cl::Handle platform;
  cl::Handle handle;
  // In bytes.
  std::uint64_t largest_buffer;
  // It has no memory of its own.
  bool is_integrated;
};

// For "gpu" or a number; nothing for "cpu". Throws InputError if there is no such device, or if it
// cannot be used.
std::optional<Hardware> choose(std::string_view name);

}  // namespace mixwell::device
