#pragma once

#include <cstdint>
#include <map>

#include "base/archive.hpp"
#include "mixwell/sample.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::run {

// Decides, at growing fixed counts of draws, whether a run is done.
class StoppingRule {
 public:
  enum class Decision : std::uint8_t { met, go_on, stalled };

  struct Limits {
    double min_ess;
    std::size_t chains;
    std::size_t max_draws;
    // A coordinate that never changes is no sign of a stuck chain.
    bool allows_constants;
    // Nor is an integer that every chain holds at one value.
    std::span<const Integer> integers{};
    // The first check comes no sooner.
    std::size_t min_draws = 0;
  };

  explicit StoppingRule(const Limits& limits);

  // For each chain, at the next check.
  [[nodiscard]] std::size_t draws_wanted() const { return wanted_; }

  // Draws that are much alike tell no more than every so many of them, which are quicker to judge.
  [[nodiscard]] std::size_t stride() const { return stride_; }

  // `coordinates` summarises lp__ and then the unconstrained coordinates. `mcse_excess` is the
  // largest ratio of a Monte Carlo error to its limit.
  Decision check(const std::vector<Summary>& coordinates, bool has_harmful_divergences,
                 double mcse_excess = 0);

  [[nodiscard]] bool is_at_limit() const { return wanted_ >= limits_.max_draws; }
  void persist(base::Archive& archive) { archive(wanted_, stride_, r_hats_); }

 private:
  [[nodiscard]] bool has_stalled(double r_hat) const;
  void plan_next_check(double ess, double mcse_excess);

  Limits limits_;
  std::size_t wanted_;
  std::size_t stride_ = 1;
  // The worst at each earlier check.
  std::map<std::size_t, double> r_hats_;
};

struct McseLimit {
  std::vector<std::size_t> columns;
  double limit;
};

// The options' limits, for draws with these names whose parameters start at `first_parameter`.
std::vector<McseLimit> mcse_limits(const SampleOptions& options,
                                   const std::vector<std::string>& names,
                                   std::size_t first_parameter, std::size_t parameters);

// Whether the chains' mean lp__ are far enough apart for any to be stranded.
bool heights_differ(const Draws& log_densities);

// The chains that sit in a mode of negligible mass, given rows of lp__ and unconstrained
// coordinates.
std::vector<bool> find_stranded(const Draws& coordinates, std::span<const Integer> integers = {});

}  // namespace mixwell::run
