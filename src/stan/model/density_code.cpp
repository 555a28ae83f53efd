#include "stan/model/density_code.hpp"

#include <fmt/format.h>

#include <utility>

#include "compiler/device/offload.hpp"
#include "compiler/passes/streaming.hpp"

namespace mixwell::model {

DensityCode::DensityCode(const Compiler& compiler, const Lazy<ir::Function>& optimised,
                         std::function<ir::Function()> lower,
                         std::function<device::Coordinates()> coordinates)
    : compiler_(compiler),
      optimised_(optimised),
      coordinates_(std::move(coordinates)),
      for_device_(
          [this, lower = std::move(lower)] { return compiler_.optimise_for_device(lower()); }),
      offloaded_gradient_(
          [this] { return compiler_.offload(compiler_.differentiate(*for_device_)); }) {}

DensityCode::Code DensityCode::compile_plainly(bool is_gradient) const {
  return compiler_.finish(is_gradient ? compiler_.differentiate(*optimised_) : *optimised_);
}

DensityCode::Code DensityCode::compile(bool is_gradient) const {
  const std::shared_ptr<device::Device>& device = compiler_.device();
  if (!device) return compile_plainly(is_gradient);
  const auto offloaded = is_gradient ? *offloaded_gradient_ : compiler_.offload(*for_device_);
  if (offloaded->trips.empty()) return compile_plainly(is_gradient);
  try {
    if (!device->has_failed()) offloaded->load(device);
  } catch (const device::Failure& failure) {
    device->fail(failure);
  }
  const Lazy<Code>& plain = is_gradient ? plain_gradient_ : plain_value_;
  return device::supervise(
      device, device->has_failed() ? nullptr : compiler_.finish(offloaded->function),
      [&plain]() -> const ir::Executable& { return **plain; }, coordinates_(), is_gradient);
}

std::vector<LoopPlace> DensityCode::places() const {
  return compiler_.device() ? (*offloaded_gradient_)->places : std::vector<LoopPlace>();
}

bool DensityCode::uses_device() const {
  return compiler_.device() && !(*offloaded_gradient_)->trips.empty();
}

bool DensityCode::shares_passes() const {
  return uses_device() || passes::is_worth_sharing(*optimised_);
}

std::vector<std::string> DensityCode::notes() const {
  const std::shared_ptr<device::Device>& device = compiler_.device();
  if (!device || !device->is_proven) return {};
  if (!device->has_failed()) return {fmt::format("Large loops ran on {}.", device->name())};
  return {
      fmt::format("{}, and the processor took over. The draws are as good, but the seed will "
                  "not give them again.",
                  device->failure())};
}

}  // namespace mixwell::model
