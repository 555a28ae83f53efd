#pragma once

#include <memory>
#include <vector>

#include "compiler/device/trip.hpp"
#include "mixwell/devices.hpp"

namespace mixwell::device {

struct Offloaded {
  // What is left for the processor, with a call for each trip.
  ir::Function function;
  std::vector<std::shared_ptr<Trip>> trips;
  std::vector<LoopPlace> places;

  // In OpenCL C.
  [[nodiscard]] std::string source() const;
  // Throws Failure.
  void load(const std::shared_ptr<Device>& device) const;
};

// Takes the large loops out of a function that has no lanes, and joins them into as few trips as
// their order allows. Forcing small ones too is for tests.
Offloaded offload(const ir::Function& function, bool is_forced);

}  // namespace mixwell::device
