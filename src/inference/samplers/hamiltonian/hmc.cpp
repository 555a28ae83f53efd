#include <cmath>

#include "inference/samplers/hamiltonian/hamiltonian.hpp"
#include "mixwell/kernels.hpp"

namespace mixwell::samplers {

Transition hmc_transition(Hamiltonian& hamiltonian, Phase& current, Phase& end, double mean_length,
                          std::size_t max_steps, Rng& rng) {
  hamiltonian.draw_momentum(current, rng);
  end = current;
  const double longest =
      std::min(2 * mean_length / hamiltonian.step_size(), static_cast<double>(max_steps));
  const auto steps = static_cast<std::size_t>(std::ceil(longest * rng.uniform()));
  Transition transition;
  while (transition.steps < steps) {
    if (!hamiltonian.advance(end, 1, current.energy(), transition)) return transition;
  }
  const double log_ratio = current.energy() - end.energy();
  transition.accept_probability = std::min(1.0, std::exp(log_ratio));
  if (accept(log_ratio, rng)) current.settle_at(end);
  return transition;
}

}  // namespace mixwell::samplers
