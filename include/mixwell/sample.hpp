#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mixwell/communicator.hpp"
#include "mixwell/data.hpp"
#include "mixwell/diagnostics.hpp"
#include "mixwell/draws.hpp"
#include "mixwell/recipe.hpp"
#include "mixwell/target.hpp"

namespace mixwell {

enum class Method : std::uint8_t {
  automatic,
  nuts,
  hmc,
  metropolis,
  hastings,
  gibbs,
  rejection,
  inverse_cdf,
  ensemble,
  tempering,
  smc,
};

// The spellings of the command line. An unknown one is an InputError.
std::string_view name_of(Method method);
Method method_named(std::string_view name);

// A way to suggest parameters, on the declared scale. Each chain works on its own copy.
struct Proposal {
  // `candidate` starts as a copy of `current`.
  std::function<void(Values current, Rng& rng, MutableValues candidate)> draw;
  // log g(to | from). Left empty, the proposal is taken to be symmetric.
  std::function<double(Values to, Values from)> log_density{};
  // The parameters that it changes; all of them if empty. The rest take slice steps.
  std::vector<std::string> variables{};
  // It ignores the current values, as `rejection`, `tempering` and `smc` require.
  bool is_independent = false;
};

// Parameters that `gibbs` updates together.
struct Block {
  // Column names; "beta" also stands for every "beta.N".
  std::vector<std::string> variables;
  // Overwrites the block's parameters with a draw from their distribution given the others.
  std::function<void(MutableValues parameters, Rng& rng)> conditional{};
  // Without a conditional, a step of nuts, hmc, metropolis or hastings; by default, slice steps.
  Method method = Method::automatic;
  std::optional<Proposal> proposal{};
};

enum class MetricKind : std::uint8_t { automatic, diagonal, dense };

// What the warm-up of nuts or hmc settles on.
struct Adaptation {
  std::optional<double> step_size{};
  // The diagonal of the inverse mass matrix, or all of it; the identity if empty.
  std::vector<double> inverse_metric{};
  // The lines of a chain's file that hold the rest, as read_adaptation found them.
  std::vector<std::string> details{};

  // A detail that asks for plain leapfrog steps, as CmdStan takes them. None is then split.
  static constexpr std::string_view leapfrog = "Integrator = leapfrog";
};

// From the Stan CSV files of an earlier run, one for each chain. Throws InputError.
std::vector<Adaptation> read_adaptation(const std::filesystem::path& folder_or_file);

// Which settings warm-up may change.
enum class Adapts : std::uint8_t { everything, step_size, nothing };

struct Progress {
  // "warm-up", "sampling", "checking" or "writing".
  std::string_view stage;
  // Of the stage, from 0 to 1.
  double fraction = 0;
};

enum class Format : std::uint8_t { csv, zarr };

// What a Fit holds. Only the first takes memory in proportion to the length of the run.
enum class Keep : std::uint8_t {
  draws,
  summaries,  // and the sampler's own columns
  nothing,    // but those columns
};

// What one chain did.
struct ChainReport {
  std::size_t draws = 0;
  std::size_t warmup_steps = 0;
  double warmup_seconds = 0;
  double sampling_seconds = 0;
  // What warm-up settled on, as lines of a Stan CSV file.
  std::vector<std::string> adaptation{};
};

// A draw, as it is made.
struct DrawnRow {
  std::size_t chain;
  bool is_warmup;
  // Counts warm-up and sampling apart, from 0. Chains that start afresh count from 0 again.
  std::size_t index;
  const std::vector<std::string>& names;
  Values values;
  // Empty in warm-up.
  const std::vector<std::string>& adaptation;
};

struct SampleOptions {
  Method method = Method::automatic;
  std::size_t chains = 4;
  // For each rank; zero means all cores. The draws do not depend on it.
  std::size_t threads = 0;
  // Spreads the run over these ranks, which all make the same call; nor do the draws depend on
  // that. The first rank alone has the output, the callbacks, and a Fit with draws.
  Communicator* communicator = nullptr;
  std::optional<std::size_t> seed{};

  // For each chain, counted in draws. Without `draws`, the run goes on until the chains agree and
  // every coordinate has `min_ess` effective draws, or gives up by `max_draws`.
  std::optional<std::size_t> warmup{};
  std::optional<std::size_t> draws{};
  double min_ess = 400;
  // It also goes on until the Monte Carlo errors of these variables' means are this small. The
  // empty name stands for every parameter.
  std::map<std::string, double> max_mcse{};
  std::optional<std::size_t> max_draws{};
  // Steps for each draw.
  std::optional<std::size_t> thin{};

