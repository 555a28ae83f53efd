#include "inference/samplers/integers/joint_moves.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "inference/samplers/integers/variables.hpp"
#include "inference/samplers/metropolis.hpp"
#include "inference/samplers/slice.hpp"

namespace mixwell::samplers {
namespace {

// Each step takes the whole density several times, so a sweep stays linear only if they are few.
constexpr std::size_t most_tied_steps = 32;
// In multiples of the tie. A slice shrinks to its width in the logarithm of this.
constexpr double slice_width = 4096;
// Near the bounds, some states can be reached only by a sum of ties (Diaconis and Sturmfels, 1998).
constexpr double chance_of_another_tie = 0.25;

// A chain this far below a governor's likeliest knot is in no other mode of real mass.
constexpr double stranded_fall = 6;

// The chance of proposing each knot's values. Half is spread evenly, since the masses were
// measured with everything else held still.
std::vector<double> chances_of(const Governor& governor) {
  std::vector<double> chances;
  for (std::size_t k = 0; k < governor.knots.size(); ++k) {
    chances.push_back(governor.knots[k].fit.log_mass + std::log(governor.span_of(k)));
  }
  const double log_total = numerics::log_sum_exp(chances);
  const double even = 1 / static_cast<double>(chances.size());
  for (double& chance : chances) chance = (std::exp(chance - log_total) + even) / 2;
  return chances;
}

// Adds the multiple of `other` that has the smallest steps and may cancel the shared change.
void combine(Tie& tie, const Change shared, const Tie& other) {
  const double step = std::ranges::find(other, shared.coordinate, &Change::coordinate)->step;
  const double sign = step * shared.step > 0 ? -1 : 1;
  for (const Change& change : other) {
    auto own = std::ranges::find(tie, change.coordinate, &Change::coordinate);
    if (own == tie.end()) own = tie.insert(own, {change.coordinate, 0});
    own->step += sign * change.step;
  }
  std::erase_if(tie, [](const Change& change) { return change.step == 0; });
}

class JointKernel final : public Kernel {
 public:
  JointKernel(const Target& target, const ChainContext& context, const JointMoves& moves)
      : target_(target),
        workspace_(context.workspace),
        heartbeat_(context.heartbeat),
        moves_(moves) {
    for (const Tie& tie : moves.ties) {
      for (const Change& change : tie) ties_holding_[change.coordinate].push_back(&tie);
    }
    for (const Governor& governor : moves.governors) {
      chances_.push_back(chances_of(governor));
      governor_at_[governor.integer.coordinate] = &governor;
    }
  }

  void step(State& state, Rng& rng) override {
    for (std::size_t k = 0; k < std::min(ties_holding_.size() / 2 + 1, most_tied_steps); ++k) {
      if (choose_tie(rng)) slide(state, rng);
    }
    for (std::size_t k = 0; k < chances_.size(); ++k)
      jump(moves_.governors[k], chances_[k], state, rng);
  }

  std::unique_ptr<Tuner> tuner(std::size_t /*steps*/) override {
    struct Gatherer final : Tuner {
      explicit Gatherer(JointKernel& owner) : owner(owner) {}
      void step(State& state, Rng& rng) override {
        for (const Governor& governor : owner.moves_.governors) owner.gather(governor, state);
        owner.step(state, rng);
      }
      JointKernel& owner;
    };
    return std::make_unique<Gatherer>(*this);
  }

 private:
  static bool is_among_knots(const Governor& governor, const State& state) {
    const double value = state.position[governor.integer.coordinate];
    return governor.knots.front().value <= value && value <= governor.knots.back().value;
  }

