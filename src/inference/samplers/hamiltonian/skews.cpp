#include "inference/samplers/hamiltonian/skews.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "mixwell/error.hpp"

namespace mixwell::samplers {
namespace {

// A coordinate with less misfit is near enough to standard normal.
constexpr double least_misfit = 0.2;
// More are not a few scales, and would be bent by chance.
constexpr std::size_t most_coordinates = 100;
// Of its variance times its gradient's, by chance too.
constexpr double least_skew_gain = 1.3;
// In standard deviations. This suits the log of a half-normal.
constexpr double bend_width = 2;
constexpr std::array bends{-0.9, -0.75, -0.5, 0.5, 0.75, 0.9};
constexpr int centring_rounds = 4;

// A hyperbola from z to x, with slopes of 1 + bend and 1 - bend scales far to either side.
struct Skew {
  std::size_t coordinate;
  double centre, scale, bend;

  static double radius(double z) { return std::sqrt(bend_width * bend_width + z * z); }
  [[nodiscard]] double x(double z) const {
    return centre + scale * (z - bend * (radius(z) - bend_width));
  }
  [[nodiscard]] double slope(double z) const { return scale * (1 - bend * z / radius(z)); }
  [[nodiscard]] double z(double x) const {
    const double level = (x - centre) / scale - bend * bend_width;
    const double rest = 1 - bend * bend;
    return (level + bend * std::sqrt(level * level + bend_width * bend_width * rest)) / rest;
  }
  [[nodiscard]] double gradient(double z, double by_x) const {
    const double r = radius(z);
    return by_x * slope(z) - bend * bend_width * bend_width / (r * r * (r - bend * z));
  }
};

class SkewChart final : public Chart {
 public:
  explicit SkewChart(std::vector<Skew> skews) : skews_(std::move(skews)) {}

  double to_target(Values z, MutableValues x) override {
    std::ranges::copy(z, x.begin());
    double log_jacobian = 0;
    for (const Skew& skew : skews_) {
      x[skew.coordinate] = skew.x(z[skew.coordinate]);
      log_jacobian += std::log(skew.slope(z[skew.coordinate]));
    }
    return log_jacobian;
  }
  void pull_back(Values z, Values x_gradient, MutableValues z_gradient) override {
    std::ranges::copy(x_gradient, z_gradient.begin());
    for (const Skew& skew : skews_)
      z_gradient[skew.coordinate] = skew.gradient(z[skew.coordinate], x_gradient[skew.coordinate]);
  }
  void from_target(Values x, MutableValues z) override {
    std::ranges::copy(x, z.begin());
    for (const Skew& skew : skews_) z[skew.coordinate] = skew.z(x[skew.coordinate]);
  }

 private:
  std::vector<Skew> skews_;
};

// Puts the bend where the mass is. Returns the variance times the gradient's that is left.
double centre(Skew& skew, std::span<const std::array<double, 2>> seen) {
  for (int round = 0;; ++round) {
    numerics::Moments moments(2, false);
    for (const auto& [x, by_x] : seen) {
      const double z = skew.z(x);
      moments.add(std::array{z, skew.gradient(z, by_x)});
    }
    if (round == centring_rounds) return moments.variance(0) * moments.variance(1);
    const double variance = std::sqrt(moments.variance(0) / moments.variance(1));
    const double mean = moments.mean()[0] + variance * moments.mean()[1];
    skew = {skew.coordinate, skew.x(mean), std::sqrt(variance) * skew.slope(mean), skew.bend};
  }
}

}  // namespace

std::vector<double> fit_skews(std::span<const MetricWindow* const> windows) {
  const std::vector<double> each = misfits(windows);
  const auto is_misfit = [](double misfit) { return misfit > least_misfit; };
  if (std::cmp_greater(std::ranges::count_if(each, is_misfit), most_coordinates)) return {};
  std::vector<double> found;
  for (std::size_t i = 0; i < each.size(); ++i) {
    if (!is_misfit(each[i])) continue;
    std::vector<std::array<double, 2>> seen;
    for (const MetricWindow* window : windows) {
      for (std::size_t k = i; k < window->rows.points.size(); k += each.size())
        seen.push_back({window->rows.points[k], window->rows.gradients[k]});
    }
    Skew straight{i, 0, 1, 0};
    Skew best = straight;
    double least = centre(straight, seen) / least_skew_gain;
    for (const double bend : bends) {
      Skew skew{i, straight.centre, straight.scale, bend};
      const double left = centre(skew, seen);
      if (!(left < least)) continue;
      least = left;
      best = skew;
    }
    if (best.bend != 0)
      found.insert(found.end(), {static_cast<double>(i), best.centre, best.scale, best.bend});
  }
  return found;
}

std::unique_ptr<Chart> skew_chart(Values skews, std::size_t dimension) {
  std::vector<Skew> all;
  for (double next = 0; !skews.empty(); next = skews[0] + 1, skews = skews.subspan(4)) {
    if (skews.size() < 4 || !(skews[0] >= next && skews[0] < static_cast<double>(dimension)) ||
        !std::isfinite(skews[1] + skews[2]) || !(skews[2] > 0 && std::abs(skews[3]) < 1)) {
      throw InputError("the adaptation's skews do not suit this program and its data");
    }
    all.push_back({static_cast<std::size_t>(skews[0]), skews[1], skews[2], skews[3]});
  }
  return std::make_unique<SkewChart>(std::move(all));
}

}  // namespace mixwell::samplers
