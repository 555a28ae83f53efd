
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "inference/samplers/chain_methods.hpp"
#include "inference/samplers/population.hpp"
#include "mixwell/error.hpp"

namespace mixwell::samplers {
namespace {

// Each stage keeps this share of the particles effective.
constexpr double kept_share = 0.7;
constexpr std::size_t max_stages = 10'000;

// Sequential Monte Carlo (Del Moral, Doucet and Jasra, 2006), with each next power chosen from the
// weights. Its draws are the final particles; when those run out, another pass is made.
class SmcChain final : public Chain {
 public:
  SmcChain(const Problem& problem, const ChainContext& context, State start, std::size_t particles,
           std::vector<double>& log_evidences)
      : context_(context),
        dimension_(start.position.size()),
        count_(particles),
        reference_(starting_reference(problem, context, start)),
        bridge_(context.workspace, *reference_),
        moves_(bridge_, dimension_),
        positions_(count_ * dimension_),
        log_densities_(count_),
        log_ratios_(count_),
        weights_(count_),
        log_evidences_(log_evidences),
        turn_(count_),
        state_(std::move(start)) {}

  const State& next(MutableValues /*statistics*/) override {
    if (turn_ == count_) {
      log_evidences_.push_back(pass());
      turn_ = 0;
    }
    std::ranges::copy(particle(turn_), state_.position.begin());
    state_.log_density = log_densities_[turn_++];
    return state_;
  }

  void persist(Archive& archive) override {
    archive(bridge_.power, moves_, positions_, log_densities_, log_evidences_, log_evidence_,
            stage_, turn_);
  }

 private:
  MutableValues particle(std::size_t k) {
    return MutableValues(positions_).subspan(k * dimension_, dimension_);
  }

  // Returns the log evidence.
  double pass() {
    if (stage_ == 0) {
      log_evidence_ = populate();
      bridge_.power = 0;
    }
    for (; bridge_.power < 1; ++stage_) {
      if (stage_ == max_stages) throw RunError("smc cannot reach the target; it may be improper");
      if (stage_ > 0) {
        context_.heartbeat.milestone();
        bridge_.log_ratios(positions_, log_ratios_);
      }
      const double increase = next_increase();
      const double total = std::reduce(weights_.begin(), weights_.end());
      log_evidence_ += increase * std::ranges::max(log_ratios_) + std::log(total / size());
      bridge_.power = increase == 1 - bridge_.power ? 1 : bridge_.power + increase;
      resample(total);
      rejuvenate();
    }
    stage_ = 0;
    return log_evidence_;
  }

  // Draws from the reference until every particle lies where the target is positive. Returns the
  // log of an unbiased estimate of the chance of that (Haldane, 1945).
  double populate() {
    double tries = 0;
    for (std::size_t found = 0; found < count_;) {
      context_.heartbeat.beat();
      if (tries > 1000 * size() && static_cast<double>(found) < tries / 10'000) {
        throw InputError(
            "hardly any draws from the reference distribution land where the target is positive. "
            "Give bounds, or a proposal nearer to the target.");
      }
      const std::size_t first = found;
      for (std::size_t k = first; k < count_; ++k) reference_->draw(context_.rng, particle(k));
      bridge_.log_ratios(Values(positions_).subspan(first * dimension_),
                         MutableValues(log_ratios_).subspan(first));
      tries += static_cast<double>(count_ - first);
      for (std::size_t k = first; k < count_; ++k) {
        if (!std::isfinite(log_ratios_[k])) continue;
        if (k != found) std::ranges::copy(particle(k), particle(found).begin());
        log_ratios_[found++] = log_ratios_[k];
      }
    }
    return std::log((size() - 1) / (tries - 1));
  }

  // Sets the weights for that increase of the power, and returns the share that stays effective.
  double weigh(double increase) {
    const double highest = std::ranges::max(log_ratios_);
    double total = 0;
    double squares = 0;
    for (std::size_t k = 0; k < count_; ++k) {
      weights_[k] = std::exp(increase * (log_ratios_[k] - highest));
      total += weights_[k];
      squares += weights_[k] * weights_[k];
    }
    return total * total / squares / size();
  }

