#pragma once

#include <stdexcept>

#include "mixwell/recentring.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {

// A target's density in the coordinates of a chart.
class Recentred final : public Workspace, Faults {
 public:
  Recentred(Workspace& target, std::unique_ptr<Chart> chart, std::size_t dimension)
      : target_(target), chart_(std::move(chart)), point_(dimension), gradient_(dimension) {}

  [[nodiscard]] Chart& chart() const { return *chart_; }

  double log_density(Values z) override {
    const double log_jacobian = chart_->to_target(z, point_);
    return target_.log_density(point_) + log_jacobian;
  }

  double log_density_gradient(Values z, MutableValues gradient) override {
    const double log_jacobian = chart_->to_target(z, point_);
    const double log_density = target_.log_density_gradient(point_, gradient_);
    chart_->pull_back(z, gradient_, gradient);
    return log_density + log_jacobian;
  }

  Faults& faults() override { return *this; }
  std::string explain(Values z) override {
    chart_->to_target(z, point_);
    return target_.faults().explain(point_);
  }
  bool is_edge(Values z, double log_density) override {
    chart_->to_target(z, point_);
    return target_.faults().is_edge(point_, log_density);
  }

  void write_draw(Values /*z*/, Rng& /*rng*/, MutableValues /*draw*/) override {
    throw std::logic_error("draws are made in the target's own coordinates");
  }

 private:
  Workspace& target_;
  std::unique_ptr<Chart> chart_;
  std::vector<double> point_, gradient_;
};

}  // namespace mixwell::samplers
