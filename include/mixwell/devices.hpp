#pragma once

// The OpenCL devices on which a Stan program's large loops can run. See CompileOptions::device.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace mixwell {

struct DeviceInfo {
  // From 1.
  std::size_t number = 0;
  std::string name{};
  std::string platform{};
  // As OpenCL counts the platforms, and the devices of each, from 0.
  std::size_t platform_id = 0, device_id = 0;
  bool is_gpu = false;
  // Without them it cannot be used.
  bool has_doubles = false;
  // In bytes.
  std::uint64_t memory = 0;
};

// Empty on a machine without OpenCL.
std::vector<DeviceInfo> devices();

// Throws InputError unless "cpu", "gpu" or a number names something that can be used. Compiling
// does this too, but only once the data have been read.
void require_device(const std::string& name);

// Where a loop of the gradient runs. A product or a decomposition counts as one.
struct LoopPlace {
  // Of the statement that it came from; zero if unknown.
  int line = 0;
  // Zero if their number is not fixed.
  std::int64_t rows = 0;
  bool reads_data = false;
  // Which of a gradient's trips to the device runs it, from 1; zero for the processor.
  int trip = 0;
  // Why it stays on the processor.
  std::string reason{};
};

class StanModel;

// In the order in which they run. Empty for a model that was compiled for the processor.
std::vector<LoopPlace> loop_places(const StanModel& model);

}  // namespace mixwell
