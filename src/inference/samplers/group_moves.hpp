#pragma once

#include <vector>

#include "mixwell/conditionals.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {

// Moves every member of a group at once, each under its own conditional.
class GroupMoves {
 public:
  GroupMoves(Conditionals& conditionals, std::span<const Integer> integers);
  GroupMoves(Conditionals& conditionals, Coordinates reals);

  // An exact draw, or else slice and Metropolis steps. Widths move towards their best by the share
  // given.
  void step(MutableValues point, Rng& rng, double learning_rate = 0);

  // For one member whose conditional is the whole density, which is known before and after.
  void step(MutableValues point, double& log_density, Rng& rng, double learning_rate);

  // Gives each integer a value at which the fewest of its terms fail. True if none did before.
  bool repair(MutableValues point, Rng& rng);

  [[nodiscard]] bool enumerates() const { return values_ > 0; }

  std::vector<double> widths;

 private:
  void enumerate(MutableValues point, Rng& rng);
  void slice(MutableValues point, Rng& rng, double learning_rate);
  void step_out(MutableValues point, std::vector<double>& ends, double direction);
  void jump_within_bounds(MutableValues point, Rng& rng);
  void jump_in_size(MutableValues point, Rng& rng);
  // Metropolis steps to `tried_`. `levels_` has the log of each one's Hastings correction.
  void consider_tried(MutableValues point, Rng& rng);
  // Fills `found_` for the pending members, each at its place in `places`.
  void score(MutableValues point, Values places);
  void make_all_pending();

  Conditionals& conditionals_;
  std::vector<std::size_t> members_;
  std::vector<double> lower_, upper_;
  bool is_integer_;
  // The most that a member has, if that is few enough to try.
  std::size_t values_ = 0;
  bool is_bounded_ = false;

  // By member. Its conditional where it stands is known only in the course of a step.
  std::vector<double> scores_, found_, levels_, from_, left_, right_, tried_;
  bool has_scores_ = false;
  std::vector<std::size_t> pending_, steps_;
  // What is passed to the conditionals.
  std::vector<std::size_t> asked_, asked_coordinates_;
  std::vector<double> candidates_, results_;
};

}  // namespace mixwell::samplers
