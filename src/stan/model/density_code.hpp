#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "compiler/device/supervised.hpp"
#include "mixwell/devices.hpp"
#include "stan/model/compiler.hpp"
#include "stan/model/lazy.hpp"

namespace mixwell::model {

// A log density's value and gradient, each compiled when it is first needed, for the processor or
// for the compiler's device.
class DensityCode {
 public:
  using Code = std::unique_ptr<ir::Executable>;

  // `optimised` is the density for the processor. A device's is made apart, from `lower`.
  DensityCode(const Compiler& compiler, const Lazy<ir::Function>& optimised,
              std::function<ir::Function()> lower,
              std::function<device::Coordinates()> coordinates);

  Lazy<Code> value{[this] { return compile(false); }};
  Lazy<Code> gradient{[this] { return compile(true); }};

  // Of the gradient; none without a device.
  [[nodiscard]] std::vector<LoopPlace> places() const;
  [[nodiscard]] bool uses_device() const;
  // As in Compilation.
  [[nodiscard]] bool shares_passes() const;
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  [[nodiscard]] Code compile(bool is_gradient) const;
  [[nodiscard]] Code compile_plainly(bool is_gradient) const;

  const Compiler& compiler_;
  const Lazy<ir::Function>& optimised_;
  std::function<device::Coordinates()> coordinates_;
  Lazy<ir::Function> for_device_;
  Lazy<std::shared_ptr<const device::Offloaded>> offloaded_gradient_;
  // What stands by a device.
  Lazy<Code> plain_value_{[this] { return compile_plainly(false); }};
  Lazy<Code> plain_gradient_{[this] { return compile_plainly(true); }};
};

}  // namespace mixwell::model
