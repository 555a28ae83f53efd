#include "inference/samplers/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/samplers/group_moves.hpp"
#include "inference/samplers/integers/variables.hpp"
#include "inference/samplers/slice.hpp"
#include "mixwell/error.hpp"
#include "mixwell/kernels.hpp"
#include "mixwell/spelling.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {
namespace {

constexpr int most_repair_sweeps = 50;

class WholeDensity final : public Conditionals {
 public:
  explicit WholeDensity(Workspace& workspace) : workspace_(workspace) {}

  std::vector<Group> groups(Coordinates /*coordinates*/) override { return {}; }

  void log_densities(MutableValues point, Coordinates members, Values values,
                     MutableValues results) override {
    const double kept = std::exchange(point[members[0]], values[0]);
    results[0] = workspace_.log_density(point);
    point[members[0]] = kept;
  }

  void count_conflicts(MutableValues point, Coordinates members, Values values,
                       MutableValues results) override {
    log_densities(point, members, values, results);
    results[0] = std::isfinite(results[0]) ? 0 : 1;
  }

 private:
  Workspace& workspace_;
};

// The moves of those coordinates that the conditionals put in groups. The others stay behind.
std::vector<GroupMoves> take_groups(const Target& target, Conditionals* conditionals,
                                    std::vector<std::size_t>& coordinates) {
  std::vector<GroupMoves> moves;
  if (conditionals == nullptr) return moves;
  std::vector<bool> is_taken(target.dimension());
  for (const Group& group : conditionals->groups(coordinates)) {
    std::vector<Integer> integers;
    std::vector<std::size_t> reals;
    for (const std::size_t coordinate : group) {
      is_taken[coordinate] = true;
      const Integer* integer = integer_at(target, coordinate);
      integer != nullptr ? integers.push_back(*integer) : reals.push_back(coordinate);
    }
    if (!integers.empty()) moves.emplace_back(*conditionals, integers);
    if (!reals.empty()) moves.emplace_back(*conditionals, reals);
  }
  std::erase_if(coordinates, [&](std::size_t coordinate) { return is_taken[coordinate]; });
  return moves;
}

std::vector<std::size_t> integer_coordinates(const Target& target) {
  std::vector<std::size_t> coordinates;
  for (const Integer& integer : target.discrete().integers())
    coordinates.push_back(integer.coordinate);
  return coordinates;
}

class Sweep final : public Kernel {
 public:
  // Takes from `coordinates` all but the reals that need the whole density.
  Sweep(const Target& target, const ChainContext& context, std::vector<std::size_t>& coordinates)
      : workspace_(context.workspace),
        heartbeat_(context.heartbeat),
        whole_(workspace_),
        conditionals_(target.discrete().conditionals()),
        groups_(take_groups(target, conditionals_.get(), coordinates)) {
    std::erase_if(coordinates, [&](std::size_t coordinate) {
      const Integer* integer = integer_at(target, coordinate);
      if (integer != nullptr) singles_.emplace_back(whole_, std::span(integer, 1));
      return integer != nullptr;
    });
  }

  [[nodiscard]] bool is_empty() const { return groups_.empty() && singles_.empty(); }

  void step(State& state, Rng& rng) override { sweep(state, rng, 0); }

  void persist(Archive& archive) override {
    archive(lessons_);
    for (GroupMoves& group : groups_) archive(group.widths);
    for (GroupMoves& single : singles_) archive(single.widths);
  }

  std::unique_ptr<Tuner> tuner(std::size_t /*steps*/) override {
    struct Learner final : Tuner {
      explicit Learner(Sweep& owner) : owner(owner) {}
      void step(State& state, Rng& rng) override {
        owner.sweep(state, rng, fading_rate(++owner.lessons_));
      }
      Sweep& owner;
    };
    return std::make_unique<Learner>(*this);
  }

