#pragma once

#include <memory>
#include <vector>

#include "inference/samplers/modes.hpp"
#include "inference/samplers/sampler.hpp"
#include "numerics/moments.hpp"

namespace mixwell::samplers {

// A normalised distribution on the unconstrained scale that can be drawn from directly. One thread
// uses it at a time.
class Reference {
 public:
  virtual ~Reference() = default;
  // Returns the log density of its draw.
  virtual double draw(Rng& rng, MutableValues point) = 0;
  virtual double log_density(Values point) = 0;
};

// Uniform between two bounds, and otherwise broad and heavy-tailed about zero.
std::unique_ptr<Reference> broad_reference(const Target& target);

// A heavy-tailed cover for each mode, and a little of the broad one for whatever they miss.
std::unique_ptr<Reference> mode_reference(const Target& target, const std::vector<Mode>& modes);

// The multivariate t distribution.
class Student final : public Reference {
 public:
  // The degrees of freedom must be even. Six is near enough to a normal to be accepted often, with
  // tails that a chain seldom gets stuck in.
  Student(Values centre, numerics::Spread spread, int degrees = 6);
  // To be restored.
  Student() = default;

  void persist(Archive& archive) {
    archive(centre_, offset_, whitened_, spread_, whitener_, degrees_, log_constant_);
  }

  double draw(Rng& rng, MutableValues point) override;
  double log_density(Values point) override;

 private:
  // At `radius` times the whitened point.
  [[nodiscard]] double log_density_at(double radius) const;

  std::vector<double> centre_, offset_, whitened_;
  numerics::Spread spread_, whitener_;
  int degrees_ = 0;
  double log_constant_ = 0;
};

// The density proportional to reference^(1 - power) target^power.
class Bridge final : public Workspace {
 public:
  Bridge(Workspace& target, Reference& reference) : target_(target), reference_(reference) {}

  // Of the target to the reference; minus infinity where either is zero.
  double log_ratio(Values point);
  void log_ratios(Values points, MutableValues results);
  double log_density(Values point, double log_ratio) {
    return reference_.log_density(point) + power * log_ratio;
  }

  double log_density(Values point) override;
  void log_densities(Values points, MutableValues results) override;
  double log_density_gradient(Values point, MutableValues gradient) override;
  void write_draw(Values point, Rng& rng, MutableValues draw) override {
    target_.write_draw(point, rng, draw);
  }

  double power = 1;

 private:
  Workspace& target_;
  Reference& reference_;
};

}  // namespace mixwell::samplers
