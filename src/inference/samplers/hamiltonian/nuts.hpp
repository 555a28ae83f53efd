#pragma once

#include <array>
#include <vector>

#include "inference/samplers/hamiltonian/hamiltonian.hpp"

namespace mixwell::samplers {

// The no-U-turn sampler (Hoffman and Gelman, 2014), with multinomial selection and the generalised
// criterion (Betancourt, 2017).
class Nuts {
 public:
  explicit Nuts(Hamiltonian& hamiltonian);

  Transition transition(Phase& current, std::size_t max_depth, Rng& rng);

  // The ends of the last trajectory.
  [[nodiscard]] std::array<const Phase*, 2> ends() const { return {&backward_, &forward_}; }

 private:
  // A run of successive states, known by the momenta at its ends and the sum of all its momenta.
  struct Segment {
    explicit Segment(std::size_t width) : first(width), last(width), sum(width) {}
    std::vector<double> first, last, sum;
  };

  // Both move `edge` on and describe the new states in `segment`; false means that they must be
  // discarded. They draw `candidate_` from all states since the last doubling, as those go by.
  bool extend(Phase& edge, std::size_t depth, Segment& segment, Rng& rng);
  bool add_state(Phase& edge, Segment& segment, Rng& rng);

  Hamiltonian& hamiltonian_;
  Phase backward_, forward_, candidate_;
  Segment whole_, addition_;
  // The second half of the segment being built at each depth.
  std::vector<Segment> halves_;

  // Of the transition under way.
  Transition transition_;
  double direction_ = 1;

  double initial_energy_ = 0;

  double added_weight_ = 0;
};

}  // namespace mixwell::samplers