  // Initial values: one set for all chains, or one for each. Other coordinates start uniformly
  // within `init_radius` (by default 2) of zero on the unconstrained scale.
  std::vector<Data> init{};
  std::optional<double> init_radius{};

  // For nuts and hmc. Nearer 1: smaller steps, fewer divergences, slower draws.
  double target_accept = 0.8;
  std::size_t max_depth = 10;
  MetricKind metric = MetricKind::automatic;
  // Where warm-up starts from. Chains take these in turn.
  std::vector<Adaptation> adaptation{};
  Adapts adapts = Adapts::everything;
  // The steps in each stage of warm-up, if not left to it. The metric is renewed between them.
  std::vector<std::size_t> stages{};
  // Without `warmup`, the most steps that it may take. It ends sooner if it has no more to learn,
  // but asks for as much evidence again with each further 1,000 that it is allowed.
  std::optional<std::size_t> max_warmup{};
  // Warm-up may move a hierarchy to coordinates that suit it better.
  bool recentres = true;
  // For hmc: the mean length of a path, in standard deviations of the target.
  std::optional<double> path_length{};

  // For metropolis, hastings and rejection; for tempering and smc, the reference distribution.
  std::optional<Proposal> proposal{};
  // For rejection: M, with f(x) <= M g(x).
  std::optional<double> envelope{};
  // For gibbs. Parameters in no block take slice steps.
  std::vector<Block> blocks{};
  // Sums integers out of the density where the target can, unless the method is gibbs.
  bool sum_out = true;
  // Each chain's walkers (ensemble), temperatures (tempering) or particles (smc).
  std::optional<std::size_t> population{};

  // The variables to keep ("beta" stands for every "beta.N"); all of them if empty.
  std::vector<std::string> save{};
  // Keeps the draws of warm-up too, for the methods that have such draws.
  bool save_warmup = false;
  Keep keep = Keep::draws;

  // The folder that the draws stream to, which must not hold earlier ones; none if empty.
  std::filesystem::path output{};
  bool overwrite = false;
  Format format = Format::csv;
  // Between checkpoints. By default 2 at first, and up to 30 in a long run.
  std::optional<double> checkpoint_seconds{};
  Recipe recipe{};
  // Names the target in the files.
  std::string name = "model";
  // Further "key = value" comments for them.
  std::vector<std::string> provenance{};
  // The caller's thread does the work, and another one calls `on_progress`.
  bool runs_on_caller = false;
  // Called on each chain's own thread, or for a chain on another rank, the one that hears from it.
  std::function<void(const DrawnRow&)> on_row{};
  // Called on the caller's thread, 20 times a second. False ends the run, keeping the draws so far.
  std::function<bool(const Progress&)> on_progress{};
};

enum class Ending : std::uint8_t {
  converged,    // the stopping rule was met
  counted,      // the number of draws was fixed
  gave_up,      // the stopping rule was not met
  interrupted,  // on_progress returned false
};

struct Fit {
  Draws draws;
  Ending ending = Ending::counted;
  // The method that ran, as the command line spells it.
  std::string method;
  std::uint64_t seed = 0;
  std::size_t thin = 1;
  // Summed over the chains.
  double warmup_seconds = 0;
  double sampling_seconds = 0;
  Standards standards;
  // What the run decided or found on its way, in sentences.
  std::vector<std::string> notes;
  // What the method measured: "gradients", "acceptance_rate", "log_evidence" and so on.
  std::map<std::string, double, std::less<>> figures;
  std::vector<ChainReport> chains{};
  // With `save_warmup`, if the draws are kept.
  Draws warmup{};
  // With Keep::summaries, those of summarize() on all the draws.
  std::vector<Summary> summaries{};
  // Reasons not to trust the draws that the run found, and that they do not show themselves. The
  // verdict begins with them.
  std::vector<std::string> problems{};

  [[nodiscard]] Summary summary(std::string_view column) const;
  [[nodiscard]] Verdict verdict() const;
  // The method, the notes, a table and the verdict.
  [[nodiscard]] std::string report(std::size_t max_rows = 40) const;
};

// Throws InputError for options or a target that cannot work, and RunError if the run fails.
Fit sample(const Target& target, const SampleOptions& options = {});

}  // namespace mixwell
