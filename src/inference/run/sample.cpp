#include <optional>
#include <random>

#include "inference/exact/table.hpp"
#include "inference/run/methods.hpp"
#include "inference/run/run.hpp"
#include "mixwell/error.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/options.hpp"
#include "mixwell/runs.hpp"
#include "mixwell/target_parts.hpp"
#include "mixwell/task.hpp"

namespace mixwell {
namespace {

// Prepares a target for draws, for as long as it lives. A failure is dropped, and met again by the
// first draw.
class Forerunner {
 public:
  explicit Forerunner(const Target& target)
      : task_([this, &target] {
          const StopScope scope(stop_.get_token());
          target.compilation().prepare_draws();
        }) {}
  ~Forerunner() { stop_.request_stop(); }

 private:
  std::stop_source stop_;
  mixwell::Task task_;
};

// Making a sampler calls the target, which may never return. False if it was interrupted.
bool sets_up(const SampleOptions& options, const std::function<void()>& work) {
  bool goes_on = true;
  try {
    if (!options.on_progress || options.runs_on_caller) {
      work();
    } else {
      watch(work, [&] { return goes_on = goes_on && options.on_progress({"warm-up", 0}); });
    }
  } catch (const Stopped&) {
    return false;
  }
  return goes_on;
}

Fit interrupted_early(run::RunFolder* folder) {
  if (folder != nullptr) folder->keep();
  return Fit{.ending = Ending::interrupted};
}

}  // namespace

void run::settle_seed(SampleOptions& options) {
  // Small enough to type, and for every client to hold.
  std::uint64_t chosen = options.seed ? 0 : std::random_device()() / 2;
  ranks::take_from_first(options.communicator, chosen);
  options.seed = options.seed.value_or(chosen);
}

Fit run::begin(SampleOptions options, const Sampling& sample) {
  settle_seed(options);
  std::optional<RunFolder> folder;
  ranks::together(options.communicator, [&] {
    validate(options);
    if (!options.output.empty() && ranks::rank_in(options.communicator) == 0)
      folder.emplace(options, RunFolder::Purpose::begin);
  });
  return sample(folder ? &*folder : nullptr, options);
}

Fit run::go_on(SampleOptions options, const Sampling& sample) {
  std::optional<RunFolder> folder;
  std::optional<Fit> finished;
  std::optional<std::uint64_t> seed;
  ranks::together(options.communicator, [&] {
    validate(options);
    if (ranks::rank_in(options.communicator) > 0) return;
    if (!options.seed) seed = options.seed = recorded_options(options.output).seed;
    folder.emplace(options, RunFolder::Purpose::resume);
    if (is_complete(options)) finished = read_fit({options.output}, options.keep, options.threads);
  });
  std::optional<Ending> ending = finished ? std::optional(finished->ending) : std::nullopt;
  ranks::take_from_first(options.communicator, ending);
  if (ending) return finished ? std::move(*finished) : Fit{.ending = *ending};
  ranks::take_from_first(options.communicator, seed);
  if (!options.seed) options.seed = seed;
  if (const auto layout = folder ? folder->layout() : std::nullopt) layout->impose_on(options);
  ranks::take_from_first(options.communicator, options.method);
  ranks::take_from_first(options.communicator, options.thin);
  ranks::take_from_first(options.communicator, options.population);
  return sample(folder ? &*folder : nullptr, options);
}

Fit run::conduct(RunFolder* folder, const Target& target, const SampleOptions& options,
                 std::span<const Method> methods, const Prepare& prepare) {
  Cluster cluster(target, options, prepare);
  const auto run_with = [&](Method method) {
    Prepared* prepared = nullptr;
    if (sets_up(options, [&] { prepared = &cluster.prepare(method); }))
      return Run(cluster, *prepared, folder).finish();
    return interrupted_early(folder);
  };
  return cluster.run([&] {
    std::optional<Forerunner> forerunner;
    if (cluster.options().threads != 1) forerunner.emplace(target);
    for (const Method method : methods.first(methods.size() - 1)) {
      try {
        return run_with(method);
      } catch (const exact::TooIntricate&) {
        continue;
      }
    }
    return run_with(methods.back());
  });
}

Fit run::sample_into(RunFolder* folder, const Target& given, const SampleOptions& options) {
  std::string note;
  std::unique_ptr<Target> summed;
  const Target* target = &given;
  std::vector<Method> methods{Method::automatic};
  // Choosing what to sum out runs the target.
  const auto sum_out = [&] { summed = summed_target(given, options, note); };
  const bool is_watched = options.communicator == nullptr && !given.discrete().integers().empty();
  if (is_watched && !sets_up(options, sum_out)) return interrupted_early(folder);
  ranks::together(options.communicator, [&] {
    if (!is_watched) sum_out();
    if (summed) target = summed.get();
    if (target->column_names().empty() && target->dimension() == 0) {
      throw InputError("there is nothing to draw: no parameters and no generated quantities");
    }
    if (target->dimension() == 0) return;
    const Method chosen = choose_method(*target, options);
    methods = independent_defaults(*target, options);
    methods.push_back(chosen);
  });
  return conduct(folder, *target, options, methods, [&](Method method, Prepared& prepared) {
    samplers::Problem& problem = prepared.problem;
    if (problem.target.dimension() == 0) {
      prepared.sampler = samplers::make_fixed();
      prepared.method = "fixed_param";
      return;
    }
    problem.modes = modes_for(problem.target, method);
    problem.note = note;
    problem.joint = summed ? &given : nullptr;
    prepared.sampler = make_sampler(problem, method);
    prepared.method = name_of(method);
  });
}

void on_every_rank(Communicator* job, const std::function<void()>& work) {
  ranks::together(job, work);
}

Fit sample(const Target& target, const SampleOptions& options) {
  return run::begin(options, [&](run::RunFolder* folder, const SampleOptions& seeded) {
    return run::sample_into(folder, target, seeded);
  });
}

Fit resume(const Target& target, const SampleOptions& options) {
  return run::go_on(options, [&](run::RunFolder* folder, const SampleOptions& seeded) {
    return run::sample_into(folder, target, seeded);
  });
}

}  // namespace mixwell
