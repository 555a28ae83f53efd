#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "mixwell/conditionals.hpp"
#include "numerics/surface.hpp"

namespace mixwell::samplers {

// The density along some coordinates of a point, with the rest held still. A fault of the target
// only leaves a point without density, since no chain has come there.
class Section final : public numerics::Surface {
 public:
  Section(Workspace& workspace, Values point, Coordinates free, std::size_t& evaluations);

  double evaluate(Values part, MutableValues gradient) override;
  // The free coordinates of the point that it was given.
  [[nodiscard]] const numerics::Vector& origin() const { return origin_; }

 private:
  Workspace& workspace_;
  Coordinates free_;
  std::size_t& evaluations_;
  numerics::Vector point_, gradient_, origin_;
};

// A normal distribution that stands for the mass around a peak.
struct NormalFit {
  numerics::Vector centre;
  // The upper triangular S, row after row, with S' S the precision.
  numerics::Vector root;
  // Of the covariance's square root.
  double log_volume = 0;
  // The integral of the density, less a constant that depends on the dimension alone.
  double log_mass = 0;
};

// Laplace's approximation, with differences over about a standard deviation so that a kink does no
// harm. Empty if there is no peak, or if the density around it is far from normal.
std::optional<NormalFit> fit_normal(numerics::Surface& surface, numerics::Vector start);

// In place, x becomes S x, S^-1 x and S'^-1 x. Element i of x is `values[places[i]]`.
void multiply_by_root(Values root, Coordinates places, MutableValues values);
void divide_by_root(Values root, Coordinates places, MutableValues values);
void divide_by_transposed_root(Values root, Coordinates places, MutableValues values);

}  // namespace mixwell::samplers
