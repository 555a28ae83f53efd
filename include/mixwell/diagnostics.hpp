#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "mixwell/draws.hpp"

namespace mixwell {

struct Probability {
  double value;
  // The share of the draws that have it.
  double share;
};

// After Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). A figure is NaN where it has no
// meaning: for a constant column, non-finite draws, or too few of them.
struct Summary {
  std::string name;
  double mean{}, mcse_mean{}, sd{};
  double q5{}, q50{}, q95{};
  double ess_mean{}, ess_bulk{}, ess_tail{};
  // Infinite for chains frozen at different values.
  double r_hat{};
  // The shape of the heavier tail, as a generalised Pareto distribution. From 0.5 on there is no
  // variance, and from 1 no mean.
  double tail_shape{};
  bool is_constant = false;
  // Of each value that was drawn, in rising order. Empty unless all of them are integers.
  std::vector<Probability> probabilities{};
  // The name as people read it: "alpha[Ohio]" for "alpha.3". If empty, it follows from `name`.
  std::string shown_name{};
};

// `values` holds `chains` chains of one length, one after another.
Summary summarize(std::span<const double> values, std::size_t chains);

// Of lp__ and every column that does not describe the sampler. No threads means all cores.
std::vector<Summary> summarize(const Draws& draws, std::size_t threads = 0);

// Sentences that say what is amiss and what to try.
struct Verdict {
  // Reasons not to trust the draws.
  std::vector<std::string> problems;
  // Things to know about draws that can be used.
  std::vector<std::string> cautions;
};

struct Standards {
  double min_ess = 400;
  // The tree depth at which NUTS was cut short.
  std::size_t max_depth = 10;
  // Whether to suggest why chains disagree, which is needless once the cause is known.
  bool guesses_cause = true;
};

Verdict judge(const Draws& draws, const std::vector<Summary>& summaries,
              const Standards& standards = {});

// 1.01, and a little more beyond 100 quantities, since the largest of many is larger by chance.
double r_hat_limit(std::size_t quantities);

// Beyond `max_rows`, long variables show only their first elements and their worst.
std::string format_table(const std::vector<Summary>& summaries, std::size_t max_rows = 40);
std::string format_verdict(const Verdict& verdict);

}  // namespace mixwell
