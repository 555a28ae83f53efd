// method=sample.

#include "mixwell/sample.hpp"

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <deque>
#include <mutex>
#include <utility>

#include "apps/cmdstan/job.hpp"
#include "apps/cmdstan/metric.hpp"
#include "apps/cmdstan/tools.hpp"
#include "mixwell/error.hpp"
#include "mixwell/options.hpp"
#include "mixwell/target_parts.hpp"
#include "mixwell/threads.hpp"

namespace mixwell::cmdstan {
namespace {

// In CmdStan's iterations, of which every `thin`th is kept.
struct Lengths {
  std::size_t warmup, sampling, thin;

  explicit Lengths(const Arguments& arguments)
      : warmup(arguments.text("algorithm") == "hmc" ? arguments.count("num_warmup") : 0),
        sampling(arguments.count("num_samples")),
        thin(arguments.count("thin")) {}

  [[nodiscard]] std::size_t warmup_rows() const { return (warmup + thin - 1) / thin; }
  [[nodiscard]] std::size_t rows() const { return (sampling + thin - 1) / thin; }
  [[nodiscard]] std::size_t total() const { return warmup + sampling; }
};

// The "Iteration:" lines of one chain. Clients count them, so none is skipped.
class ProgressLines {
 public:
  ProgressLines(const Job& job, std::size_t chain)
      : lengths_(job.arguments),
        refresh_(job.arguments.count("refresh")),
        prefix_(job.chains() > 1 ? fmt::format("Chain [{}] ", job.id(chain)) : ""),
        next_(refresh_ > 0 ? 1 : SIZE_MAX) {}

  // Any thread may call it.
  void reach(std::size_t iteration) {
    iteration = std::min(iteration, lengths_.total());
    if (iteration < next_.load(std::memory_order_relaxed)) return;
    const std::lock_guard lock(mutex_);
    const std::size_t total = lengths_.total();
    for (; next_ <= iteration; next_ = after(next_)) {
      fmt::print("{}Iteration: {:{}} / {} [{:3}%]  ({})\n", prefix_, next_.load(),
                 fmt::formatted_size("{}", total), total, 100 * next_ / total,
                 next_ <= lengths_.warmup ? "Warmup" : "Sampling");
    }
    std::fflush(stdout);
  }

 private:
  // The first of each phase, every `refresh`th within it, and the last of all.
  [[nodiscard]] std::size_t after(std::size_t shown) const {
    if (shown == lengths_.total()) return SIZE_MAX;
    const std::size_t start = shown > lengths_.warmup ? lengths_.warmup : 0;
    const std::size_t next =
        std::min(start + ((shown - start) / refresh_ + 1) * refresh_, lengths_.total());
    return shown <= lengths_.warmup ? std::min(next, lengths_.warmup + 1) : next;
  }

  Lengths lengths_;
  std::size_t refresh_;
  std::string prefix_;
  std::atomic<std::size_t> next_;
  std::mutex mutex_;
};

// One chain's files and progress.
class alignas(64) ChainOutput {
 public:
  ChainOutput(const Job& job, std::size_t chain)
      : progress(job, chain),
        job_(job),
        chain_(chain),
        lengths_(job.arguments),
        file_(job.open_output(chain)) {}

  void add(const DrawnRow& row) {
    if (!std::exchange(has_names_, true)) file_.add_names(row.names);
    if (row.is_warmup) return file_.add_row(row.values);
    if (row.index == 0 && job_.arguments.has("metric")) end_warmup(row.adaptation);
    if (row.index < lengths_.rows()) file_.add_row(row.values);
    progress.reach(lengths_.warmup + (row.index + 1) * lengths_.thin);
  }

  void finish(const ChainReport& report) {
    const Words lines = timing_lines(report);
    file_.add_comments(lines);
    file_.close();
    fmt::print("{}\n", fmt::join(lines, "\n"));
  }

  ProgressLines progress;

 private:
  void end_warmup(const Words& adaptation) {
    const PlainTuning tuning(adaptation, job_.arguments.text("metric"));
    file_.add_comments(tuning.comments());
    if (job_.arguments.flag("save_metric")) write_text(job_.metric_file(chain_), tuning.json());
  }

