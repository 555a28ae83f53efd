#include "inference/samplers/hamiltonian/burn_in.hpp"

#include <algorithm>

namespace mixwell::samplers {
namespace {

// A mode this many times lighter than another, in logs, is negligible.
constexpr double negligible_log_mass = 10;

// A chain far below the rest is stranded once it has been level for so many stages. One that is
// still rising has longer, but a crawl cannot keep the others waiting.
constexpr std::size_t level_stages = 3;
constexpr std::size_t crawling_stages = 8;

// A stranded chain starts afresh, so that it may still find a mode that the others missed. After
// this many tries it joins them.
constexpr std::size_t fresh_starts = 2;

// Of the log density of a normal target.
double usual_spread(Kernels kernels) {
  return std::sqrt(static_cast<double>(kernels[0]->metric().dimension()) / 2);
}

double margin(Kernels kernels) { return negligible_log_mass + 4 * usual_spread(kernels); }

double log_deviations(const numerics::Moments& moments) {
  double total = 0;
  for (std::size_t i = 0; i < moments.mean().size(); ++i)
    total += std::log(moments.variance(i)) / 2;
  return total;
}

}  // namespace

void BurnIn::update(Kernels kernels) {
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    ChainLevel& chain = chains_[i];
    chain.height = kernels[i]->adaptation_state->stage.height();
    // A chain in a funnel wanders up and down, so only a new record counts as a rise.
    const double slack = (chain.steady_stages > 0 ? 4 : 2) * usual_spread(kernels);
    const bool is_rising = chain.height > chain.record + slack;
    chain.record = std::fmax(chain.record, chain.height);
    chain.steady_stages = is_rising ? 0 : chain.steady_stages + 1;
    kernels[i]->adaptation_state->has_arrived = !is_rising;
  }
  const ChainLevel leader = chains_[best()];
  for (ChainLevel& chain : chains_) {
    chain.is_far_below = chain.height < leader.height - margin(kernels);
    chain.stages_below =
        chain.is_far_below && leader.steady_stages > 0 ? chain.stages_below + 1 : 0;
  }
}

void BurnIn::forget_heights() {
  // No height is above NaN, so the next is no rise.
  for (ChainLevel& chain : chains_)
    chain = {.record = NAN, .steady_stages = 1, .rescues = chain.rescues};
}

bool BurnIn::have_all_arrived() const {
  return std::ranges::all_of(chains_,
                             [](const ChainLevel& chain) { return chain.steady_stages > 0; });
}

bool BurnIn::are_together() const {
  return std::ranges::none_of(chains_, &ChainLevel::is_far_below);
}

bool BurnIn::are_in_doubt() const {
  return std::ranges::any_of(chains_, [](const ChainLevel& chain) {
    return chain.is_far_below && chain.steady_stages <= level_stages;
  });
}

std::vector<std::vector<GradientKernel*>> BurnIn::groups(Kernels kernels) const {
  std::vector<std::vector<GradientKernel*>> groups(1);
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    (chains_[i].is_far_below ? groups.emplace_back() : groups[0]).push_back(kernels[i]);
  }
  return groups;
}

// A mode's mass is about its typical density times its volume. Whatever its shape, that volume is
// at most the product of its points' deviations, and at least one over that of its gradients'
// (Stam, 1959).
std::vector<Rescue> BurnIn::rescue(Kernels kernels, bool has_time_for_new_starts) {
  const std::size_t leader = best();
  if (chains_[leader].steady_stages < 2) return {};
  const MetricWindow& window = kernels[leader]->adaptation_state->window;
  // Gradients do not show an edge of the support.
  const double least_log_mass = chains_[leader].height + std::min(-log_deviations(window.gradients),
                                                                  log_deviations(window.points));
  std::vector<Rescue> rescues;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    ChainLevel& chain = chains_[i];
    const bool has_had_time =
        chain.steady_stages >= level_stages || chain.stages_below >= crawling_stages;
    const double most_log_mass =
        chain.height + log_deviations(kernels[i]->adaptation_state->window.points);
    const bool is_negligible =
        chain.is_far_below && most_log_mass < least_log_mass - negligible_log_mass;
    if (!has_had_time || !is_negligible || chain.rescues > fresh_starts) continue;
    const bool starts_afresh = has_time_for_new_starts && chain.rescues < fresh_starts;
    rescues.push_back({i, starts_afresh ? std::nullopt : std::optional(leader)});
    kernels[i]->tune(kernels[leader]->tuning());
    chain = {.rescues = starts_afresh ? chain.rescues + 1 : fresh_starts + 1};
  }
  return rescues;
}

void BurnIn::persist(Archive& archive) {
  const std::size_t count = chains_.size();
  archive(chains_);
  if (chains_.size() != count) throw Archive::Mismatch{};
}

std::size_t BurnIn::best() const {
  return std::ranges::max_element(chains_, {}, &ChainLevel::height) - chains_.begin();
}

}  // namespace mixwell::samplers
