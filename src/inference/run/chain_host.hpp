#pragma once

// Chains on other ranks. The first rank keeps a Runner for every chain, and so takes checkpoints
// and leads warm-up as it does alone. For each task, it sends a chain's state to a chain host,
// which sends back its rows as they are made, and then its new state.

#include "inference/run/cluster.hpp"
#include "inference/run/runner.hpp"

namespace mixwell::run {

struct Assignment {
  Task task;
  std::string problem, sampler;
  std::vector<std::string> chains;

  void persist(base::Archive& archive) { archive(task, problem, sampler, chains); }
};

// What one chain has done since the last report.
struct ChainUpdate {
  double fraction = 0;
  // Whole rows. That of a draw follows its position, if the stopping rule needs that.
  std::vector<double> warmup, draws;

  void persist(base::Archive& archive) { archive(fraction, warmup, draws); }
};

struct Outcome {
  Halt halt = Halt::none;
  // Empty if they were stopped.
  std::vector<std::string> chains;

  void persist(base::Archive& archive) { archive(halt, chains); }
};

// Returns the coordinator's last word.
std::string serve_as_chain_host(Cluster& cluster, ranks::Coordinator& coordinator);

}  // namespace mixwell::run
