#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "inference/exact/envelope.hpp"
#include "inference/exact/methods.hpp"
#include "inference/samplers/user_code.hpp"
#include "mixwell/target_parts.hpp"
#include "mixwell/text.hpp"

namespace mixwell::exact {
namespace {

// What one chain has seen.
struct alignas(64) Tally {
  double proposed = 0;
  double accepted = 0;
  // Of the chances of acceptance, f / (M g), whose mean is the normalising constant over M.
  double sum = 0;
  double sum_of_squares = 0;
  double largest_log_ratio = -std::numeric_limits<double>::infinity();
};

class RejectionChain final : public samplers::Chain {
 public:
  RejectionChain(const Target& target, const SampleOptions& options, Envelope envelope,
                 Tally& tally, const samplers::ChainContext& context)
      : target_(target),
        options_(options),
        envelope_(std::move(envelope)),
        tally_(tally = {}),
        context_(context),
        candidate_(envelope_.is_declared ? target.parameter_columns() : target.dimension()),
        current_(candidate_),
        state_{.position = std::vector<double>(target.dimension())} {}

  const samplers::State& next(MutableValues statistics) override {
    double& proposals = statistics[0] = 1;
    for (; !keeps_next(context_.rng.uniform()); ++proposals) {
      context_.heartbeat.beat();
      if (proposals > 100 / least_acceptance) check_acceptance(-std::log(proposals), options_);
    }
    tally_.proposed += proposals;
    ++tally_.accepted;
    return state_;
  }

  Trial trial() {
    const double uniform = context_.rng.uniform();
    const bool is_kept = keeps_next(uniform);
    return {envelope_.parameters(target_, context_.workspace, candidate_), uniform, is_kept};
  }

  void persist(base::Archive& archive) override { archive(tally_); }

 private:
  bool keeps_next(double uniform) { return uniform < propose() && keep(); }

  // Returns the chance of keeping the new candidate.
  double propose() {
    try {
      envelope_.proposal.draw(current_, context_.rng, candidate_);
    } catch (...) {
      samplers::rethrow_from_user("the proposal");
    }
    const double log_ratio = envelope_.log_ratio(context_.workspace, candidate_);
    // A draw that rounds to the very edge of the proposal has no ratio.
    if (std::isinf(log_ratio)) return 0;
    if (options_.envelope && envelope_.is_broken_by(log_ratio)) {
      refuse_low_envelope(envelope_, target_, candidate_, log_ratio);
    }
    tally_.largest_log_ratio = std::max(tally_.largest_log_ratio, log_ratio);
    const double chance = std::exp(log_ratio - envelope_.log_bound);
    tally_.sum += chance;
    tally_.sum_of_squares += chance * chance;
    return chance;
  }

  bool keep() {
    if (!envelope_.is_declared) {
      state_.position = candidate_;
    } else if (!context_.workspace.declared_scale().to_unconstrained(candidate_, state_.position)) {
      return false;
    }
    state_.log_density = context_.workspace.log_density(state_.position);
    return std::isfinite(state_.log_density);
  }

  const Target& target_;
  const SampleOptions& options_;
  Envelope envelope_;
  Tally& tally_;
  samplers::ChainContext context_;
  std::vector<double> candidate_, current_;
  samplers::State state_;
};

class Rejection final : public samplers::Sampler {
 public:
  Rejection(const Target& target, const SampleOptions& options)
      : target_(target),
        options_(options),
        envelope_(make_envelope(target, options)),
        tallies_(options.chains) {}

  [[nodiscard]] samplers::Traits traits() const override {
    return {.statistics = {"proposals__"}, .needs_start = false};
  }

  std::unique_ptr<samplers::Chain> chain(const samplers::ChainContext& context,
                                         samplers::State /*start*/) override {
    return std::make_unique<RejectionChain>(target_, options_, envelope_, tallies_[context.index],
                                            context);
  }

  // The margin grows with each restart, so an unbounded ratio soon ends in advice.
  std::optional<std::string> review(const Draws& /*draws*/) override {
    const double largest = total().largest_log_ratio;
    if (!envelope_.is_broken_by(largest)) return std::nullopt;
    envelope_.log_bound = largest + 0.2 * ++restarts_;
    check_acceptance(envelope_.log_mass - envelope_.log_bound, options_);
    return fmt::format(
        "A proposal rose above the envelope, so M was raised to {} and the draws "
        "started afresh.",
        format_exp(envelope_.log_bound, 6));
  }

  void conclude(Fit& fit) const override {
    const Tally all = total();
    if (all.accepted == 0) return;
    const double mean = all.sum / all.proposed;
    const double variance = std::max(0.0, all.sum_of_squares / all.proposed - mean * mean);
    const double log_evidence = envelope_.log_bound + std::log(mean);
    const double error = std::sqrt(variance / all.proposed) / mean;
    fit.figures["acceptance_rate"] = all.accepted / all.proposed;
    fit.figures["log_envelope"] = envelope_.log_bound;
    fit.figures["log_evidence"] = log_evidence;
    fit.figures["log_evidence_error"] = error;
    fit.notes.push_back(fmt::format(
        "The draws are independent, under an envelope with M = {}. The normalising constant is "
        "about {}, with a standard error of {:.2g}%.",
        format_exp(envelope_.log_bound, 6), format_exp(log_evidence, 6), 100 * error));
  }

  void persist(base::Archive& archive) override { archive(envelope_.log_bound, restarts_); }

 private:
  [[nodiscard]] Tally total() const {
    Tally all;
    for (const Tally& tally : tallies_) {
      all.proposed += tally.proposed;
      all.accepted += tally.accepted;
      all.sum += tally.sum;
      all.sum_of_squares += tally.sum_of_squares;
      all.largest_log_ratio = std::max(all.largest_log_ratio, tally.largest_log_ratio);
    }
    return all;
  }

  const Target& target_;
  SampleOptions options_;
  Envelope envelope_;
  std::vector<Tally> tallies_;
  int restarts_ = 0;
};

}  // namespace

std::vector<Trial> first_trials(const Target& target, const SampleOptions& options,
                                const Envelope& envelope, Rng rng, std::size_t count) {
  const std::unique_ptr<Workspace> workspace = target.workspace();
  samplers::Heartbeat heartbeat;
  Tally tally;
  RejectionChain chain(target, options, envelope, tally, {0, *workspace, rng, heartbeat});
  std::vector<Trial> trials(count);
  std::ranges::generate(trials, [&] { return chain.trial(); });
  return trials;
}

std::unique_ptr<samplers::Sampler> make_rejection(const Target& target,
                                                  const SampleOptions& options) {
  return std::make_unique<Rejection>(target, options);
}

}  // namespace mixwell::exact
