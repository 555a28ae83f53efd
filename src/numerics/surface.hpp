#pragma once

#include "numerics/vectors.hpp"

namespace mixwell::numerics {

// A function to maximise.
class Surface {
 public:
  virtual ~Surface() = default;
  // Minus infinity wherever the value or the gradient is not finite.
  virtual double evaluate(Values point, MutableValues gradient) = 0;
};

struct Position {
  Vector point;
  Vector gradient;
  double value = 0;
};

Position position_at(Surface& surface, Vector point);

// How far rounding alone may move a log density.
double rounding_of(double value);

}  // namespace mixwell::numerics
