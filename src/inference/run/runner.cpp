#include "inference/run/runner.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/parallel.hpp"
#include "inference/run/cluster.hpp"
#include "inference/run/output.hpp"
#include "inference/run/relay.hpp"
#include "inference/samplers/start.hpp"
#include "mixwell/side_by_side.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::run {
namespace {

// Adds its lifetime to a total, however the scope is left.
class Stopwatch {
 public:
  explicit Stopwatch(double& seconds) : seconds_(seconds) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { seconds_ += std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  double& seconds_;
  Clock::time_point start_ = Clock::now();
};

// Callers who watch the rows or mind the threads get them from the chain's own.
bool has_spare_thread(const SampleOptions& options) {
  return base::thread_count(options.threads) >= 2 * options.chains && !options.on_row &&
         !options.runs_on_caller;
}

}  // namespace

Runner::Runner(const samplers::Problem& problem, samplers::Sampler& sampler,
               const samplers::Traits& traits, Sink& sink, std::size_t index, Cluster& cluster)
    : problem_(problem),
      sampler_(sampler),
      traits_(traits),
      sink_(sink),
      cluster_(cluster),
      index_(index),
      statistics_(traits.statistics.size()),
      row_size_(1 + statistics_ + problem.target.column_names().size()),
      rng_(problem.options.seed.value_or(0), 2 * index + 1),
      output_rng_(problem.options.seed.value_or(0), 2 * index + 2),
      warmup_rng_(problem.options.seed.value_or(0), ~index) {}

samplers::State Runner::new_start() {
  const SampleOptions& options = problem_.options;
  const std::vector<samplers::Mode>& modes = problem_.modes;
  // Taking the modes in turn means that chains which cannot cross between them will disagree.
  if (!modes.empty() && options.init.empty() && !options.init_radius) {
    const samplers::Mode& mode = modes[(index_ + starts_++) % modes.size()];
    samplers::State state{.position = mode.centre};
    std::vector<double> noise(mode.centre.size());
    std::vector<double> gradient(noise.size());
    for (double reach = 1; reach > 1e-9; reach /= 2) {
      for (double& z : noise) z = reach * (2 * rng_.uniform() - 1);
      mode.spread.colour(noise, state.position);
      std::ranges::transform(state.position, mode.centre, state.position.begin(), std::plus{});
      for (const Integer& integer : problem_.target.discrete().integers()) {
        double& value = state.position[integer.coordinate];
        value = std::clamp(std::round(value), integer.lower, integer.upper);
      }
      // A program whose value alone is never asked for has one function less to compile.
      state.log_density = traits_.needs_gradient
                              ? workspace_->log_density_gradient(state.position, gradient)
                              : workspace_->log_density(state.position);
      if (std::isfinite(state.log_density)) return state;
    }
  }
  return samplers::find_start(
      problem_.target, *workspace_, rng_,
      {.values = options.init.empty() ? nullptr : &options.init[index_ % options.init.size()],
       .radius = options.init_radius.value_or(2),
       .needs_gradient = traits_.needs_gradient});
}

void Runner::perform(Task task) {
  begin();
  if (task.stages > 0) warm_up(task.stages);
  if (task.draws > 0) draw_until(task.draws);
}

void Runner::make_workspace() {
  if (workspace_) return;
  workspace_ = problem_.target.workspace();
  if (ranks::Team* team = cluster_.helpers()) workspace_ = team->spread(std::move(workspace_));
}

void Runner::begin() {
  if (chain_) return;
  const Stopwatch stopwatch(sink_.report(index_).warmup_seconds);
  make_workspace();
  if (traits_.needs_start && last.position.empty()) last = new_start();
  if (ranks::Team* team = cluster_.helpers();
      team != nullptr && traits_.needs_start && !cluster_.has_recipe()) {
    team->require_agreement(last.position, last.log_density);
  }
  origin_ = {traits_.needs_start ? last : samplers::State{}, rng_, starts_};
  make_chain();
}

void Runner::make_chain() {
  chain_.reset();
  row_.resize(row_size_);
  samplers::ChainContext context{index_, *workspace_, rng_, heartbeat,
                                 [this] { return new_start(); }};
  context.team = cluster_.helpers();
  if (problem_.options.save_warmup) {
    context.record_warmup = [this](const samplers::State& state, const auto& fill_statistics) {
      if (statistics_ > 0) fill_statistics(MutableValues(row_).subspan(1, statistics_));
      row_[0] = state.log_density;
      workspace_->write_draw(state.position, warmup_rng_,
                             MutableValues(row_).subspan(1 + statistics_));
      sink_.add_warmup(index_, row_);
    };
  }
  chain_ = sampler_.chain(context, origin_.state);
}

void Runner::drop_chain() {
  chain_.reset();
  stages_ = 0;
  trail = {};
  integer_ranges = {};
}

void Runner::reseed(std::uint64_t salt) {
  const std::uint64_t seed = problem_.options.seed.value_or(0) ^ salt;
  rng_ = Rng(seed, 2 * index_ + 1);
  output_rng_ = Rng(seed, 2 * index_ + 2);
}

void Runner::warm_up(std::size_t stages) {
  if (stages_ == stages) return;
  heartbeat.milestone();
  ChainReport& report = sink_.report(index_);
  const Stopwatch stopwatch(report.warmup_seconds);
  const std::size_t steps = chain_->warm_up();
  // Readers of Stan CSV take the count for that of the warm-up before the first draw.
  if (report.draws == 0) report.warmup_steps += steps;
  ++stages_;
}

void Runner::expect_draws(std::size_t count) {
  ChainReport& report = sink_.report(index_);
  if (report.draws == 0) report.adaptation = chain_->adaptation();
  sink_.expect(index_, count);
}

void Runner::draw_until(std::size_t count) {
  ChainReport& report = sink_.report(index_);
  const Stopwatch stopwatch(report.sampling_seconds);
  expect_draws(count);
  if (has_spare_thread(problem_.options)) return relay_until(count);
  for (std::size_t index = report.draws; index < count; ++index) {
    const samplers::State& state = next(index, count, MutableValues(row_).first(1 + statistics_));
    add_draw(*workspace_, state.position);
  }
}

// The other thread sees to generated quantities and output, which can cost as much as the chain.
void Runner::relay_until(std::size_t count) {
  if (!spare_workspace_) spare_workspace_ = problem_.target.workspace();
  const std::size_t head = 1 + statistics_;
  Relay relay(head + problem_.target.dimension(), [&](Values record) {
    std::ranges::copy(record.first(head), row_.begin());
    add_draw(*spare_workspace_, record.subspan(head));
  });
  try {
    for (std::size_t index = sink_.report(index_).draws; index < count; ++index) {
      relay.add([&](MutableValues record) {
        std::ranges::copy(next(index, count, record.first(head)).position, record.data() + head);
      });
    }
  } catch (...) {
    relay.drain();
    throw;
  }
  relay.drain();
}

const samplers::State& Runner::next(std::size_t index, std::size_t count, MutableValues head) {
  heartbeat.milestone();
  const samplers::State& state = chain_->next(head.subspan(1));
  head[0] = state.log_density;
  heartbeat.set_fraction(static_cast<double>(index + 1) / static_cast<double>(count));
  if (traits_.needs_start) trail.add(state);
  integer_ranges.add(problem_.target.discrete().integers(), state.position);
  if (index + 1 == count) last = state;
  return state;
}

void Runner::add_draw(Workspace& workspace, Values position) {
  workspace.write_draw(position, output_rng_, MutableValues(row_).subspan(1 + statistics_));
  sink_.add_draw(index_, position, row_);
}

void Runner::persist(base::Archive& archive) {
  archive(origin_.state, origin_.rng, origin_.starts);
  if (archive.is_restoring()) {
    make_workspace();
    rng_ = origin_.rng;
    starts_ = origin_.starts;
    make_chain();
  }
  // First, since it gives back its scratch memory, which the copies of the rest can then use.
  archive(*chain_);
  persist_without_chain(archive);
}

void Runner::persist_without_chain(base::Archive& archive) {
  earlier_failure_ = draw_failure();
  archive(rng_, output_rng_, warmup_rng_, starts_, stages_, last, trail, integer_ranges, row_,
          earlier_failure_);
}

void Runner::persist_with_report(base::Archive& archive) {
  if (archive.agrees_on(chain_ != nullptr)) {
    persist(archive);
  } else {
    chain_.reset();
    persist_without_chain(archive);
  }
  persist_report(sink_.report(index_), archive);
}

std::string Runner::hand_over() {
  return base::pack([this](base::Archive& archive) { persist_with_report(archive); });
}

void Runner::take_over(std::string_view bytes) {
  base::unpack(bytes, [this](base::Archive& archive) { persist_with_report(archive); });
}

bool Runner::recognises_target() const {
  const samplers::State& start = origin_.state;
  return start.position.empty() ||
         ranks::recognises(*workspace_, start.position, start.log_density);
}

std::string Runner::draw_failure() const {
  std::string failure = earlier_failure_;
  for (Workspace* workspace : {workspace_.get(), spare_workspace_.get()}) {
    if (failure.empty() && workspace != nullptr) failure = workspace->faults().draw_failure();
  }
  return failure;
}

Halt perform(Task task, std::deque<Runner>& runners, ranks::Stretch some, const Cluster& cluster,
             const std::function<void()>& stop_all) {
  std::atomic<bool> is_paused = false;
  std::atomic<bool> is_stopped = false;
  const auto perform_one = [&](std::size_t k) {
    try {
      if (!is_stopped) runners[some.first + k].perform(task);
    } catch (const samplers::Paused&) {
      is_paused = true;
    } catch (const Stopped&) {
      // Not passed on, so that it cannot hide the failure which caused it.
      is_stopped = true;
      stop_all();
    } catch (...) {
      stop_all();
      throw;
    }
  };
  const std::size_t in_turn = cluster.takes_turns() ? some.size() : 1;
  side_by_side(cluster.target(), some.size() / in_turn, cluster.options().threads,
               [&](std::size_t first) {
                 for (std::size_t k = 0; k < in_turn; ++k) perform_one(first + k);
               });
  return is_stopped ? Halt::stopped : is_paused ? Halt::paused : Halt::none;
}

}  // namespace mixwell::run
