#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "inference/samplers/integers/normal_fit.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {

// An integer that decides where some reals lie, and how widely: an indicator between a spike and a
// slab, an index over models, or a count whose product with a rate is known. It can seldom change
// while they stay, so it changes while their standardised values stay (Green, 2003). Any fits
// leave the target unchanged; good ones make the moves likely.
struct Governor {
  struct Knot {
    double value;
    // Of the reals, given that value.
    NormalFit fit;
  };

  Integer integer;
  std::vector<std::size_t> reals{};
  // In order of value. Between two, the centre moves evenly and the spread is the lower one's.
  std::vector<Knot> knots{};
  // False if some possible value has no knot that stands for it.
  bool is_weighed = true;

  // The knot whose spread a value takes.
  [[nodiscard]] std::size_t knot_of(double value) const;
  // How many values take a knot's spread, of those from the first knot to the last.
  [[nodiscard]] double span_of(std::size_t knot) const;

  // These change the reals of `point` in place, by its value of the integer, and return the log
  // volume of a unit of the standardised values.
  [[nodiscard]] double standardise(MutableValues point) const;
  double restore(MutableValues point) const;
  // Turns a gradient by the reals into one by their standardised values.
  void pull_back(Values point, MutableValues gradient) const;
};

// No two of them govern the same real.
using Governors = std::span<const Governor>;

bool governs(Governors governors, std::size_t real);

}  // namespace mixwell::samplers
