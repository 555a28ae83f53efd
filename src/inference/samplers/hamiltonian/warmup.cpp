#include "inference/samplers/hamiltonian/warmup.hpp"

#include <algorithm>

#include "inference/samplers/hamiltonian/choose_chart.hpp"

namespace mixwell::samplers {
namespace {

constexpr std::size_t shortest_stage = 5;
constexpr std::size_t max_automatic_steps = 1000;
constexpr std::size_t steps_for_a_new_start = 100;

// Trajectories, of all chains together, that teach enough about a nearly normal target, about most
// others, about one that needs refined steps, and about the step size.
constexpr std::size_t easy_evidence = 48;
constexpr std::size_t hard_evidence = 240;
constexpr std::size_t rough_evidence = 720;
constexpr std::size_t step_size_evidence = 64;

// NUTS takes three steps on a standard normal, so no metric can do much better than this.
constexpr double least_cost = 4.5;

// The share of the run's expected work that one search for a richer metric may take.
constexpr double metric_allowance = 0.03;
constexpr double expected_draws = 1000;

// For each trajectory of the stage.
double mean_of(Kernels kernels, double StageRecord::* total) {
  double sum = 0;
  double trajectories = 0;
  for (const GradientKernel* kernel : kernels) {
    sum += kernel->adaptation_state->stage.*total;
    trajectories += kernel->adaptation_state->stage.trajectories();
  }
  return sum / trajectories;
}

double pooled_step_size(Kernels kernels) {
  const auto log_step = [](const GradientKernel* kernel) {
    return kernel->adaptation_state->search.log_best();
  };
  // One chain that is stuck must not slow the rest.
  const double floor = log_step(std::ranges::max(kernels, {}, log_step)) - 2;
  double total = 0;
  for (const GradientKernel* kernel : kernels) total += std::max(log_step(kernel), floor);
  return std::min(std::exp(total / static_cast<double>(kernels.size())),
                  kernels[0]->longest_step());
}

}  // namespace

Warmup::Warmup(const GradientSettings& settings, WarmupGoals goals, std::size_t chains)
    : settings_(settings), goals_(std::move(goals)), burn_in_(chains) {
  plan_stage(goals_.adapts == Adapts::nothing);
}

std::size_t Warmup::expected_steps() const {
  const std::size_t planned = done_ + stage_steps_;
  return goals_.steps.value_or(is_last_stage_ ? planned : 2 * planned + 30);
}

void Warmup::enrol(GradientKernel& kernel) const {
  if (goals_.adapts == Adapts::nothing) return;
  AdaptationState& adaptation_state = kernel.adaptation_state.emplace(kernel.metric().dimension());
  const bool guesses_metric =
      goals_.adapts == Adapts::everything && !goals_.has_metric && !is_last_stage_;
  adaptation_state.preparation = guesses_metric ? Preparation::guess_metric : Preparation::approach;
  adaptation_state.has_arrived = is_last_stage_;
}

bool Warmup::confer(Kernels kernels) {
  done_ += stage_steps_;
  rescues_.clear();
  for (GradientKernel* kernel : kernels) kernel->release_scratch();
  if (goals_.adapts == Adapts::nothing) return false;
  if (is_last_stage_) {
    for (const std::vector<GradientKernel*>& group : burn_in_.groups(kernels)) finish(group);
    return false;
  }
  burn_in_.update(kernels);
  steady_steps_ = burn_in_.have_all_arrived() ? steady_steps_ + stage_steps_ : 0;
  const bool is_recentred = recentre(kernels);
  for (const std::vector<GradientKernel*>& group : burn_in_.groups(kernels)) retune(group);
  if (goals_.adapts == Adapts::everything) {
    rescues_ = burn_in_.rescue(
        kernels, done_ + steps_for_a_new_start < goals_.steps.value_or(2 * steps_for_a_new_start));
  }
  if (!rescues_.empty()) steady_steps_ = 0;

  const double cost = mean_of(kernels, &StageRecord::gradients);
  plan_stage(!is_recentred &&
             has_learned_enough(cost, mean_of(kernels, &StageRecord::refined_steps)));
  last_cost_ = cost;
  for (GradientKernel* kernel : kernels) {
    AdaptationState& adaptation_state = *kernel->adaptation_state;
    adaptation_state.stage = {};
    if (!adaptation_state.has_arrived) adaptation_state.window.clear();
    adaptation_state.has_arrived |= is_last_stage_;
  }
  return true;
}

bool Warmup::recentre(Kernels kernels) {
  if (settings_.recentring == nullptr || goals_.adapts != Adapts::everything) return false;
  if (steady_steps_ == 0 || done_ < next_recentring_) return false;
  next_recentring_ = 2 * done_;
  if (!choose_chart(kernels, settings_)) return false;
  burn_in_.forget_heights();
  steady_steps_ = stage_steps_;
  return true;
}

void Warmup::retune(Kernels group) const {
  Tuning tuning = group[0]->tuning();
  tuning.step_size = pooled_step_size(group);
  if (2 * mean_of(group, &StageRecord::jumps) > mean_of(group, &StageRecord::refined_steps) + 0.1) {
    tuning.refines = false;
  }
  if (goals_.adapts == Adapts::everything) {
    tuning.metric = learn_metric(group);
    tuning.is_fitted = true;
  }
  for (GradientKernel* kernel : group) {
    kernel->tune(tuning);
    kernel->adaptation_state->search = StepSizeSearch(tuning.step_size, settings_.target_accept, 3);
    // Until the metric settles, the last step size says little about the next.
    if (steady_steps_ <= stage_steps_)
      kernel->adaptation_state->preparation = Preparation::probe_step_size;
  }
}

Metric Warmup::learn_metric(Kernels group) const {
  const bool has_any_arrived = std::ranges::any_of(
      group, [](const GradientKernel* k) { return k->adaptation_state->has_arrived; });
  std::vector<const MetricWindow*> windows;
  for (const GradientKernel* kernel : group) {
    if (kernel->adaptation_state->has_arrived == has_any_arrived)
      windows.push_back(&kernel->adaptation_state->window);
  }
  const Metric& metric = group[0]->metric();
  const double gradient = settings_.gradient_operations;
  const double steps_ahead =
      mean_of(group, &StageRecord::gradients) * expected_draws * static_cast<double>(group.size());
  const double work_ahead =
      steps_ahead * step_operations(gradient, metric.dimension(), metric.rank());
  return estimate_metric(windows, metric, settings_.metric,
                         {gradient, metric_allowance * work_ahead});
}

// More chains cannot make up for each taking very few steps.
std::size_t Warmup::pooled_chains() const { return std::min<std::size_t>(burn_in_.size(), 4); }

bool Warmup::has_learned_enough(double cost, double refined_steps) const {
  if (done_ >= goals_.patience * max_automatic_steps) return true;
  if (burn_in_.are_in_doubt()) return false;
  const std::size_t evidence = steady_steps_ * pooled_chains() / goals_.patience;
  if (burn_in_.are_together() && (cost <= least_cost || goals_.adapts == Adapts::step_size)) {
    return evidence >= easy_evidence;
  }
  // Where the scale changes from place to place, the chains must have seen more places.
  const std::size_t wanted = refined_steps > 0.03 ? rough_evidence : hard_evidence;
  return evidence >= wanted && cost > 0.8 * last_cost_;
}

// Stages stay short while the chains climb, and then grow with what is known.
void Warmup::plan_stage(bool is_ready) {
  stage_steps_ = std::max(shortest_stage, (done_ + 4 * steady_steps_) / 10);
  if (!goals_.steps) {
    is_last_stage_ = is_ready;
    if (is_ready) stage_steps_ = std::max(step_size_evidence / pooled_chains(), done_ / 5);
    return;
  }
  const std::size_t total = *goals_.steps;
  const auto fixed_end = std::ranges::upper_bound(goals_.stage_ends, done_);
  if (goals_.adapts == Adapts::nothing) {
    stage_steps_ = total;
  } else if (fixed_end != goals_.stage_ends.end()) {
    stage_steps_ = *fixed_end - done_;
  } else {
    const std::size_t left = total - done_ - std::max(total / 5, std::min<std::size_t>(total, 15));
    // A remainder too short to improve on this stage joins it.
    if (2 * stage_steps_ > left) stage_steps_ = left < shortest_stage ? total - done_ : left;
  }
  is_last_stage_ = done_ + stage_steps_ == total;
}

void Warmup::finish(Kernels group) const {
  const double step_size = pooled_step_size(group);
  // NUTS runs until it turns back, and on average keeps a state about half as far away.
  const double path_length = mean_of(group, &StageRecord::path_lengths) / 2;
  for (GradientKernel* kernel : group) {
    Tuning tuning = kernel->tuning();
    tuning.step_size = done_ > 0 ? step_size : kernel->probe_step_size();
    if (done_ > 0) tuning.path_length = path_length;
    kernel->tune(tuning);
    kernel->adaptation_state.reset();
    kernel->release_scratch();
  }
}

void Warmup::persist(Archive& archive) {
  archive(burn_in_, done_, stage_steps_, is_last_stage_, steady_steps_, last_cost_,
          next_recentring_);
}

std::unique_ptr<Tuner> GradientKernel::tuner(std::size_t steps) {
  class Alone final : public Tuner {
   public:
    Alone(GradientKernel& kernel, std::size_t steps)
        : kernel_(&kernel), warmup_(kernel.settings_, {.steps = steps}, 1) {
      warmup_.enrol(kernel);
      if (steps == 0) warmup_.confer({&kernel_, 1});
    }

    void step(State& state, Rng& rng) override {
      kernel_->step(state, rng);
      if (++taken_ == warmup_.steps_done() + warmup_.stage_steps()) warmup_.confer({&kernel_, 1});
    }

    void persist(Archive& archive) override { archive(warmup_, taken_); }

   private:
    GradientKernel* kernel_;
    Warmup warmup_;
    std::size_t taken_ = 0;
  };
  if (settings_.is_led) return Kernel::tuner(steps);
  return std::make_unique<Alone>(*this, steps);
}

}  // namespace mixwell::samplers
