#include "numerics/surface.hpp"

#include <cmath>

namespace mixwell::numerics {

Position position_at(Surface& surface, Vector point) {
  Position position{.gradient = Vector(point.size())};
  position.value = surface.evaluate(point, position.gradient);
  position.point = std::move(point);
  return position;
}

double rounding_of(double value) { return 1e-14 * (1 + std::abs(value)); }

}  // namespace mixwell::numerics
