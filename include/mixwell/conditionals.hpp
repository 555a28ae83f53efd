#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "mixwell/target.hpp"

namespace mixwell {

using Coordinates = std::span<const std::size_t>;

// Coordinates of which no two share a term of the density, so that they can move at once.
using Group = std::vector<std::size_t>;

// The terms of a density that hold integers, added up by which integers they hold.
class Factors {
 public:
  virtual ~Factors() = default;

  // For each factor, the coordinates of the integers that it may hold.
  [[nodiscard]] virtual std::span<const std::vector<std::size_t>> scopes() const = 0;

  // The log of each, until the next call. One that meets a rejection or a fault is not finite.
  virtual Values evaluate(Values point) = 0;
};

// The density of single coordinates given all the others, from only the terms that hold them.
class Conditionals {
 public:
  virtual ~Conditionals() = default;

  // Sorts coordinates into groups. It leaves out those for which the whole density is as quick.
  [[nodiscard]] virtual std::vector<Group> groups(Coordinates coordinates) = 0;

  // For some members of one group: the log density with that member alone moved to its value, less
  // an amount that no move within the group changes. The density at `point` must be finite, and
  // `point` is left as it was. Rejections and faults are as for Workspace::log_density.
  virtual void log_densities(MutableValues point, Coordinates members, Values values,
                             MutableValues results) = 0;

  // The same, but it counts the terms that are not finite, and so leads to a starting point.
  virtual void count_conflicts(MutableValues point, Coordinates members, Values values,
                               MutableValues results) = 0;

  // Null if the terms cannot be told apart.
  [[nodiscard]] virtual std::unique_ptr<Factors> factors() const { return nullptr; }
};

}  // namespace mixwell
