#include "inference/samplers/hamiltonian/trajectory_log.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "inference/diagnostics/trajectories.hpp"
#include "inference/samplers/parameter_names.hpp"

namespace mixwell::samplers {

std::size_t count_in(const std::vector<TrajectoryLog>& logs, std::size_t TrajectoryLog::* field) {
  std::size_t count = 0;
  for (const TrajectoryLog& log : logs) count += log.*field;
  return count;
}

std::size_t count_divergences(const std::vector<TrajectoryLog>& logs) {
  std::size_t total = 0;
  for (const TrajectoryLog& log : logs) {
    for (const auto& [coordinate, count] : log.divergences) total += count;
  }
  return total;
}

void note_edges(const std::vector<TrajectoryLog>& logs, Fit& fit) {
  const std::size_t count = count_in(logs, &TrajectoryLog::edges);
  if (count == 0) return;
  fit.notes.push_back(fmt::format(
      "{} trajectories ended at a point that the target rejects. If such points are meant to be "
      "left out, declaring bounds is faster. For example:\n{}",
      count, std::ranges::max(logs, {}, &TrajectoryLog::edges).edge_reason));
}

void note_divergences(const std::vector<TrajectoryLog>& logs, const Target& target,
                      const State& example, const std::vector<std::size_t>& coordinates, Fit& fit) {
  if (!diagnostics::divergences_could_bias(count_divergences(logs),
                                           count_in(logs, &TrajectoryLog::trajectories)))
    return;
  std::map<std::size_t, std::size_t> counts;
  for (const TrajectoryLog& log : logs) {
    for (const auto& [coordinate, count] : log.divergences) counts[coordinate] += count;
  }
  std::vector<std::pair<std::size_t, std::size_t>> worst(counts.begin(), counts.end());
  std::ranges::stable_sort(worst, std::greater{}, [](const auto& entry) { return entry.second; });
  constexpr std::size_t shown = 4;
  std::vector<std::string> parts;
  for (const auto& [moved, count] : std::span(worst).first(std::min(shown, worst.size()))) {
    const std::size_t coordinate = coordinates.empty() ? moved : coordinates[moved];
    parts.push_back(
        fmt::format("{} ({})", parameter_of(target, example.position, coordinate), count));
  }
  fit.notes.push_back(
      fmt::format("Where trajectories diverged, the density was steepest along {}{}.",
                  fmt::join(parts, ", "), worst.size() > shown ? " and others" : ""));
}

}  // namespace mixwell::samplers
