#pragma once

#include <algorithm>
#include <vector>

#include "base/archive.hpp"

namespace mixwell::samplers {

// A point of phase space, with what a leapfrog step needs to leave it.
class Phase {
 public:
  explicit Phase(std::size_t width) : width_(width), values_(4 * width) {}

  double* position() { return values_.data(); }
  double* gradient() { return values_.data() + width_; }
  double* momentum() { return values_.data() + 2 * width_; }
  double* force() { return values_.data() + 3 * width_; }
  [[nodiscard]] const double* position() const { return values_.data(); }
  [[nodiscard]] const double* gradient() const { return values_.data() + width_; }
  [[nodiscard]] const double* momentum() const { return values_.data() + 2 * width_; }
  [[nodiscard]] const double* force() const { return values_.data() + 3 * width_; }

  [[nodiscard]] double energy() const { return kinetic_energy - log_density; }

  // Takes all that outlasts a transition, which leaves out the momentum.
  void settle_at(const Phase& other) {
    std::copy_n(other.values_.data(), 2 * width_, values_.data());
    log_density = other.log_density;
    kinetic_energy = other.kinetic_energy;
  }

  void persist(base::Archive& archive) {
    archive(values_, log_density, kinetic_energy);
    if (values_.size() != 4 * width_) throw base::Archive::Mismatch{};
  }

  double log_density = 0;
  double kinetic_energy = 0;

 private:
  std::size_t width_;
  std::vector<double> values_;
};

}  // namespace mixwell::samplers