 private:
  void sweep(State& state, Rng& rng, double learning_rate) {
    for (GroupMoves& single : singles_) {
      heartbeat_.beat();
      single.step(state.position, state.log_density, rng, learning_rate);
    }
    for (GroupMoves& group : groups_) {
      heartbeat_.beat();
      group.step(state.position, rng, learning_rate);
    }
    if (!groups_.empty()) state.log_density = workspace_.log_density(state.position);
  }

  Workspace& workspace_;
  const Heartbeat& heartbeat_;
  WholeDensity whole_;
  std::unique_ptr<Conditionals> conditionals_;
  std::vector<GroupMoves> groups_, singles_;
  std::size_t lessons_ = 0;
};

}  // namespace

std::vector<std::size_t> real_coordinates(const Target& target) {
  std::vector<std::size_t> reals;
  for (std::size_t i = 0; i < target.dimension(); ++i) {
    if (integer_at(target, i) == nullptr) reals.push_back(i);
  }
  return reals;
}

void refuse_integers(const Target& target, std::string_view task) {
  if (target.discrete().integers().empty()) return;
  throw InputError(
      std::string(task) + " needs every unknown to be real, and this target has integers. Use " +
      spell::command("sample") + ", or sum them out in the program, as with log_sum_exp.");
}

std::vector<std::unique_ptr<Kernel>> sweep_kernels(const Target& target,
                                                   const ChainContext& context,
                                                   const JointMoves& moves, Coordinates reals) {
  std::vector<std::size_t> coordinates = integer_coordinates(target);
  coordinates.insert(coordinates.end(), reals.begin(), reals.end());
  std::vector<std::unique_ptr<Kernel>> kernels;
  if (coordinates.empty()) return kernels;
  auto sweep = std::make_unique<Sweep>(target, context, coordinates);
  if (!sweep->is_empty()) kernels.push_back(std::move(sweep));
  if (!coordinates.empty()) {
    kernels.push_back(std::make_unique<Slice>(context.workspace, context.heartbeat, coordinates));
  }
  if (!moves.ties.empty() || !moves.governors.empty()) {
    kernels.push_back(joint_kernel(target, context, moves));
  }
  return kernels;
}

// Counts often have to be at least as large as the data, and indicators on wherever the data are.
// The ends come last, because chains that all start at one cannot show that they are stuck.
void start_integers(const Target& target, MutableValues point, Rng& rng, int attempt) {
  const int pattern = attempt % 4;
  const double common_share = attempt < 8 ? rng.uniform() : pattern % 2;
  const double reach = std::ldexp(1, 3 + attempt / 4 % 24);
  for (const Integer& integer : target.discrete().integers()) {
    double low = integer.lower;
    double high = integer.upper;
    if (std::isinf(low)) low = std::isinf(high) ? -reach : high - reach;
    // A long range often stands for no bound, and then its far end is a poor start.
    if (high - low > 1000) high = std::min(high, std::max(low, 0.0) + reach);
    const double share = pattern < 2 ? rng.uniform() : common_share;
    point[integer.coordinate] = std::min(high, std::floor(low + share * (high - low + 1)));
  }
}

void repair_integers(const Target& target, MutableValues point, Rng& rng) {
  const std::unique_ptr<Conditionals> conditionals = target.discrete().conditionals();
  std::vector<std::size_t> coordinates = integer_coordinates(target);
  std::vector<GroupMoves> groups = take_groups(target, conditionals.get(), coordinates);
  bool is_sound = false;
  for (int sweep = 0; sweep < most_repair_sweeps && !is_sound; ++sweep) {
    is_sound = true;
    for (GroupMoves& group : groups) is_sound = group.repair(point, rng) && is_sound;
  }
  const std::unique_ptr<Workspace> workspace = target.workspace();
  WholeDensity whole(*workspace);
  for (const std::size_t coordinate : coordinates) {
    if (GroupMoves(whole, std::span(integer_at(target, coordinate), 1)).repair(point, rng)) return;
  }
}

}  // namespace mixwell::samplers
