#include "inference/samplers/mass.hpp"

#include <algorithm>

#include "inference/samplers/policy.hpp"

namespace mixwell::samplers {
namespace {

// Successive points are alike.
constexpr double points_for_each_independent = 4;

// In logs, as the points and as the gradients show it, and bounds that take the worse of the two.
struct Volume {
  double by_points = 0, by_gradients = 0;
  double least = 0, most = 0;

  void extend(double points, double gradients) {
    by_points += points;
    by_gradients += gradients;
    least += std::min(points, gradients);
    most += std::max(points, gradients);
  }
};

// Whatever a mode's shape, its volume is at most that of a normal with its points' covariance, and
// at least that of one whose precision is its gradients' (Stam, 1959). A chain that has seen only
// part of its mode understates the first and overstates the second, so the two still bracket it.
Volume volume_of(const numerics::Moments& points, const numerics::Moments& gradients) {
  const std::size_t dimension = points.mean().size();
  Volume volume;
  if (points.count() > 3 * dimension) {
    const auto of_points = points.spread(), of_gradients = gradients.spread();
    if (of_points && of_gradients && of_points->is_full()) {
      volume.extend(of_points->log_volume(), -of_gradients->log_volume());
      return volume;
    }
  }
  for (std::size_t i = 0; i < dimension; ++i) {
    const double slope = gradients.mean()[i];
    volume.extend(std::log(points.variance(i)) / 2,
                  -std::log(gradients.variance(i) + slope * slope) / 2);
  }
  return volume;
}

// Of some states of a chain. The less of its mode it has seen, the wider its volume's bounds.
double independent_among(const numerics::Moments& moments, const Volume& volume,
                         std::size_t dimension) {
  const double seen = std::exp((volume.least - volume.most) / static_cast<double>(dimension));
  return std::max(1.0, seen * static_cast<double>(moments.count()) / points_for_each_independent);
}

}  // namespace

// The log mass is the mean log density plus the entropy.
LogMass weigh(const numerics::Moments& heights, const numerics::Moments& points,
              const numerics::Moments& gradients) {
  const std::size_t dimension = points.mean().size();
  const Volume volume = volume_of(points, gradients);
  const double height = heights.mean()[0];
  if (!std::isfinite(height + volume.by_points) || std::isnan(volume.by_gradients)) return {};
  const double usual = usual_height_spread(dimension);
  const double doubt =
      policy.mass_errors * std::sqrt(std::max(heights.variance(0), usual * usual) /
                                         independent_among(heights, volume, dimension) +
                                     usual * usual / independent_among(points, volume, dimension));
  // Gradients do not show an edge of the support, so they are believed only so far.
  const double excess =
      std::min(volume.by_gradients - volume.by_points, static_cast<double>(dimension) / 2);
  return {.least = height + volume.least - doubt,
          .likely = height + volume.by_points + excess / 2,
          .most = height + volume.most + doubt};
}

bool is_negligible(const LogMass& mass, const LogMass& other) {
  return mass.most < other.least - policy.negligible_log_mass;
}

}  // namespace mixwell::samplers
