#pragma once

#include <memory>

#include "numerics/surface.hpp"

namespace mixwell::estimate {

// A target's log density, with or without its Jacobian, for one thread.
class Objective final : public numerics::Surface {
 public:
  Objective(const Target& target, bool jacobian);

  double evaluate(Values point, MutableValues gradient) override;
  // Through the gradient's code, so that a target need not compile a second function.
  double height(Values point) { return evaluate(point, scratch_); }
  // Minus infinity unless it is finite.
  double log_density(Values point);

  // The parameter columns.
  void declare(Values point, MutableValues parameters);
  numerics::Vector declared(Values point);

  // A random point where the gradient is finite. Throws RunError if there is none to be found.
  numerics::Position find_start(Rng& rng, double radius, const Data& values = {});

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] Workspace& workspace() { return *workspace_; }
  [[nodiscard]] std::size_t dimension() const { return scratch_.size(); }
  [[nodiscard]] std::size_t gradients() const { return gradients_; }

 private:
  double difference(Values point, MutableValues gradient);
  double difference_along(std::size_t coordinate, double centre);

  std::unique_ptr<Target> owned_;
  const Target& target_;
  std::unique_ptr<Workspace> workspace_;
  bool has_gradient_;
  // The variables of a box whose Jacobian is to be taken out.
  std::span<const Variable> box_;
  bool has_declared_scale_ = true;
  numerics::Vector scratch_, probe_, steps_;
  std::size_t gradients_ = 0;
};

}  // namespace mixwell::estimate
