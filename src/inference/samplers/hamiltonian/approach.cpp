#include "inference/samplers/hamiltonian/approach.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "numerics/ascent.hpp"

namespace mixwell::samplers {
namespace {

constexpr std::size_t max_ascent_steps = 200;

// In very many dimensions, it is to take no more memory than the trajectories that follow.
std::size_t ascent_memory(std::size_t dimension) {
  return std::clamp<std::size_t>((std::size_t{1} << 22) / dimension, 4, 10);
}

class Ground final : public numerics::Surface {
 public:
  Ground(Hamiltonian& hamiltonian, Phase& phase) : hamiltonian_(hamiltonian), phase_(phase) {}

  double evaluate(Values point, MutableValues gradient) override {
    std::ranges::copy(point, phase_.position());
    hamiltonian_.evaluate(phase_);
    std::copy_n(phase_.gradient(), gradient.size(), gradient.begin());
    const bool is_finite =
        std::isfinite(std::reduce(gradient.begin(), gradient.end(), phase_.log_density));
    return is_finite ? phase_.log_density : -HUGE_VAL;
  }

 private:
  Hamiltonian& hamiltonian_;
  Phase& phase_;
};

// From a start on a cliff, a line search may leap far beyond it. Short steps of steepest ascent
// take it off the cliff, and stop well short of any mode or funnel.
void leave_cliff(Ground& ground, numerics::Position& here) {
  const std::size_t dimension = here.point.size();
  const double worthwhile_gain = 1000 + 10 * static_cast<double>(dimension);
  numerics::Position trial = here;
  double reach = 0.5;
  for (int tries = 0; tries < 500; ++tries) {
    double steepest = 0;
    for (const double slope : here.gradient) steepest = std::max(steepest, std::abs(slope));
    double promised_gain = 0;
    for (std::size_t i = 0; i < dimension; ++i) {
      const double move = reach * (here.gradient[i] / steepest);
      trial.point[i] = here.point[i] + move;
      promised_gain += move * here.gradient[i];
    }
    if (!(promised_gain > worthwhile_gain)) return;
    trial.value = ground.evaluate(trial.point, trial.gradient);
    const bool is_higher = trial.value > here.value;
    if (is_higher) std::swap(here, trial);
    reach = is_higher ? std::min(0.5, 2 * reach) : reach / 4;
  }
}

}  // namespace

// A trajectory can gain about half the dimension in log density, so L-BFGS stops once its steps do
// no better. That also keeps it out of a funnel's neck, where each step gains about so much.
std::vector<double> approach(Hamiltonian& hamiltonian, Phase& here, Phase& spare) {
  const std::size_t dimension = hamiltonian.metric.dimension();
  Ground ground(hamiltonian, spare);
  numerics::Position start{{here.position(), here.position() + dimension},
                           {here.gradient(), here.gradient() + dimension},
                           here.log_density};
  leave_cliff(ground, start);

  constexpr std::size_t span = 5;
  const double worthwhile_gain = 4 * (5 + static_cast<double>(dimension));
  std::deque<numerics::Position> latest{start};
  numerics::Ascent ascent(ground, std::move(start), ascent_memory(dimension));
  for (std::size_t step = 0; step < max_ascent_steps && ascent.step(); ++step) {
    latest.push_back(ascent.position());
    if (latest.size() <= span) continue;
    if (latest.back().value - latest.front().value < worthwhile_gain) break;
    latest.pop_front();
  }
  // Draws lie below the top, which may be on an edge, and chains should start apart.
  const double typical = latest.back().value - 5 - static_cast<double>(dimension) / 2;
  const numerics::Position& chosen = *std::ranges::find_if(
      latest, [=](const numerics::Position& p) { return p.value >= typical; });
  std::ranges::copy(chosen.point, here.position());
  std::ranges::copy(chosen.gradient, here.gradient());
  here.log_density = chosen.value;

  std::vector<double> scales;
  for (const double variance : ascent.diagonal())
    scales.push_back(std::isnormal(variance) ? std::min(std::sqrt(variance), 10.0) : 1);
  return scales;
}

}  // namespace mixwell::samplers