  // No jump leads from beyond the knots, so warm-up brings in a chain that started there.
  void gather(const Governor& governor, State& state) {
    if (is_among_knots(governor, state)) return;
    const Governor::Knot& best = *std::ranges::max_element(
        governor.knots, {}, [](const Governor::Knot& knot) { return knot.fit.log_mass; });
    candidate_ = state.position;
    candidate_[governor.integer.coordinate] = best.value;
    for (const std::size_t real : governor.reals) candidate_[real] = 0;
    governor.restore(candidate_);
    const double log_density = workspace_.log_density(candidate_);
    if (log_density > state.log_density + stranded_fall) state = {candidate_, log_density};
  }

  // The choice ignores the state, and so needs no correction.
  bool choose_tie(Rng& rng) {
    if (moves_.ties.empty()) return false;
    tie_ = moves_.ties[rng.below(moves_.ties.size())];
    while (!tie_.empty() && rng.uniform() < chance_of_another_tie) {
      const Change shared = tie_[rng.below(tie_.size())];
      const std::vector<const Tie*>& others = ties_holding_[shared.coordinate];
      combine(tie_, shared, *others[rng.below(others.size())]);
    }
    return !tie_.empty();
  }

  // Changes an integer of the candidate, with any reals that it governs. Returns the log Jacobian.
  double carry(std::size_t coordinate, double step) {
    const auto found = governor_at_.find(coordinate);
    const Governor* governor = found == governor_at_.end() ? nullptr : found->second;
    const double before = governor != nullptr ? governor->standardise(candidate_) : 0;
    candidate_[coordinate] += step;
    return governor != nullptr ? governor->restore(candidate_) - before : 0;
  }

  void slide(State& state, Rng& rng) {
    heartbeat_.beat();
    double log_density = state.log_density;
    const auto along = [&](double place) {
      const double multiple = std::floor(place);
      if (multiple == 0) return state.log_density;
      for (const auto [coordinate, step] : tie_) {
        const double value = state.position[coordinate] + multiple * step;
        if (!is_within_bounds(*integer_at(target_, coordinate), value)) return -HUGE_VAL;
      }
      candidate_ = state.position;
      double log_jacobian = 0;
      for (const auto [coordinate, step] : tie_) log_jacobian += carry(coordinate, multiple * step);
      log_density = workspace_.log_density(candidate_);
      return std::isfinite(log_density) ? log_density + log_jacobian : -HUGE_VAL;
    };
    const SlicePoint from{spread_over_unit(0, rng), state.log_density};
    if (std::floor(slice_step(from, along, slice_width, rng).x) == 0) return;
    // The slice ends at the last point that it tried.
    state.position.swap(candidate_);
    state.log_density = log_density;
  }

  void jump(const Governor& governor, const std::vector<double>& chances, State& state, Rng& rng) {
    heartbeat_.beat();
    const double own = state.position[governor.integer.coordinate];
    if (!is_among_knots(governor, state)) return;
    std::size_t to = 0;
    for (double left = rng.uniform(); to + 1 < chances.size() && left > chances[to]; ++to) {
      left -= chances[to];
    }
    const double value =
        governor.knots[to].value + std::floor(governor.span_of(to) * rng.uniform());
    if (value == own) return;
    const std::size_t from = governor.knot_of(own);
    const double odds =
        chances[from] * governor.span_of(to) / (chances[to] * governor.span_of(from));
    candidate_ = state.position;
    const double log_jacobian = carry(governor.integer.coordinate, value - own);
    consider(workspace_, state, candidate_, std::log(odds) + log_jacobian, rng);
  }

  const Target& target_;
  Workspace& workspace_;
  const Heartbeat& heartbeat_;
  const JointMoves& moves_;
  // By coordinate.
  std::map<std::size_t, std::vector<const Tie*>> ties_holding_;
  std::map<std::size_t, const Governor*> governor_at_;
  // By governor.
  std::vector<std::vector<double>> chances_;
  Tie tie_;
  std::vector<double> candidate_;
};

}  // namespace

std::unique_ptr<Kernel> joint_kernel(const Target& target, const ChainContext& context,
                                     const JointMoves& moves) {
  return std::make_unique<JointKernel>(target, context, moves);
}

}  // namespace mixwell::samplers
