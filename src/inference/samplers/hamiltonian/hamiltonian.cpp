#include "inference/samplers/hamiltonian/hamiltonian.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace mixwell::samplers {
namespace {

// A step over which the energy ranges further is taken again in halves.
constexpr double step_tolerance = 2;
constexpr double fine_error = 0.003;
// A larger error is a divergence.
constexpr double max_energy_error = 1000;

}  // namespace

Hamiltonian::Hamiltonian(Workspace& workspace, const Heartbeat& heartbeat, std::size_t dimension)
    : metric(std::vector(dimension, 1.0)),
      workspace_(&workspace),
      heartbeat_(heartbeat),
      whole_step_(weights_for(step_size_)),
      next_(phase()),
      back_(phase()) {}

void Hamiltonian::set_step(double step_size, bool is_fitted) {
  step_size_ = step_size;
  is_fitted_ = is_fitted && step_size <= longest_fitted_step;
  whole_step_ = weights_for(step_size);
}

// These three shears make an exact rotation, so a standard normal is followed with no error in any
// number of dimensions. Other targets pay only for how they differ from one.
Hamiltonian::Weights Hamiltonian::weights_for(double step) const {
  return is_fitted_ ? Weights{std::tan(step / 2), std::sin(step)} : Weights{step / 2, step};
}

void Hamiltonian::evaluate(Phase& phase) {
  heartbeat_.beat();
  ++gradients;
  const std::size_t dimension = metric.dimension();
  phase.log_density = workspace_->log_density_gradient({phase.position(), dimension},
                                                       {phase.gradient(), dimension});
}

void Hamiltonian::draw_momentum(Phase& phase, Rng& rng) {
  rng.fill_normal({phase.momentum(), metric.dimension()});
  std::fill(phase.momentum() + metric.dimension(), phase.momentum() + metric.width(), 0);
  metric.kick(0, phase);
}

// The least number of halvings that keeps the energy, if the way back would choose the same: the
// deterministic rule of WALNUTS (Bou-Rabee, Carpenter, Kleppe and Liu, arXiv 2506.18746).
bool Hamiltonian::advance(Phase& phase, double direction, double initial_energy,
                          Transition& transition) {
  const std::uint64_t gradients_before = gradients;
  std::size_t halvings = 0;
  Outcome outcome = cross(phase, next_, direction, 0);
  while (outcome == Outcome::inaccurate && halvings < max_halvings) {
    outcome = cross(phase, next_, direction, ++halvings);
  }
  if (outcome == Outcome::rejected) {
    transition.was_rejected = true;
    before_rejection_ = state_of(phase);
  } else if (outcome == Outcome::inaccurate || next_.energy() - initial_energy > max_energy_error) {
    transition.is_divergent = true;
  }
  const bool has_landed = !transition.was_rejected && !transition.is_divergent;
  const double error = has_landed ? std::abs(next_.energy() - phase.energy()) : NAN;
  const bool goes_on = has_landed && would_return(direction, halvings);
  transition.was_cut_short = has_landed && !goes_on;
  transition.jumps += halvings > 0 && error > step_tolerance ? 1 : 0;
  transition.fine_steps += halvings == 0 && error < fine_error ? 1 : 0;
  ++transition.steps;
  transition.refined_steps += halvings > 0 ? 1 : 0;
  transition.gradients += gradients - gradients_before;
  if (goes_on) std::swap(phase, next_);
  return goes_on;
}

// The finest steps are let pass short of a divergence, so that a jump in the density is crossed.
Hamiltonian::Outcome Hamiltonian::cross(const Phase& from, Phase& to, double direction,
                                        std::size_t halvings) {
  const std::size_t count = std::size_t{1} << halvings;
  const Weights weights =
      halvings == 0 ? whole_step_ : weights_for(step_size_ / static_cast<double>(count));
  const double kick = direction * weights.kick;
  double lowest = from.energy();
  double highest = lowest;
  for (std::size_t i = 0; i < count; ++i) {
    metric.kick_and_drift(kick, direction * weights.drift, i == 0 ? from : to, to);
    evaluate(to);
    if (!std::isfinite(to.log_density)) {
      return was_flung(from, to) ? Outcome::inaccurate : Outcome::rejected;
    }
    metric.kick(kick, to);
    if (!std::isfinite(to.kinetic_energy)) return Outcome::inaccurate;
    lowest = std::min(lowest, to.energy());
    highest = std::max(highest, to.energy());
    if (halvings < max_halvings && highest - lowest > step_tolerance) return Outcome::inaccurate;
  }
  return Outcome::accurate;
}

// After a rejected step: whether the motion had already blown up, which shorter steps may cure.
bool Hamiltonian::was_flung(const Phase& from, const Phase& to) const {
  double squares = 0;
  for (const double p : Values(to.momentum(), metric.dimension())) squares += p * p;
  return !(squares / 2 < 2 * from.kinetic_energy + 50);
}

State Hamiltonian::state_of(const Phase& phase) const {
  return {{phase.position(), phase.position() + metric.dimension()}, phase.log_density};
}

std::optional<Cut> Hamiltonian::cut_of(const Transition& transition, std::size_t earlier_failures) {
  const MutableValues gradient(next_.gradient(), metric.dimension());
  if (transition.was_rejected) {
    // Through the gradient's code, so that a target need not compile a second function.
    const auto log_density = [&](Values point) {
      ++gradients;
      return workspace_->log_density_gradient(point, gradient);
    };
    return judge_cut(faults(), log_density, before_rejection_, state_of(next_), earlier_failures);
  }
  const bool lacks_gradient =
      transition.is_divergent && std::isfinite(next_.log_density) &&
      !std::ranges::all_of(gradient, [](double slope) { return std::isfinite(slope); });
  if (lacks_gradient) return Cut{Cut::Kind::failure, state_of(next_).position};
  return std::nullopt;
}

std::size_t Hamiltonian::steepest_coordinate() const {
  // The momentum remembers a push that the chain has already left behind.
  const auto steepness = [&](std::size_t i) {
    return std::isnan(next_.momentum()[i]) ? HUGE_VAL : std::abs(next_.momentum()[i]);
  };
  return std::ranges::max(std::views::iota(std::size_t{0}, metric.dimension()), {}, steepness);
}

bool Hamiltonian::would_return(double direction, std::size_t halvings) {
  for (std::size_t fewer = halvings; fewer-- > 0;) {
    if (cross(next_, back_, -direction, fewer) != Outcome::inaccurate) return false;
  }
  return true;
}

}  // namespace mixwell::samplers
