#include "inference/samplers/integers/governor.hpp"

#include <algorithm>
#include <cmath>

namespace mixwell::samplers {
namespace {

void add_centre(const Governor& governor, std::size_t knot, double sign, MutableValues point) {
  const Governor::Knot& low = governor.knots[knot];
  const Governor::Knot& high = governor.knots[std::min(knot + 1, governor.knots.size() - 1)];
  const double beyond = std::max(0.0, point[governor.integer.coordinate] - low.value);
  const double share = beyond / governor.span_of(knot);
  for (std::size_t i = 0; i < governor.reals.size(); ++i) {
    const double from = low.fit.centre[i];
    point[governor.reals[i]] += sign * (from + share * (high.fit.centre[i] - from));
  }
}

}  // namespace

std::size_t Governor::knot_of(double value) const {
  const auto above = std::ranges::upper_bound(knots, value, {}, &Knot::value);
  return above == knots.begin() ? 0 : above - knots.begin() - 1;
}

double Governor::span_of(std::size_t knot) const {
  return knot + 1 < knots.size() ? knots[knot + 1].value - knots[knot].value : 1;
}

double Governor::standardise(MutableValues point) const {
  const std::size_t knot = knot_of(point[integer.coordinate]);
  add_centre(*this, knot, -1, point);
  multiply_by_root(knots[knot].fit.root, reals, point);
  return knots[knot].fit.log_volume;
}

double Governor::restore(MutableValues point) const {
  const std::size_t knot = knot_of(point[integer.coordinate]);
  divide_by_root(knots[knot].fit.root, reals, point);
  add_centre(*this, knot, 1, point);
  return knots[knot].fit.log_volume;
}

void Governor::pull_back(Values point, MutableValues gradient) const {
  divide_by_transposed_root(knots[knot_of(point[integer.coordinate])].fit.root, reals, gradient);
}

bool governs(Governors governors, std::size_t real) {
  return std::ranges::any_of(
      governors, [&](const Governor& each) { return std::ranges::count(each.reals, real) > 0; });
}

}  // namespace mixwell::samplers
