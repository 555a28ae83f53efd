#include "inference/samplers/hamiltonian/nuts.hpp"

#include <cmath>
#include <utility>

#include "numerics/simd.hpp"

namespace mixwell::samplers {
namespace {

using numerics::simd::at;
using numerics::simd::lanes;
using numerics::simd::Pack;

// Weights are relative to the first state's, and are kept from overflowing. Only a chain that is
// still far from the target's mass can reach this.
constexpr double max_log_weight = 600;

template <class Segment>
MIXWELL_VECTORISED void begin_segment(Segment& segment, const double* momentum) {
  const std::size_t width = segment.sum.size();
  double* first = segment.first.data();
  double* last = segment.last.data();
  double* sum = segment.sum.data();
  for (std::size_t i = 0; i < width; i += lanes) {
    const Pack p = at(momentum + i);
    at(first + i) = at(last + i) = at(sum + i) = p;
  }
}

// Appends `b` to `a`, and says whether the whole is free of U-turns. Each part is also tested with
// the nearest state of the other, since a turn can hide at the joint.
template <class Segment>
MIXWELL_VECTORISED bool merge(Segment& a, Segment& b) {
  const std::size_t width = a.sum.size();
  const double *a_first = a.first.data(), *a_last = a.last.data();
  const double *b_first = b.first.data(), *b_last = b.last.data(), *b_sum = b.sum.data();
  double* a_sum = a.sum.data();
  Pack whole_start{}, whole_end{}, early_start{}, early_end{}, late_start{}, late_end{};
  for (std::size_t i = 0; i < width; i += lanes) {
    const Pack whole = at(a_sum + i) + at(b_sum + i);
    const Pack early = at(a_sum + i) + at(b_first + i);
    const Pack late = at(a_last + i) + at(b_sum + i);
    whole_start += whole * at(a_first + i);
    whole_end += whole * at(b_last + i);
    early_start += early * at(a_first + i);
    early_end += early * at(b_first + i);
    late_start += late * at(a_last + i);
    late_end += late * at(b_last + i);
    at(a_sum + i) = whole;
  }
  a.last.swap(b.last);
  using numerics::simd::sum;
  return std::min({sum(whole_start), sum(whole_end), sum(early_start), sum(early_end),
                   sum(late_start), sum(late_end)}) > 0;
}

}  // namespace

Nuts::Nuts(Hamiltonian& hamiltonian)
    : hamiltonian_(hamiltonian),
      backward_(hamiltonian.phase()),
      forward_(backward_),
      candidate_(backward_),
      whole_(hamiltonian.metric.width()),
      addition_(whole_) {}

Transition Nuts::transition(Phase& current, std::size_t max_depth, Rng& rng) {
  hamiltonian_.draw_momentum(current, rng);
  backward_ = forward_ = current;
  begin_segment(whole_, current.momentum());
  initial_energy_ = current.energy();

  transition_ = {};
  double weight = 1;
  bool was_forward = true;
  while (transition_.depth < max_depth) {
    if (halves_.size() < transition_.depth) halves_.push_back(whole_);
    const bool is_forward = (rng() >> 63) != 0;
    if (is_forward != std::exchange(was_forward, is_forward)) whole_.first.swap(whole_.last);
    direction_ = is_forward ? 1 : -1;
    added_weight_ = 0;
    if (!extend(is_forward ? forward_ : backward_, transition_.depth, addition_, rng)) break;
    ++transition_.depth;
    // Favouring the new half carries the chain further, and keeps the target invariant.
    if (rng.uniform() * weight < added_weight_) std::swap(current, candidate_);
    weight += added_weight_;
    if (!merge(whole_, addition_)) break;
  }
  transition_.accept_probability /= static_cast<double>(transition_.steps);
  return transition_;
}

bool Nuts::extend(Phase& edge, std::size_t depth, Segment& segment, Rng& rng) {
  if (depth == 0) return add_state(edge, segment, rng);
  Segment& second = halves_[depth - 1];
  return extend(edge, depth - 1, segment, rng) && extend(edge, depth - 1, second, rng) &&
         merge(segment, second);
}

bool Nuts::add_state(Phase& edge, Segment& segment, Rng& rng) {
  if (!hamiltonian_.advance(edge, direction_, initial_energy_, transition_)) return false;
  const double energy_error = edge.energy() - initial_energy_;
  const double weight = std::exp(std::min(-energy_error, max_log_weight));
  transition_.accept_probability += std::min(1.0, weight);
  added_weight_ += weight;
  if (rng.uniform() * added_weight_ <= weight) candidate_.settle_at(edge);
  begin_segment(segment, edge.momentum());
  return true;
}

}  // namespace mixwell::samplers
