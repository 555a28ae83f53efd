#pragma once

// A constraint may leave an integer no step that it can take alone. The states nearby are then
// found by a search: change it, see which factors of the density break, and change the other
// integers of those factors until they are mended.

#include <compare>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "mixwell/conditionals.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {

struct Change {
  std::size_t coordinate;
  double step;

  auto operator<=>(const Change&) const = default;
};

// Changes that are made together, in order of coordinate.
using Tie = std::vector<Change>;

struct Neighbourhood {
  struct Neighbour {
    Tie tie;
    // Of its density to that of the point.
    double log_ratio;
  };

  // States of some weight, in which the integer differs, and which it cannot reach alone.
  std::vector<Neighbour> neighbours;
  // Whether any other value was possible, however unlikely.
  bool has_alternative = false;
  // Whether no way to mend a factor was left untried.
  bool is_exhausted = true;
};

class TieSearch {
 public:
  TieSearch(const Target& target, Rng& rng);

  // The density at `point` must be finite.
  Neighbourhood around(Values point, const Integer& integer);

  // Changes integers, other than the one that is held, until the density is finite. False if it
  // finds no way, in `effort` times the usual work.
  bool mend(MutableValues point, double effort, std::optional<std::size_t> held = {});

  // Whether a step that is impossible at `point` is possible with other values of the reals.
  bool is_held_by_reals(Values point, const Integer& integer);

  [[nodiscard]] std::size_t evaluations() const { return evaluations_; }

 private:
  class Tree;

  // Where no constraint is met, the whole density serves as one factor and nothing is compiled.
  struct Graph {
    std::unique_ptr<Factors> factors;
    // By coordinate.
    std::vector<std::vector<std::size_t>> factors_holding;
  };

  [[nodiscard]] Graph graph_of(std::unique_ptr<Factors> factors) const;
  Graph& fine_graph();
  Values evaluate(Graph& graph, Values point);
  // As many evaluations as take about so many operations, and no fewer than `least`.
  [[nodiscard]] std::size_t allowance(double operations, std::size_t least) const;

  const Target& target_;
  Rng& rng_;
  Graph whole_;
  std::optional<Graph> fine_;
  std::size_t evaluations_ = 0;
};

}  // namespace mixwell::samplers
