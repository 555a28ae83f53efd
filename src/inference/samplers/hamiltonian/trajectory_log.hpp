#pragma once

#include <map>
#include <string>
#include <vector>

#include "inference/samplers/sampler.hpp"

namespace mixwell::samplers {

// What one chain's trajectories met after warm-up. It outlasts the chain's kernels.
struct alignas(64) TrajectoryLog {
  std::size_t trajectories = 0;
  // Those that ended at a step which could not be retraced.
  std::size_t cut_short = 0;
  // Those that ended at a point which the target rejects, and its reason for the first.
  std::size_t edges = 0;
  std::string edge_reason;
  // For each coordinate, the divergences in which it was pushed hardest.
  std::map<std::size_t, std::size_t> divergences;
  // In warm-up too.
  std::size_t gradients = 0;

  void persist(Archive& archive) {
    archive(trajectories, cut_short, edges, edge_reason, divergences, gradients);
  }
};

std::size_t count_in(const std::vector<TrajectoryLog>& logs, std::size_t TrajectoryLog::* field);
std::size_t count_divergences(const std::vector<TrajectoryLog>& logs);

// The draws are right for the target as it stands, but it may be rejecting more than is meant.
void note_edges(const std::vector<TrajectoryLog>& logs, Fit& fit);

// Names the parameters in which trajectories diverged, if they did so too often. `coordinates` are
// those that the trajectories moved; all of them if empty.
void note_divergences(const std::vector<TrajectoryLog>& logs, const Target& target,
                      const State& example, const std::vector<std::size_t>& coordinates, Fit& fit);

}  // namespace mixwell::samplers
