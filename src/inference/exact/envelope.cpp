#include "inference/exact/envelope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "inference/exact/methods.hpp"
#include "inference/exact/mixture.hpp"
#include "inference/exact/table.hpp"
#include "inference/samplers/declared.hpp"
#include "inference/samplers/start.hpp"
#include "inference/samplers/user_code.hpp"
#include "mixwell/error.hpp"
#include "mixwell/target_parts.hpp"
#include "mixwell/text.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::exact {
namespace {

using numerics::infinity;
// The share of the mass, far out in the tails, that a proposal need not be shown to cover.
constexpr double uncovered = 1e-9;
// No proposal is fitted in more dimensions than this.
constexpr std::size_t most_fitted = 30;
// Apart from every chain's.
constexpr std::uint64_t search_stream = 0x7e1ec7;

// A point that stands for a share of the target's mass.
struct Witness {
  std::vector<double> x;
  double share;
  double log_ratio = 0;
};

struct Sketch {
  std::vector<Witness> witnesses;
  double log_mass;
};

Sketch sketch_from(const Table& table) {
  double total = 0;
  for (const Piece& piece : table.pieces()) total += piece.mass();
  Sketch sketch{.log_mass = table.log_mass()};
  for (const Piece& piece : table.pieces()) {
    for (const double part : {1e-6, 0.5, 1 - 1e-6}) {
      const double share = piece.mass() / total / 3;
      if (share > 1e-16) sketch.witnesses.push_back({{piece.invert(part * piece.mass())}, share});
    }
  }
  return sketch;
}

// By importance sampling.
Sketch sketch_from(const Envelope& fitted, const Target& target, Workspace& workspace, Rng& rng) {
  const std::size_t size = fitted.is_declared ? target.parameter_columns() : target.dimension();
  const std::size_t count = 30'000 * most_fitted / std::max(size, most_fitted) + 1;
  std::vector<Witness> witnesses(count, {std::vector<double>(size), 0});
  double largest = std::numeric_limits<double>::lowest();
  for (Witness& witness : witnesses) {
    fitted.proposal.draw(witness.x, rng, witness.x);
    witness.log_ratio = fitted.log_ratio(workspace, witness.x);
    largest = std::max(largest, witness.log_ratio);
  }
  double total = 0;
  for (Witness& witness : witnesses) total += witness.share = std::exp(witness.log_ratio - largest);
  if (total == 0) throw RunError("the density is zero at every point that was proposed");
  for (Witness& witness : witnesses) witness.share /= total;
  std::erase_if(witnesses, [](const Witness& witness) { return witness.share < 1e-16; });
  return {std::move(witnesses), largest + std::log(total / static_cast<double>(count))};
}

// Moves uphill in f / g, by multiples of the differences between witnesses. It stays where f is as
// high as at some witness, since a far tail may hold any ratio and no mass.
Witness climb(const Envelope& envelope, std::span<const Witness> witnesses, Witness best,
              Workspace& workspace, Rng& rng, double lowest_density) {
  const auto any = [&] { return witnesses[rng() % witnesses.size()].x.data(); };
  Witness trial = best;
  for (std::size_t step = 0; step < 200 * std::min(best.x.size(), most_fitted); ++step) {
    const double* from = any();
    const double* to = any();
    const double size = std::exp(-6 * rng.uniform());
    for (std::size_t i = 0; i < best.x.size(); ++i)
      trial.x[i] = best.x[i] + size * (to[i] - from[i]);
    trial.log_ratio = envelope.log_ratio(workspace, trial.x);
    if (trial.log_ratio > best.log_ratio && trial.log_ratio < infinity &&
        envelope.log_density(workspace, trial.x) >= lowest_density) {
      best = trial;
    }
  }
  return best;
}

// Where f / g is largest.
Witness worst_point(const Envelope& envelope, std::vector<Witness> all, const Target& target,
                    Workspace& workspace, Rng& rng) {
  for (Witness& witness : all) witness.log_ratio = envelope.log_ratio(workspace, witness.x);
  std::ranges::stable_sort(all, std::greater{}, &Witness::log_ratio);
  std::span<const Witness> witnesses = all;
  for (double spared = 0; (spared += witnesses.front().share) < uncovered;) {
    witnesses = witnesses.subspan(1);
  }
  Witness worst = witnesses.front();
  if (worst.log_ratio == infinity) {
    const auto missed = std::ranges::max(witnesses, {}, [](const Witness& witness) {
      return witness.log_ratio == infinity ? witness.share : 0;
    });
    throw InputError(fmt::format(
        "the proposal misses part of the support: its density is zero at {}, where the target's is "
        "not. Widen the proposal, or give bounds that match it.",
        envelope.describe(target, missed.x)));
  }
  if (target.dimension() == 1) return worst;
  double lowest_density = infinity;
  for (const Witness& witness : witnesses) {
    if (witness.share < uncovered) continue;
    lowest_density = std::min(lowest_density, envelope.log_density(workspace, witness.x));
  }
  for (const Witness& start : witnesses.first(std::min<std::size_t>(witnesses.size(), 8))) {
    Witness top = climb(envelope, witnesses, start, workspace, rng, lowest_density);
    if (top.log_ratio > worst.log_ratio) worst = std::move(top);
  }
  return worst;
}

Envelope step_envelope(const Table& table, bool is_declared) {
  const auto steps = std::make_shared<const Table>(table.envelope());
  return {
      .proposal = {
          .draw = [steps](Values, Rng& rng,
                          MutableValues x) { x[0] = steps->quantile(rng.uniform()); },
          .log_density = [steps](Values x, Values) { return steps->log_step_density(x[0]); }},
      .is_declared = is_declared,
      .log_bound = steps->log_mass() + 0.002,
      .log_mass = table.log_mass(),
      .scratch = {0},
  };
}

Envelope users_envelope(const Target& target, const SampleOptions& options) {
  return {.proposal = *options.proposal, .scratch = std::vector<double>(target.dimension())};
}

// A proposal that reaches all of a target of several dimensions.
Envelope first_guess(const Target& target, const SampleOptions& options, Workspace& workspace,
                     Rng& rng) {
  if (target.dimension() <= most_fitted) {
    return {.proposal = fit_mixture(target, workspace, rng), .is_declared = false};
  }
  if (!options.proposal) {
    throw RunError(fmt::format(
        "in {} dimensions, rejection would have an acceptance rate too low to be of use. The "
        "default method needs no envelope.",
        target.dimension()));
  }
  samplers::Heartbeat heartbeat;
  samplers::check_reach(target, {0, workspace, rng, heartbeat}, *options.proposal,
                        samplers::find_start(target, workspace, rng));
  return users_envelope(target, options);
}

Envelope search(const Target& target, const SampleOptions& options) {
  const auto workspace = target.workspace();
  Rng rng(0, search_stream);
  Envelope envelope;
  Sketch sketch;
  if (target.dimension() == 1) {
    const Line line(target, *workspace);
    const Table table = tabulate(line);
    if (!options.proposal) return step_envelope(table, line.is_declared());
    envelope.is_declared = line.is_declared();
    sketch = sketch_from(table);
  } else {
    envelope = first_guess(target, options, *workspace, rng);
    sketch = sketch_from(envelope, target, *workspace, rng);
  }
  if (options.proposal) {
    for (Witness& witness : sketch.witnesses) {
      witness.x = envelope.parameters(target, *workspace, witness.x);
    }
    envelope = users_envelope(target, options);
  }
  const Witness worst = worst_point(envelope, std::move(sketch.witnesses), target, *workspace, rng);
  const double margin = target.dimension() == 1 ? 0.002 : 0.05;
  envelope.log_bound = options.envelope ? std::log(*options.envelope) : worst.log_ratio + margin;
  envelope.log_mass = sketch.log_mass;
  if (envelope.is_broken_by(worst.log_ratio)) {
    refuse_low_envelope(envelope, target, worst.x, worst.log_ratio);
  }
  return envelope;
}

}  // namespace

