#pragma once

#include <vector>

#include "inference/exact/line.hpp"

namespace mixwell::exact {

struct Point {
  double x;
  double log_density;  // NaN where it is undefined
};

// The last stretch before a pole, where the density is taken to be a power of the distance.
struct Sliver {
  double pole;
  double edge;
  // The mass within a distance d of the pole is proportional to d^power.
  double power;
  double log_mass;
  // The relative error of that mass.
  double error;
};

// Where a density has its mass. Between neighbouring points, it holds no known surprise.
struct Survey {
  std::vector<Point> points;  // in increasing order; none lies inside a sliver
  std::vector<Sliver> slivers;
  // Good to a few per cent.
  double log_mass = 0;
  // An estimate of the share of the mass that lies where the density cannot be evaluated.
  double unseen = 0;

  // The sliver between point `i` and the next, if there is one.
  [[nodiscard]] const Sliver* sliver_after(std::size_t i) const;
  // The mass between them, by the trapezoid rule.
  [[nodiscard]] double share_after(std::size_t i) const;
};

// Scans every magnitude that a double can hold, then closes in on each peak and landmark. Throws
// InputError if the density is improper. Has no points if no mass was found.
Survey survey(const Line& line);

// For a density on a box: surveys it along each axis through a random point, for the errors alone.
// Infinite mass on such a line means that the whole is improper.
void survey_each_axis(const Target& target);

}  // namespace mixwell::exact
