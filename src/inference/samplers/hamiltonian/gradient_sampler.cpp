#include "inference/samplers/hamiltonian/gradient_sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "inference/diagnostics/trajectories.hpp"
#include "inference/samplers/hamiltonian/warmup.hpp"
#include "inference/samplers/kernel_chain.hpp"
#include "inference/samplers/metropolis.hpp"
#include "inference/samplers/subspace.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {
namespace {

constexpr double fine_accept = 0.95;
constexpr double finest_accept = 0.99;
// Beyond this, chains may be slow to enter a narrow region, and slow to show it.
constexpr double max_share_cut_short = 0.03;

const Recentring* recentring_of(const Problem& problem, const Companions& companions) {
  const bool moves_all = companions.coordinates.empty() && !companions.make;
  return problem.options.recentres && moves_all ? problem.target.compilation().recentring()
                                                : nullptr;
}

class GradientSampler final : public Sampler {
 public:
  GradientSampler(const Problem& problem, Method method, Companions companions)
      : problem_(problem),
        options_(problem.options),
        companions_(std::move(companions)),
        dimension_(companions_.coordinates.empty() ? problem.target.dimension()
                                                   : companions_.coordinates.size()),
        thin_(options_.thin.value_or(1)),
        settings_{.is_hmc = method == Method::hmc,
                  .target_accept = options_.target_accept,
                  .max_depth = options_.max_depth,
                  .metric = options_.metric,
                  .path_length = options_.path_length,
                  .gradient_operations = problem.target.gradient_operations(),
                  .recentring = recentring_of(problem, companions_),
                  .is_led = true},
        goals_{.adapts = options_.adapts},
        chains_(options_.chains),
        motions_(options_.chains),
        rescued_(options_.chains),
        logs_(options_.chains) {
    if (options_.warmup) goals_.steps = *options_.warmup * thin_;
    std::partial_sum(options_.stages.begin(), options_.stages.end(),
                     std::back_inserter(goals_.stage_ends));
    if (!options_.stages.empty()) goals_.steps = goals_.stage_ends.back();
    for (const Adaptation& adaptation : options_.adaptation) {
      given_.push_back(tuning_from(adaptation, dimension_));
      goals_.has_metric = given_.back().is_fitted;
    }
    begin_again();
  }

