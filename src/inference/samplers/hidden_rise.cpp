#include "inference/samplers/hidden_rise.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/samplers/policy.hpp"

namespace mixwell::samplers {
namespace {

// In standard deviations: how closely a failure is located, how far apart the heights before it
// are taken, since the last ones are noisy, and how near it is met by the chains themselves.
constexpr double rise_precision = 0.1;
constexpr double spacing = 0.5;
constexpr double within_reach = 4;
// Enough for that precision at a million standard deviations.
constexpr int most_rise_halvings = 24;
// A rise that does not bend is taken to be that of a mode some times wider than the chain's.
constexpr double least_curvature = 0.05;

}  // namespace

std::optional<HiddenRise> find_hidden_rise(Slopes& slopes, const State& home, Values failed,
                                           double length) {
  const numerics::Vector way = numerics::moved(failed, -1, home.position);
  const auto point_at = [&](double distance) {
    return numerics::moved(home.position, distance / length, way);
  };
  const auto rise_at = [&](double distance) {
    return slopes.sound_height(point_at(distance)) - home.log_density;
  };
  const std::size_t given_up = slopes.given_up;
  double sound = 0, unsound = length;
  for (int round = 0; round < most_rise_halvings && unsound - sound > rise_precision; ++round) {
    const double middle = (sound + unsound) / 2;
    const double rise = rise_at(middle);
    if (std::isfinite(rise) && rise < -abyss) return std::nullopt;
    (std::isfinite(rise) ? sound : unsound) = middle;
  }
  if (sound < within_reach) return std::nullopt;
  const double last = rise_at(sound - spacing);
  if (!(last > -deepest_rise)) return std::nullopt;
  const double middle = rise_at(sound - 2 * spacing), first = rise_at(sound - 3 * spacing);
  if (!(std::isfinite(first) && first < middle && middle < last)) return std::nullopt;
  const double slope = (last - first) / (2 * spacing);
  const double curvature =
      std::max((2 * middle - first - last) / (spacing * spacing), least_curvature);
  const double to_top = slope / curvature;
  if (to_top < 2 * spacing || middle + slope * to_top / 2 < -policy.negligible_log_mass)
    return std::nullopt;
  if (slopes.given_up > given_up) {
    // What ended the rise may have been only its cost, so it is followed again at any cost.
    const double dearness = std::exchange(slopes.dearness, HUGE_VAL);
    std::optional<HiddenRise> rise = find_hidden_rise(slopes, home, failed, length);
    slopes.dearness = dearness;
    return rise;
  }
  std::optional<std::string> reason = slopes.failure_at(point_at(unsound));
  if (!reason) return std::nullopt;
  return HiddenRise{slopes.frame().to_target(point_at(sound - spacing)), std::move(*reason)};
}

}  // namespace mixwell::samplers
