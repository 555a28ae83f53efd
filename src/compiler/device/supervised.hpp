#pragma once

#include <functional>
#include <memory>
#include <span>

#include "compiler/device/device.hpp"
#include "compiler/ir/executable.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::device {

using Code = std::unique_ptr<ir::Executable>;

struct Coordinates {
  std::size_t count;
  std::span<const Integer> integers;
};

// A log density whose large loops run on a device, with the processor's own code to stand by it.
// The first results are compared with the processor's, and a difference is a RunError. If the
// device fails after that, the processor takes over; before, that is a RunError too.
//
// The arguments are the point, the value and, if it has one, the gradient. `on_device` is null if
// the device has already failed.
Code supervise(std::shared_ptr<Device> device, Code on_device,
               std::function<const ir::Executable&()> on_processor, Coordinates coordinates,
               bool has_gradient);

}  // namespace mixwell::device
