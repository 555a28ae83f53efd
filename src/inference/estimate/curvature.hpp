#pragma once

#include "inference/estimate/objective.hpp"

namespace mixwell::estimate {

// The shape of a surface around a point, as a basis of the whole space.
struct Curvature {
  // Conjugate directions, each one standard deviation long. At a regular maximum, the sum of their
  // outer products is the inverse of the negative Hessian.
  numerics::Rows axes;
  // The directions along which the surface is flat, or like no parabola.
  numerics::Rows irregular;
  // The log determinant of the axes, if no direction is irregular.
  double log_volume = 0;
  // Whether the surface bends down along every axis.
  bool is_concave = true;
  // Twice the gain that Newton's step expects.
  double decrement = 0;
  // The part of that which no step can gain, because the top lies between two doubles.
  double rounding_decrement = 0;
};

// The distance from a value to the next double.
double spacing_at(double value);

// Differences the gradient, first along the coordinates at about the lengths in `scales`, and then
// along the axes found so far, until the Hessian's relative error is about `accuracy`. That keeps
// its digits at condition numbers that no single set of differences survives. A point whose
// decrement exceeds `rough_beyond` gets only what a preconditioner needs.
Curvature measure_curvature(numerics::Surface& surface, const numerics::Position& centre,
                            Values scales, double accuracy, double rough_beyond);

}  // namespace mixwell::estimate
