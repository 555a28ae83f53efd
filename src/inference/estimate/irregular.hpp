#pragma once

// What to make of the directions along which a surface is like no parabola.

#include "inference/estimate/search.hpp"

namespace mixwell::estimate {

// Looks along each direction, near and far, and moves to a clearly higher point if there is one. A
// gradient vanishes at saddles and in the saturated tail of a transform, as well as at maxima.
bool escape(Objective& objective, numerics::Position& position, const numerics::Rows& directions);

struct Diagnosis {
  Maximum kind = Maximum::regular;
  // For each parameter column.
  std::vector<Maximum> columns;
  // The parameter columns, with those on a bound taken to their limit.
  numerics::Vector values;
  // Directions that the density does not determine, or that change no parameter.
  std::size_t flat_directions = 0;
};

// `errors` are the standard errors that the regular axes give the parameter columns.
Diagnosis diagnose(Objective& objective, const Peak& peak, Values errors);

}  // namespace mixwell::estimate