  const Job& job_;
  std::size_t chain_;
  Lengths lengths_;
  StanCsvWriter file_;
  bool has_names_ = false;
};

// Between the buffers each window is twice the last, and takes in a remainder too short for
// another.
std::vector<std::size_t> stages_of(const Arguments& arguments) {
  const Lengths lengths(arguments);
  const std::size_t first = arguments.count("init_buffer");
  const std::size_t last = arguments.count("term_buffer");
  std::size_t window = arguments.count("window");
  if (first + window + last > lengths.warmup) {
    tell({"The adaptation windows do not fit in num_warmup, so warm-up chooses its own."});
    return {};
  }
  std::vector<std::size_t> stages{first};
  for (std::size_t left = lengths.warmup_rows() * lengths.thin - first - last; left > 0;
       window *= 2) {
    left -= stages.emplace_back(3 * window > left ? left : window);
  }
  stages.push_back(last);
  std::erase(stages, 0);
  return stages;
}

void choose_tuning(const Job& job, SampleOptions& options) {
  const Arguments& arguments = job.arguments;
  const std::string& metric = arguments.text("metric");
  const bool has_file = !arguments.text("metric_file").empty();
  if (arguments.is_given("metric") || has_file) {
    options.metric = metric == "dense_e" ? MetricKind::dense : MetricKind::diagonal;
    // Files have no place for other coordinates, without which the metric could not be reused.
    options.recentres = false;
  }
  if (arguments.is_given("init_buffer") || arguments.is_given("window") ||
      arguments.is_given("term_buffer")) {
    options.stages = stages_of(arguments);
  }
  if (metric == "unit_e") options.adapts = Adapts::step_size;
  if (!arguments.flag("engaged")) options.adapts = Adapts::nothing;
  if (!has_file && !arguments.is_given("stepsize") && options.adapts != Adapts::nothing) return;
  options.adaptation.resize(options.chains);
  for (std::size_t chain = 0; chain < options.chains; ++chain) {
    Adaptation& start = options.adaptation[chain];
    if (arguments.is_given("stepsize") || options.adapts == Adapts::nothing) {
      start.step_size = arguments.real("stepsize");
    }
    if (!has_file) continue;
    start.inverse_metric = read_inverse_metric(
        job.input_files("metric_file", options.chains)[chain], metric, job.model->dimension());
  }
}

SampleOptions options_for(const Job& job) {
  const Arguments& arguments = job.arguments;
  const Lengths lengths(arguments);
  if (lengths.warmup == 0 && arguments.flag("engaged")) {
    throw InputError(
        "adaptation needs a num_warmup above 0; or switch it off with `adapt engaged=0`");
  }
  SampleOptions options{.method = arguments.has("int_time") ? Method::hmc : Method::nuts,
                        .chains = job.chains(),
                        .threads = job.threads(),
                        .seed = job.seed(),
                        .warmup = lengths.warmup_rows(),
                        // The first draw brings the column names and the metric.
                        .draws = std::max<std::size_t>(lengths.rows(), 1),
                        .thin = lengths.thin,
                        .init = job.inits(job.chains()),
                        .init_radius = job.init_radius(),
                        .target_accept = arguments.real("delta")};
  if (arguments.has("max_depth")) options.max_depth = arguments.count("max_depth");
  if (arguments.has("int_time")) options.path_length = arguments.real("int_time");
  options.save_warmup = arguments.flag("save_warmup");
  options.keep = Keep::nothing;
  choose_tuning(job, options);
  // Before any earlier output is replaced.
  validate(options);
  return options;
}

std::deque<ChainOutput> open_outputs(const Job& job) {
  std::deque<ChainOutput> outputs;
  for (std::size_t chain = 0; chain < job.chains(); ++chain) outputs.emplace_back(job, chain);
  return outputs;
}

void run_chains(const Job& job) {
  SampleOptions options = options_for(job);
  std::deque<ChainOutput> outputs = open_outputs(job);
  options.on_row = [&](const DrawnRow& row) { outputs[row.chain].add(row); };
  options.on_progress = [&, warmup = Lengths(job.arguments).warmup](const Progress& progress) {
    if (progress.stage != "warm-up") return true;
    const auto done = static_cast<std::size_t>(progress.fraction * static_cast<double>(warmup));
    for (ChainOutput& output : outputs) output.progress.reach(done);
    return true;
  };
  const Fit fit = sample(*job.model, options);
  // cmdstanr hides what follows the last progress line, but shows all of standard error.
  tell(fit.notes, stderr);
  for (std::size_t chain = 0; chain < outputs.size(); ++chain)
    outputs[chain].finish(fit.chains[chain]);
}

// Generated quantities at the initial values. A model with no parameters comes here whatever the
// algorithm, and has the columns that clients expect of that algorithm.
void hold_parameters(const Job& job, const Data& init, std::size_t chain, ChainOutput& output) {
  const auto began = std::chrono::steady_clock::now();
  const Lengths lengths(job.arguments);
  const Words names = job.columns_after(
      split_list(job.arguments.has("metric")
                     ? "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__"
                     : "lp__,accept_stat__"));
  const std::unique_ptr<Workspace> workspace = job.model->workspace();
  Rng rng(job.seed(), chain);
  const std::vector<double> point = job.start(init, *workspace, rng);
  std::vector<double> row(names.size());
  const auto add_rows = [&](std::size_t count, bool is_warmup) {
    for (std::size_t index = 0; index < count; ++index) {
      workspace->write_draw(point, rng, MutableValues(row).last(job.model->column_names().size()));
      output.add({chain, is_warmup, index, names, row, {}});
    }
  };
  if (job.arguments.flag("save_warmup")) add_rows(lengths.warmup_rows(), true);
  add_rows(std::max<std::size_t>(lengths.rows(), 1), false);
  tell_of_failed_draws(workspace->faults().draw_failure());
  output.finish({.sampling_seconds = seconds_since(began)});
}

}  // namespace

void run_sample(const Job& job) {
  if (job.arguments.text("algorithm") == "hmc" && job.model->dimension() > 0)
    return run_chains(job);
  const std::vector<Data> inits = job.inits(job.chains());
  std::deque<ChainOutput> outputs = open_outputs(job);
  parallel_for(job.chains(), job.threads(), [&](std::size_t chain) {
    hold_parameters(job, inits[chain], chain, outputs[chain]);
  });
}

}  // namespace mixwell::cmdstan
