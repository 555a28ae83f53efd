#include "inference/samplers/ledge.hpp"

#include <cmath>
#include <utility>

#include "inference/samplers/hidden_rise.hpp"

namespace mixwell::samplers {
namespace {

using numerics::dot, numerics::moved, numerics::Position;

// In log density. A lower jump holds little mass where no chain goes.
constexpr double least_jump = 2;
// A rise that the slopes still cannot explain over this many standard deviations is a jump.
constexpr double jump_precision = 0.01;
// Enough for that precision at ten million standard deviations.
constexpr int most_jump_halvings = 30;

// Zero for a normal density. For any smooth one it shrinks with the cube of the distance.
double unexplained_rise(const Position& from, const Position& to) {
  const numerics::Vector way = moved(to.point, -1, from.point);
  return to.value - from.value - (dot(from.gradient, way) + dot(to.gradient, way)) / 2;
}

}  // namespace

std::optional<Position> find_ledge(Slopes& slopes, const Position& peak, Position far) {
  Position near = peak;
  for (int k = 0; k < most_jump_halvings && unexplained_rise(near, far) > least_jump; ++k) {
    const numerics::Vector way = moved(far.point, -1, near.point);
    if (dot(way, way) < jump_precision * jump_precision) return far;
    Position middle = numerics::position_at(slopes, moved(near.point, 0.5, way));
    if (!std::isfinite(middle.value)) break;
    const bool is_nearer = middle.value < peak.value - abyss ||
                           unexplained_rise(near, middle) > unexplained_rise(middle, far);
    (is_nearer ? far : near) = std::move(middle);
  }
  return std::nullopt;
}

bool is_at_brink(Slopes& slopes, const Position& top) {
  // In log density for each standard deviation. A smooth peak has next to none.
  constexpr double least_slope = 0.5;
  const double slope = std::sqrt(dot(top.gradient, top.gradient));
  if (!(slope > least_slope)) return false;
  const auto rise_at = [&](double step) {
    return slopes.log_density(moved(top.point, step / slope, top.gradient)) - top.value;
  };
  // Rounding makes jumps too, but then the slope does not hold on the ledge's own side either.
  const double fall = jump_precision * slope;
  if (!(fall < least_jump && std::abs(rise_at(-jump_precision) + fall) < fall / 2)) return false;
  const double beyond = rise_at(jump_precision);
  return beyond < -least_jump && beyond > -abyss;
}

bool FencedLedge::is_beyond_fence(Values point) const {
  // In log density, up the slope. The top is only the highest point that was found.
  constexpr double slack = 2;
  return dot(top_.gradient, moved(point, -1, top_.point)) > slack;
}

}  // namespace mixwell::samplers
