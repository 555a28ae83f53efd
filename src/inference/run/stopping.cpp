#include "inference/run/stopping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "inference/diagnostics/summary.hpp"
#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"
#include "numerics/moments.hpp"

namespace mixwell::run {
namespace {

constexpr std::size_t first_draws = 1000;

// 1000, 1500, 2000, 3000, 4000, 6000 and so on.
std::size_t next_count(std::size_t count) {
  return count + std::bit_floor(count / first_draws) * first_draws / 2;
}

// A mode this many times lighter than another, in logs, is negligible.
constexpr double negligible_log_mass = 10;

numerics::Moments moments_of(const Draws& draws, std::size_t chain, std::size_t first,
                             std::size_t count) {
  numerics::Moments moments(count);
  for (std::size_t i = 0; i < draws.rows(chain); ++i) {
    moments.add(draws.row(chain, i).subspan(first, count));
  }
  return moments;
}

}  // namespace

StoppingRule::StoppingRule(const Limits& limits)
    : limits_(limits),
      wanted_(std::min(std::max(first_draws, limits.min_draws), limits.max_draws)) {}

StoppingRule::Decision StoppingRule::check(const std::vector<Summary>& coordinates,
                                           bool has_harmful_divergences, double mcse_excess) {
  double r_hat = 1;
  double ess = HUGE_VAL;
  for (const Summary& summary : coordinates) {
    if (summary.is_constant) continue;
    r_hat = std::max(r_hat, std::isnan(summary.r_hat) ? HUGE_VAL : summary.r_hat);
    ess = std::fmin(ess, diagnostics::least_ess(summary));
  }
  auto constants = std::count_if(coordinates.begin() + 1, coordinates.end(),
                                 [](const Summary& s) { return s.is_constant; });
  for (const Integer& integer : limits_.integers) {
    constants -= coordinates[1 + integer.coordinate].is_constant ? 1 : 0;
  }
  if (constants > 0 && (!limits_.allows_constants || std::isinf(ess))) r_hat = HUGE_VAL;

  const bool has_mixed = r_hat < r_hat_limit(coordinates.size()) && ess >= limits_.min_ess;
  if (has_mixed && !has_harmful_divergences && mcse_excess <= 1) return Decision::met;
  // More draws cannot cure divergences, so a few are all that they are given.
  const bool keeps_diverging = has_harmful_divergences && (has_mixed || wanted_ >= 4 * first_draws);
  if (wanted_ >= limits_.max_draws || keeps_diverging || has_stalled(r_hat)) {
    return Decision::stalled;
  }
  r_hats_[wanted_] = r_hat;
  plan_next_check(ess, mcse_excess);
  return Decision::go_on;
}

// Counts at which the rule plainly cannot be met are passed over.
void StoppingRule::plan_next_check(double ess, double mcse_excess) {
  const auto draws = static_cast<double>(wanted_);
  const double needed =
      draws * 0.9 *
      std::max(std::min(4.0, limits_.min_ess / ess), std::min(16.0, mcse_excess * mcse_excess));
  do wanted_ = next_count(wanted_);
  while (static_cast<double>(wanted_) < needed);
  wanted_ = std::min(wanted_, limits_.max_draws);
  // Several draws for each effective one lose almost nothing, and can only understate the ESS.
  const double draws_for_each_effective = draws * static_cast<double>(limits_.chains) / ess;
  stride_ = std::clamp<std::size_t>(static_cast<std::size_t>(draws_for_each_effective / 4), 1,
                                    std::max<std::size_t>(1, wanted_ / first_draws));
}

// In chains that mix at all, four times the draws should cut R-hat's excess to about a quarter.
// Methods with a higher limit have cheaper, more alike draws, and get longer to show it.
bool StoppingRule::has_stalled(double r_hat) const {
  if (std::isinf(r_hat)) return true;
  const auto later = r_hats_.upper_bound(wanted_ / 4);
  return wanted_ >= limits_.max_draws / 16 && later != r_hats_.begin() && r_hat > 1.1 &&
         r_hat - 1 > 0.75 * (std::prev(later)->second - 1);
}

std::vector<McseLimit> mcse_limits(const SampleOptions& options,
                                   const std::vector<std::string>& names,
                                   std::size_t first_parameter, std::size_t parameters) {
  std::vector<McseLimit> limits;
  for (const auto& [name, limit] : options.max_mcse) {
    std::vector<std::size_t> columns;
    for (std::size_t i = first_parameter; i < names.size(); ++i) {
      const bool is_named = names[i] == name || names[i].starts_with(name + '.') ||
                            diagnostics::display_name(names[i]) == name;
      if (name.empty() ? i < first_parameter + parameters : is_named) columns.push_back(i);
    }
    if (columns.empty()) {
      throw InputError(name.empty() ? "there are no parameters; name a variable, as in " +
                                          spell::entry("max_mcse", "y", {"..."})
                                    : fmt::format("{} names '{}', which is not among the draws",
                                                  spell::option("max_mcse"), name));
    }
    limits.push_back({std::move(columns), limit});
  }
  return limits;
}

bool heights_differ(const Draws& log_densities) {
  std::vector<double> heights(log_densities.chains.size());
  for (std::size_t chain = 0; chain < heights.size(); ++chain) {
    heights[chain] = moments_of(log_densities, chain, 0, 1).mean()[0];
  }
  const auto [lowest, highest] = std::ranges::minmax(heights);
  return highest - lowest >= negligible_log_mass;
}

// A mode's mass is about its typical density times its volume. A chain must fall short in both
// density and mass, since the volume is only a rough guess.
std::vector<bool> find_stranded(const Draws& coordinates, std::span<const Integer> integers) {
  const std::size_t chains = coordinates.chains.size();
  std::vector<double> heights, spreads;
  for (std::size_t chain = 0; chain < chains; ++chain) {
    const numerics::Moments log_density = moments_of(coordinates, chain, 0, 1);
    heights.push_back(log_density.mean()[0]);
    spreads.push_back(std::sqrt(log_density.variance(0)));
  }
  std::vector<bool> stranded(chains);
  // An integer that never moves still takes up a unit of volume.
  std::vector<double> least_scales(coordinates.names.size() - 1);
  for (const Integer& integer : integers) least_scales[integer.coordinate] = 0.4;
  const numerics::Spread least(least_scales);
  std::vector<double> log_masses;
  for (std::size_t chain = 0; chain < chains; ++chain) {
    const auto spread = moments_of(coordinates, chain, 1, least_scales.size()).spread(1, &least, 1);
    log_masses.push_back(spread ? heights[chain] + spread->log_volume() : -HUGE_VAL);
  }
  const std::size_t best = std::ranges::max_element(log_masses) - log_masses.begin();
  const double margin = negligible_log_mass + 2 * spreads[best];
  // Variances alone can overstate a mode's volume without limit.
  if (coordinates.names.size() - 1 > numerics::Spread::max_full_dimension) return stranded;
  for (std::size_t chain = 0; chain < chains; ++chain) {
    stranded[chain] =
        log_masses[chain] < log_masses[best] - margin && heights[chain] < heights[best] - margin;
  }
  return stranded;
}

}  // namespace mixwell::run