double Envelope::log_density(Workspace& workspace, Values x) const {
  return is_declared ? declared_log_density(workspace, x, scratch) : workspace.log_density(x);
}

double Envelope::log_ratio(Workspace& workspace, Values x) const {
  const double of_target = log_density(workspace, x);
  if (!(of_target > -infinity)) return -infinity;
  try {
    return of_target - std::fmax(proposal.log_density(x, x), -infinity);
  } catch (...) {
    samplers::rethrow_from_user("the proposal's log density");
  }
}

std::vector<double> Envelope::parameters(const Target& target, Workspace& workspace,
                                         Values x) const {
  if (is_declared) return {x.begin(), x.end()};
  std::vector<double> result(target.parameter_columns());
  workspace.declared_scale().to_declared(x, result);
  return result;
}

Envelope make_envelope(const Target& target, const SampleOptions& options) {
  if (options.envelope && !options.proposal) {
    throw InputError("an envelope constant needs the proposal that it multiplies; give both");
  }
  if (options.envelope && !(*options.envelope > 0 && *options.envelope < infinity)) {
    throw InputError(fmt::format("the envelope must be positive, but is {}", *options.envelope));
  }
  Envelope envelope = search(target, options);
  check_acceptance(envelope.log_mass - envelope.log_bound, options);
  return envelope;
}

void refuse_low_envelope(const Envelope& envelope, const Target& target, Values x,
                         double log_ratio) {
  throw InputError(fmt::format(
      "the envelope is below the density, which would bias the draws: M is {}, but f / g is {} at "
      "{}. Raise M, or leave it out to have it found.",
      format_exp(envelope.log_bound, 6), format_exp(log_ratio, 6), envelope.describe(target, x)));
}

std::string Envelope::describe(const Target& target, Values x) const {
  return samplers::describe_point(target.column_names(),
                                  parameters(target, *target.workspace(), x));
}

void check_acceptance(double log_rate, const SampleOptions& options) {
  if (log_rate >= std::log(least_acceptance)) return;
  const char* advice =
      options.envelope ? "Lower M, or leave it out to have it found"
      : options.proposal
          ? "Use a proposal that is shaped like the target and has heavier tails, or "
            "leave it out to have one fitted"
          : "The target has too many dimensions or too odd a shape, or is improper";
  throw RunError(fmt::format(
      "rejection would keep about one proposal in {}, an acceptance rate too low to be of use. {}. "
      "The default method needs no envelope.",
      format_exp(-log_rate, 2), advice));
}

}  // namespace mixwell::exact
