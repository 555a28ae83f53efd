#include <algorithm>
#include <cmath>

#include "inference/samplers/chain_methods.hpp"
#include "inference/samplers/population.hpp"
#include "inference/samplers/slice.hpp"
#include "ranks/team.hpp"

namespace mixwell::samplers {
namespace {

// With fewer, warm-up often leaves a light mode without a walker, and it is never seen again.
constexpr std::size_t usual_walkers = 16;

// A walker's way from its start to the target's mass. Slice sweeps need no guides, and the last of
// them leave a trail that spans the space.
struct Arrival {
  State state;
  std::uint64_t seed = 0;
  std::size_t trail_length = 0;
  std::vector<double> trail{};

  void make(Workspace& workspace, const Heartbeat& heartbeat) {
    constexpr std::size_t forgotten = 5;
    Slice slice(workspace, heartbeat, state.position.size());
    Rng rng(seed);
    for (std::size_t sweep = 0; sweep < forgotten + trail_length; ++sweep) {
      slice.sweep(state, rng, 0.3);
      if (sweep >= forgotten)
        trail.insert(trail.end(), state.position.begin(), state.position.end());
    }
  }

  void persist(Archive& archive) { archive(state, seed, trail_length, trail); }
};

// DE-MCz (ter Braak and Vrugt, 2008): the guides are an archive of the walkers' past, so a few
// walkers serve in any dimension. The archive is frozen when warm-up ends.
class EnsembleChain final : public Chain {
 public:
  EnsembleChain(const ChainContext& context, State start, std::size_t walkers, std::size_t thin,
                std::size_t generations)
      : context_(context),
        dimension_(start.position.size()),
        thin_(thin),
        generations_(generations),
        moves_(context.workspace, dimension_),
        log_densities_(walkers),
        next_fit_(std::max<std::size_t>(10, generations / 2)),
        turn_(walkers),
        state_(std::move(start)) {}

  void leap_from(std::unique_ptr<Reference> source) { moves_.leap_from(std::move(source)); }

  std::size_t warm_up() override {
    if (positions_.empty()) scatter_walkers();
    for (; generation_ <= generations_; ++generation_) {
      const std::size_t generation = generation_;
      context_.heartbeat.milestone(generation, generations_);
      advance();
      moves_.learn(2 / std::sqrt(static_cast<double>(generation)));
      if (generation == next_fit_ || generation == generations_) {
        moves_.fit(guides());
        next_fit_ += next_fit_ / 2;
      }
      if (generation % (2 * walk_thin(dimension_)) != 0) continue;
      archive_.insert(archive_.end(), positions_.begin(), positions_.end());
      // The older half still shows where the walkers started.
      forgotten_ =
          std::min(archive_.size() / dimension_ / 2 * dimension_, archive_.size() - first_size_);
    }
    return generations_ * log_densities_.size();
  }

  const State& next(MutableValues statistics) override {
    if (turn_ == log_densities_.size()) {
      for (std::size_t step = 0; step < thin_; ++step) advance();
      turn_ = 0;
    }
    std::copy_n(&positions_[turn_ * dimension_], dimension_, state_.position.begin());
    state_.log_density = log_densities_[turn_];
    statistics[0] = moves_.has_moved(turn_++);
    return state_;
  }

  void persist(Archive& archive) override {
    archive(moves_, positions_, log_densities_, archive_, first_size_, forgotten_, generation_,
            next_fit_, turn_);
  }

 private:
  void scatter_walkers() {
    const std::size_t walkers = log_densities_.size();
    std::vector<Arrival> arrivals;
    for (std::size_t k = 0; k < walkers; ++k) {
      arrivals.push_back({k == 0 ? state_ : context_.another_start(), context_.rng(),
                          5 + 2 * dimension_ / walkers});
    }
    ranks::run_subtasks(context_.team, std::span(arrivals), [this](Arrival& arrival) {
      arrival.make(context_.workspace, context_.heartbeat);
    });
    for (std::size_t k = 0; k < walkers; ++k) {
      const auto& [position, log_density] = arrivals[k].state;
      archive_.insert(archive_.end(), arrivals[k].trail.begin(), arrivals[k].trail.end());
      positions_.insert(positions_.end(), position.begin(), position.end());
      log_densities_[k] = log_density;
    }
    first_size_ = archive_.size();
  }

  [[nodiscard]] Values guides() const { return Values(archive_).subspan(forgotten_); }

  void advance() {
    context_.heartbeat.beat();
    moves_.step({positions_, log_densities_}, guides(), context_.rng);
  }

  ChainContext context_;
  std::size_t dimension_, thin_, generations_;
  PopulationMoves moves_;
  std::vector<double> positions_, log_densities_, archive_;
  // Of the archive: its size when warm-up began, and how much of it is passed over.
  std::size_t first_size_ = 0;
  std::size_t forgotten_ = 0;
  std::size_t generation_ = 1;
  std::size_t next_fit_;
  // The walker that gives the next draw.
  std::size_t turn_;
  State state_;
};

class Ensemble final : public Sampler {
 public:
  explicit Ensemble(const Problem& problem)
      : problem_(problem),
        walkers_(problem.options.population.value_or(usual_walkers)),
        thin_(problem.options.thin.value_or(walk_thin(problem.target.dimension()))),
        warmup_(problem.options, thin_, usual_steps(problem.target.dimension())) {}

  [[nodiscard]] Traits traits() const override {
    return {.statistics = {"accept_stat__"}, .thin = thin_, .strands = walkers_, .leaps = true};
  }

  std::unique_ptr<Chain> chain(const ChainContext& context, State start) override {
    auto chain = std::make_unique<EnsembleChain>(context, std::move(start), walkers_, thin_,
                                                 (warmup_.steps() + walkers_ - 1) / walkers_);
    // Jumps by differences do badly between modes of unlike shape.
    if (problem_.modes.size() > 1)
      chain->leap_from(mode_reference(problem_.target, problem_.modes));
    return chain;
  }

  SubtaskHandler subtask_handler(Workspace& workspace, const Heartbeat& heartbeat) override {
    return [&](std::string_view subtasks) {
      return ranks::answer_subtasks<Arrival>(
          subtasks, [&](Arrival& arrival) { arrival.make(workspace, heartbeat); });
    };
  }

  std::optional<std::string> try_harder() override { return warmup_.lengthen(); }
  void persist(Archive& archive) override { archive(warmup_); }

 private:
  // However many walkers share the learning, each needs time of its own to settle.
  [[nodiscard]] std::size_t usual_steps(std::size_t dimension) const {
    return std::max(walk_warmup_steps(dimension), walkers_ * (70 + 40 * dimension));
  }

  const Problem& problem_;
  std::size_t walkers_, thin_;
  WarmupLength warmup_;
};

}  // namespace

std::unique_ptr<Sampler> make_ensemble(const Problem& problem) {
  return std::make_unique<Ensemble>(problem);
}

}  // namespace mixwell::samplers