  [[nodiscard]] Traits traits() const override {
    return {.statistics = GradientKernel::statistics(settings_.is_hmc),
            .needs_gradient = true,
            .thin = thin_,
            .max_draws = 32'000};
  }

  std::unique_ptr<Chain> chain(const ChainContext& context, State start) override {
    GradientSettings settings = settings_;
    settings.log = &logs_[context.index];
    GradientKernel* motion = nullptr;
    const auto make_motion = [&](Workspace& workspace) -> std::unique_ptr<Kernel> {
      auto kernel =
          std::make_unique<GradientKernel>(workspace, context.heartbeat, dimension_, settings);
      if (!given_.empty()) kernel->tune(given_[context.index % given_.size()]);
      motion = kernel.get();
      return kernel;
    };
    std::vector<std::unique_ptr<Kernel>> kernels;
    if (companions_.make) kernels = companions_.make(context, start);
    kernels.insert(kernels.begin(),
                   companions_.coordinates.empty()
                       ? make_motion(context.workspace)
                       : on_coordinates(context.workspace, companions_.coordinates, make_motion));
    if (problem_.modes.size() > 1) {
      kernels.push_back(
          leap_kernel(context.workspace, mode_reference(problem_.target, problem_.modes)));
    }
    warmup_->enrol(*motion);
    auto chain = std::make_unique<KernelChain>(context, in_turn(std::move(kernels)),
                                               std::move(start), Pace{0, thin_});
    chain->plan_stage(warmup_->stage_steps(), warmup_->expected_steps());
    chains_[context.index] = chain.get();
    motions_[context.index] = motion;
    return chain;
  }

  bool confer() override {
    if (!warmup_->confer(motions_)) {
      example_ = chains_[0]->state();
      is_recentred_ = motions_[0]->is_recentred();
      return false;
    }
    for (const auto& [chain, donor] : warmup_->rescues()) {
      if (donor) {
        chains_[chain]->move_to(chains_[*donor]->state());
      } else {
        chains_[chain]->start_afresh();
      }
      warmup_->enrol(*motions_[chain]);
      rescued_[chain] = true;
    }
    for (KernelChain* chain : chains_)
      chain->plan_stage(warmup_->stage_steps(), warmup_->expected_steps());
    return true;
  }

  std::optional<std::string> review(const Draws& /*draws*/) override {
    if (options_.draws || !may_adapt()) return std::nullopt;
    const std::size_t trajectories = count_in(logs_, &TrajectoryLog::trajectories);
    const std::size_t divergences = count_divergences(logs_);
    if (settings_.target_accept < finest_accept &&
        diagnostics::divergences_could_bias(divergences, trajectories)) {
      return take_smaller_steps(
          fmt::format("{} of {} trajectories diverged", divergences, trajectories));
    }
    const std::size_t cut_short = count_in(logs_, &TrajectoryLog::cut_short);
    const bool is_early = trajectories <= 4000 * thin_ * chains_.size();
    if (settings_.target_accept < fine_accept && is_early &&
        static_cast<double>(cut_short) > max_share_cut_short * static_cast<double>(trajectories)) {
      return take_smaller_steps(fmt::format(
          "{} of {} trajectories ended at a sharp change of scale", cut_short, trajectories));
    }
    return std::nullopt;
  }

  std::optional<std::string> try_harder() override {
    if (goals_.steps || !may_adapt() || goals_.patience > 1) return std::nullopt;
    goals_.patience = 8;
    goals_.adapts = Adapts::everything;
    begin_again();
    return "The chains were slow to agree, so they warmed up again for longer.";
  }

  void conclude(Fit& fit) const override {
    note_rescues(fit);
    if (is_recentred_) {
      fit.notes.push_back(
          fmt::format("The chains moved {} in recentred coordinates; the draws are as declared.",
                      fmt::join(settings_.recentring->variables(), ", ")));
    }
    note_leaps(problem_.modes, fit);
    note_edges(logs_, fit);
    note_divergences(logs_, problem_.target, example_, companions_.coordinates, fit);
    fit.figures["gradients"] = static_cast<double>(count_in(logs_, &TrajectoryLog::gradients));
  }

  void persist(Archive& archive) override {
    archive(settings_.target_accept, goals_.patience, goals_.adapts, rescued_, is_recentred_,
            example_);
    if (rescued_.size() != chains_.size()) throw Archive::Mismatch{};
    if (archive.is_restoring()) warmup_.emplace(settings_, goals_, options_.chains);
    archive(*warmup_);
  }

 private:
  std::string take_smaller_steps(const std::string& reason) {
    settings_.target_accept = settings_.target_accept < fine_accept ? fine_accept : finest_accept;
    begin_again();
    return fmt::format(
        "{}, so the chains started afresh with smaller steps (target acceptance {}).", reason,
        settings_.target_accept);
  }

  void note_rescues(Fit& fit) const {
    std::vector<std::size_t> numbers;
    for (std::size_t i = 0; i < rescued_.size(); ++i) {
      if (rescued_[i]) numbers.push_back(i + 1);
    }
    if (numbers.empty()) return;
    fit.notes.push_back(
        fmt::format("{} {} sat in a mode of negligible mass, and started again during warm-up.",
                    numbers.size() == 1 ? "Chain" : "Chains", fmt::join(numbers, ", ")));
  }

  [[nodiscard]] bool may_adapt() const {
    return goals_.steps != 0U && goals_.adapts != Adapts::nothing;
  }

  void begin_again() {
    for (TrajectoryLog& log : logs_) log = {.gradients = log.gradients};
    is_recentred_ = false;
    warmup_.emplace(settings_, goals_, options_.chains);
  }

  const Problem& problem_;
  const SampleOptions& options_;
  Companions companions_;
  std::size_t dimension_;
  std::size_t thin_;
  GradientSettings settings_;
  WarmupGoals goals_;
  std::vector<Tuning> given_;
  std::optional<Warmup> warmup_;
  // The run owns these.
  std::vector<KernelChain*> chains_;
  std::vector<GradientKernel*> motions_;
  std::vector<bool> rescued_;
  std::vector<TrajectoryLog> logs_;
  bool is_recentred_ = false;
  // Where the first chain stood after warm-up.
  State example_;
};

}  // namespace

std::unique_ptr<Sampler> make_gradient_sampler(const Problem& problem, Method method,
                                               Companions companions) {
  return std::make_unique<GradientSampler>(problem, method, std::move(companions));
}

}  // namespace mixwell::samplers
