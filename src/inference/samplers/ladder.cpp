#include "inference/samplers/ladder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/samplers/metropolis.hpp"
#include "ranks/team.hpp"

namespace mixwell::samplers {

Ladder::Ladder(const ChainContext& context, Reference& reference, const std::vector<double>& powers,
               const State& start)
    : rng_(context.rng),
      team_(context.team),
      reference_(reference),
      explorer_(context.workspace, context.heartbeat, reference, start.position.size()) {
  const Replica replica{start, explorer_.bridge.log_ratio(start.position)};
  for (const double power : powers) rungs_.push_back({power, replica, explorer_.slice.widths});
}

void Ladder::place(std::size_t rung, Values position) {
  Replica& replica = rungs_[rung].replica;
  replica.state.position.assign(position.begin(), position.end());
  replica.log_ratio = explorer_.bridge.log_ratio(position);
}

void Ladder::scan(double learning_rate) {
  Replica& bottom = rungs_[0].replica;
  reference_.draw(rng_, bottom.state.position);
  bottom.log_ratio = explorer_.bridge.log_ratio(bottom.state.position);
  bottom.is_from_reference = true;
  const std::span<Rung> others = std::span(rungs_).subspan(1);
  for (Rung& rung : others) {
    rung.seed = rng_();
    rung.learning_rate = learning_rate;
  }
  ranks::run_subtasks(team_, others, [this](Rung& rung) { explorer_.move(rung); });
  offer_swaps();
  Replica& top = rungs_.back().replica;
  top.state.log_density = reference_.log_density(top.state.position) + top.log_ratio;
  if (std::exchange(top.is_from_reference, false)) ++arrivals_;
}

void Ladder::Explorer::move(Rung& rung) {
  State& state = rung.replica.state;
  Rng rng(rung.seed);
  bridge.power = rung.power;
  state.log_density = bridge.log_density(state.position, rung.replica.log_ratio);
  slice.widths.swap(rung.widths);
  slice.sweep(state, rng, rung.learning_rate);
  slice.widths.swap(rung.widths);
  rung.replica.log_ratio = bridge.log_ratio(state.position);
}

SubtaskHandler Ladder::subtask_handler(Workspace& workspace, const Heartbeat& heartbeat,
                                       std::shared_ptr<Reference> reference,
                                       std::size_t dimension) {
  return [&workspace, &heartbeat, reference = std::move(reference),
          dimension](std::string_view subtasks) {
    Explorer explorer(workspace, heartbeat, *reference, dimension);
    return ranks::answer_subtasks<Rung>(subtasks, [&](Rung& rung) { explorer.move(rung); });
  };
}

void Ladder::offer_swaps() {
  const auto swap_at = [&](std::size_t i) {
    const Rung& lower = rungs_[i];
    const Rung& upper = rungs_[i + 1];
    return Outcome{(upper.power - lower.power) *
                   (lower.replica.log_ratio - upper.replica.log_ratio)};
  };
  // Where the target is zero no spacing would help, so such draws are no part of the barrier.
  for (std::size_t i = 0; i + 1 < rungs_.size(); ++i) {
    if (std::isfinite(rungs_[i].replica.log_ratio))
      rungs_[i].rejections += 1 - swap_at(i).probability();
  }
  for (std::size_t i = scans_++ % 2; i + 1 < rungs_.size(); i += 2) {
    if (accept(swap_at(i).log_ratio, rng_)) std::swap(rungs_[i].replica, rungs_[i + 1].replica);
  }
}

double Ladder::barrier() const {
  double total = 0;
  for (const Rung& rung : rungs_) total += rung.rejections;
  return total / static_cast<double>(std::max<std::size_t>(scans_, 1));
}

void Ladder::respace(std::size_t count) {
  // The cumulative barrier at each rung, kept strictly rising.
  std::vector<double> heights{0};
  for (std::size_t i = 0; i + 1 < rungs_.size(); ++i) {
    heights.push_back(heights.back() + rungs_[i].rejections + 1e-3);
  }
  std::vector<Rung> spaced{rungs_.front()};
  for (std::size_t k = 1; k + 1 < count; ++k) {
    const double height = heights.back() * static_cast<double>(k) / static_cast<double>(count - 1);
    const std::size_t above = std::ranges::upper_bound(heights, height) - heights.begin();
    const double share = (height - heights[above - 1]) / (heights[above] - heights[above - 1]);
    const double low = rungs_[above - 1].power;
    const double high = rungs_[above].power;
    spaced.push_back(rungs_[above]);
    // The barrier tends to grow with the logarithm of the power.
    spaced.back().power =
        low == 0 ? high * std::max(share * share, 1e-6) : low * std::pow(high / low, share);
  }
  spaced.push_back(rungs_.back());
  rungs_ = std::move(spaced);
  for (Rung& rung : rungs_) rung.rejections = 0;
  scans_ = arrivals_ = 0;
}

std::vector<double> Ladder::powers() const {
  std::vector<double> result;
  result.reserve(rungs_.size());
  for (const Rung& rung : rungs_) result.push_back(rung.power);
  return result;
}

}  // namespace mixwell::samplers