  double next_increase() {
    double high = 1 - bridge_.power;
    if (weigh(high) >= kept_share) return high;
    double low = std::max(1e-300, 1e-6 * std::min(bridge_.power, high));
    while (high > 1.02 * low) {
      const double middle = std::sqrt(low) * std::sqrt(high);
      (weigh(middle) >= kept_share ? low : high) = middle;
    }
    weigh(low);
    return low;
  }

  // Systematic resampling keeps relatives side by side, where autocorrelation shows them up.
  void resample(double total) {
    const std::vector<double> parents = positions_;
    const double offset = context_.rng.uniform();
    std::size_t parent = 0;
    double reached = weights_[0];
    for (std::size_t k = 0; k < count_; ++k) {
      const double mark = (static_cast<double>(k) + offset) / size() * total;
      while (reached < mark && parent + 1 < count_) reached += weights_[++parent];
      std::copy_n(&parents[parent * dimension_], dimension_, particle(k).begin());
      log_densities_[k] = bridge_.log_density(particle(k), log_ratios_[parent]);
    }
  }

  // Each half moves with the other as its guides, until particles have forgotten their parents.
  void rejuvenate() {
    const std::size_t half = count_ / 2;
    const MutableValues positions = positions_;
    const MutableValues log_densities = log_densities_;
    const Walkers first{positions.first(half * dimension_), log_densities.first(half)};
    const Walkers second{positions.subspan(half * dimension_), log_densities.subspan(half)};
    const double wanted_moves = 3 + 1.5 * static_cast<double>(dimension_);
    double moves = 0;
    for (double steps = 0; moves < wanted_moves && steps < 20 * wanted_moves; ++steps) {
      context_.heartbeat.beat();
      moves += moves_.step(first, second.positions, context_.rng) / 2;
      moves += moves_.step(second, first.positions, context_.rng) / 2;
      moves_.learn(2 / (steps + 1));
    }
  }

  [[nodiscard]] double size() const { return static_cast<double>(count_); }

  ChainContext context_;
  std::size_t dimension_, count_;
  std::unique_ptr<Reference> reference_;
  Bridge bridge_;
  PopulationMoves moves_;
  std::vector<double> positions_, log_densities_, log_ratios_, weights_;
  std::vector<double>& log_evidences_;
  // Of the pass under way.
  double log_evidence_ = 0;
  std::size_t stage_ = 0;
  // The particle that gives the next draw.
  std::size_t turn_;
  State state_;
};

class Smc final : public Sampler {
 public:
  explicit Smc(const Problem& problem)
      : problem_(problem),
        particles_(
            problem.options.population.value_or(1000 * (1 + problem.target.dimension() / 20))),
        log_evidences_(problem.options.chains) {}

  [[nodiscard]] Traits traits() const override { return {.max_draws = 32 * particles_}; }

  std::unique_ptr<Chain> chain(const ChainContext& context, State start) override {
    log_evidences_[context.index].clear();
    return std::make_unique<SmcChain>(problem_, context, std::move(start), particles_,
                                      log_evidences_[context.index]);
  }

  // Passes are independent, and it is the evidence, not its logarithm, that each estimates.
  void conclude(Fit& fit) const override {
    std::vector<double> logs;
    for (const std::vector<double>& chain : log_evidences_)
      logs.insert(logs.end(), chain.begin(), chain.end());
    if (logs.empty()) return;
    const double highest = std::ranges::max(logs);
    numerics::Moments moments(1);
    for (const double value : logs) moments.add(std::array{std::exp(value - highest)});
    fit.figures["log_evidence"] = highest + std::log(moments.mean()[0]);
    fit.figures["log_evidence_error"] =
        std::sqrt(moments.variance(0) / static_cast<double>(logs.size() - 1)) / moments.mean()[0];
    fit.figures["passes"] = static_cast<double>(logs.size());
  }

 private:
  Problem problem_;
  std::size_t particles_;
  std::vector<std::vector<double>> log_evidences_;
};

}  // namespace

std::unique_ptr<Sampler> make_smc(const Problem& problem) { return std::make_unique<Smc>(problem); }

}  // namespace mixwell::samplers
