#pragma once

#include <memory>
#include <string>
#include <vector>

#include "inference/samplers/sampler.hpp"
#include "mixwell/target.hpp"

namespace mixwell::exact {

// The log density of a target of one dimension, as a function of one number. That number is the
// parameter itself wherever the target allows, since no transform then costs precision.
class Line {
 public:
  Line(const Target& target, Workspace& workspace);
  // One axis of a density on a box, with the other parameters held at `through`.
  Line(const Target& target, Workspace& workspace, std::size_t axis, Values through);

  // NaN where rounding leaves the density undefined.
  double operator()(double x) const;

  [[nodiscard]] const Variable& variable() const { return variable_; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] bool is_declared() const { return is_declared_; }

  // The unconstrained coordinate of `x`; NaN if it is out of bounds.
  [[nodiscard]] double coordinate(double x) const;

  // Overwrites `state` with the unconstrained point that stands for `x`.
  void place(double x, samplers::State& state) const;

 private:
  const Target& target_;
  Workspace& workspace_;
  Variable variable_;
  bool is_declared_ = false;
  std::size_t axis_ = 0;
  mutable std::vector<double> at_{0}, scratch_{0};
};

}  // namespace mixwell::exact
