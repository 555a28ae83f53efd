#pragma once

#include <memory>
#include <span>

#include "compiler/lower/lowering.hpp"
#include "compiler/passes/pipeline.hpp"
#include "mixwell/stan.hpp"

namespace mixwell::device {
class Device;
struct Offloaded;
}  // namespace mixwell::device

namespace mixwell::model {

// A gradient takes about as long as this many values.
constexpr double values_for_each_gradient = 3;
double gradient_cost(const ir::Function& density);

// Takes lowered functions through the passes, differentiation and code generation.
class Compiler : public lower::Backend {
 public:
  // Throws InputError for a pass or a device that does not exist.
  explicit Compiler(CompileOptions options);

  [[nodiscard]] const CompileOptions& options() const { return options_; }

  [[nodiscard]] std::unique_ptr<ir::Executable> compile(ir::Function function) const override;
  [[nodiscard]] std::unique_ptr<ir::Executable> compile_gradient(
      ir::Function function) const override;
  [[nodiscard]] std::unique_ptr<ir::Executable> compile_in_lanes(ir::Function function,
                                                                 bool is_gradient,
                                                                 int lanes) const override;

  // For a function that most runs seldom call. A brief one is interpreted until it proves busy.
  [[nodiscard]] std::unique_ptr<ir::Executable> compile_occasional(ir::Function function) const;

  // The same in steps, for a density whose value and gradient share their optimisation.
  [[nodiscard]] ir::Function optimise(ir::Function function, bool is_density) const;
  // The two halves of `optimise`. Forward mode goes between them.
  [[nodiscard]] ir::Function simplify(ir::Function function, bool is_density) const;
  [[nodiscard]] ir::Function widen(ir::Function simplified, bool is_density) const;
  [[nodiscard]] ir::Function differentiate(const ir::Function& optimised) const;
  [[nodiscard]] std::unique_ptr<ir::Executable> finish(ir::Function optimised,
                                                       bool is_density = true) const;

  // Null for the processor.
  [[nodiscard]] const std::shared_ptr<device::Device>& device() const { return device_; }
  // For a density: with flat rows, and no lanes.
  [[nodiscard]] ir::Function optimise_for_device(ir::Function function) const;
  // Takes the large loops out of that, or of its gradient. What is left goes to `finish`.
  [[nodiscard]] std::shared_ptr<const device::Offloaded> offload(ir::Function function) const;

 private:
  ir::Function run(std::span<const passes::Pass> list, ir::Function function, bool is_density,
                   bool is_for_device = false) const;
  [[nodiscard]] std::unique_ptr<ir::Executable> emit(ir::Function function) const;
  void inspect(const ir::Function& function, std::string_view stage) const;

  CompileOptions options_;
  std::shared_ptr<device::Device> device_;
};

}  // namespace mixwell::model
