#include "inference/samplers/declared.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "inference/samplers/metropolis.hpp"
#include "inference/samplers/slice.hpp"
#include "inference/samplers/sweep.hpp"
#include "inference/samplers/user_code.hpp"
#include "mixwell/error.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::samplers {
namespace {

template <class Function>
auto guarded(const char* what, Function function) {
  try {
    return function();
  } catch (...) {
    rethrow_from_user(what);
  }
}

bool has_nan(Values values) {
  return std::ranges::any_of(values, [](double value) { return std::isnan(value); });
}

[[noreturn]] void refuse_constraints() {
  throw InputError(
      "proposals and conditionals act on the declared scale, so each parameter must be free to "
      "move by itself there; a simplex, a unit vector or a constrained matrix is not. Leave them "
      "out, and a proposal will be adapted.");
}

void require_round_trip(const Target& target, Workspace& workspace, Values point) {
  std::vector<double> parameters(target.parameter_columns());
  std::vector<double> back(point.size());
  workspace.declared_scale().to_declared(point, parameters);
  const auto is_near = [](double a, double b) {
    return std::abs(a - b) <= 0.01 * (1 + std::abs(a));
  };
  if (workspace.declared_scale().to_unconstrained(parameters, back) &&
      !std::ranges::equal(point, back, is_near)) {
    refuse_constraints();
  }
}

class ProposalKernel final : public Kernel {
 public:
  ProposalKernel(const Target& target, Workspace& workspace, Proposal proposal)
      : names_(target.column_names()),
        workspace_(workspace),
        proposal_(std::move(proposal)),
        current_(target.dimension()),
        proposed_(current_),
        candidate_(current_) {}

  void refresh(const State& state) override {
    log_jacobian_ = workspace_.declared_scale().to_declared(state.position, current_);
  }

  void step(State& state, Rng& rng) override {
    std::ranges::copy(current_, proposed_.begin());
    guarded("the proposal", [&] { proposal_.draw(current_, rng, proposed_); });
    is_accepted_ = false;
    if (!workspace_.declared_scale().to_unconstrained(proposed_, candidate_)) {
      if (has_nan(proposed_)) refuse("draws NaN");
      return;
    }
    // The state's density includes the Jacobian, which has no place on the declared scale.
    const double log_jacobian = workspace_.declared_scale().to_declared(candidate_, proposed_);
    const double log_correction = hastings_term() + log_jacobian_ - log_jacobian;
    is_accepted_ = consider(workspace_, state, candidate_, log_correction, rng).is_accepted;
    if (!is_accepted_) return;
    current_.swap(proposed_);
    log_jacobian_ = log_jacobian;
  }

  void report(MutableValues statistics) const override { statistics[0] = is_accepted_; }
  void persist(Archive& archive) override { archive(current_, log_jacobian_, is_accepted_); }

 private:
  double hastings_term() {
    if (!proposal_.log_density) return 0;
    const auto log_density = [&](Values to, Values from) {
      return guarded("the proposal's density", [&] { return proposal_.log_density(to, from); });
    };
    const double forward = log_density(proposed_, current_);
    if (std::isnan(forward)) refuse("has a log density of NaN");
    // Only rounding at the edge of its support can give a draw no density.
    return std::isinf(forward) ? -HUGE_VAL : log_density(current_, proposed_) - forward;
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    throw InputError(fmt::format("from {}, the proposal {}; check its arguments and the bounds",
                                 describe_point(names_, current_), problem));
  }

  const std::vector<std::string>& names_;
  Workspace& workspace_;
  Proposal proposal_;
  std::vector<double> current_, proposed_, candidate_;
  double log_jacobian_ = 0;
  bool is_accepted_ = false;
};

class ConditionalKernel final : public Kernel {
 public:
  ConditionalKernel(const Target& target, Workspace& workspace, const Block& block)
      : names_(target.column_names()),
        workspace_(workspace),
        block_(block),
        parameters_(target.parameter_columns()) {}

  void step(State& state, Rng& rng) override {
    workspace_.declared_scale().to_declared(state.position, parameters_);
    guarded("a conditional", [&] { block_.conditional(parameters_, rng); });
    if (workspace_.declared_scale().to_unconstrained(parameters_, state.position)) {
      state.log_density = workspace_.log_density(state.position);
      if (std::isfinite(state.log_density)) return;
    }
    throw InputError(fmt::format("the conditional of {} drew {}, where the density is zero",
                                 fmt::join(block_.variables, ", "),
                                 describe_point(names_, parameters_)));
  }

 private:
  const std::vector<std::string>& names_;
  Workspace& workspace_;
  Block block_;
  std::vector<double> parameters_;
};

class ProposalReference final : public Reference {
 public:
  ProposalReference(std::size_t dimension, Workspace& workspace, Proposal proposal)
      : workspace_(workspace),
        proposal_(std::move(proposal)),
        unused_(dimension),
        values_(dimension) {}

  // A draw outside the bounds becomes a point where the target is zero, so the evidence stays
  // right.
  double draw(Rng& rng, MutableValues point) override {
    guarded("the proposal", [&] { proposal_.draw(unused_, rng, values_); });
    if (!workspace_.declared_scale().to_unconstrained(values_, point))
      std::ranges::fill(point, HUGE_VAL);
    return log_density(point);
  }

  double log_density(Values point) override {
    if (std::isinf(point[0])) return -HUGE_VAL;
    const double log_jacobian = workspace_.declared_scale().to_declared(point, values_);
    return log_jacobian + guarded("the proposal's density",
                                  [&] { return proposal_.log_density(values_, unused_); });
  }

 private:
  Workspace& workspace_;
  Proposal proposal_;
  std::vector<double> unused_, values_;
};

}  // namespace

std::vector<std::size_t> coordinates_of(const Target& target, Workspace& workspace, Values point,
                                        const std::vector<std::size_t>& columns) {
  if (!target.box().variables.empty() || columns.empty()) return columns;
  std::vector<double> moved(point.size());
  std::vector<double> before(target.parameter_columns());
  std::vector<double> after(before);
  // Near zero, no transform is so saturated that a nudge is lost to rounding.
  std::ranges::transform(point, moved.begin(), [](double x) { return std::tanh(x) + 1.5; });
  for (const Integer& integer : target.discrete().integers()) {
    moved[integer.coordinate] = point[integer.coordinate];
  }
  workspace.declared_scale().to_declared(moved, before);
  std::vector<std::size_t> coordinates;
  for (const std::size_t i : real_coordinates(target)) {
    const double kept = std::exchange(moved[i], moved[i] - 0.25);
    workspace.declared_scale().to_declared(moved, after);
    moved[i] = kept;
    if (std::ranges::any_of(columns, [&](std::size_t c) { return before[c] != after[c]; })) {
      coordinates.push_back(i);
    }
  }
  return coordinates;
}

std::unique_ptr<Kernel> proposal_kernel(const Target& target, const ChainContext& context,
                                        const Proposal& proposal, Values start) {
  if (target.dimension() != target.parameter_columns()) refuse_constraints();
  require_round_trip(target, context.workspace, start);
  return std::make_unique<ProposalKernel>(target, context.workspace, proposal);
}

std::unique_ptr<Kernel> conditional_kernel(const Target& target, Workspace& workspace,
                                           const Block& block, Values start) {
  require_round_trip(target, workspace, start);
  return std::make_unique<ConditionalKernel>(target, workspace, block);
}

std::unique_ptr<Reference> proposal_reference(const Target& target, Workspace& workspace,
                                              const Proposal& proposal) {
  if (target.dimension() != target.parameter_columns()) refuse_constraints();
  return std::make_unique<ProposalReference>(target.dimension(), workspace, proposal);
}

void check_reach(const Target& target, const ChainContext& context, const Proposal& proposal,
                 State state) {
  constexpr std::size_t sweeps = 200;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): its functions may hold scratch.
  const Proposal own = proposal;
  Slice slice(context.workspace, context.heartbeat, target.dimension());
  const std::unique_ptr<Tuner> tuner = slice.tuner(sweeps);
  std::vector<double> values(target.parameter_columns());
  for (std::size_t sweep = 0; sweep < sweeps; ++sweep) {
    tuner->step(state, context.rng);
    context.workspace.declared_scale().to_declared(state.position, values);
    if (sweep < sweeps / 4) continue;
    if (guarded("the proposal's density", [&] { return own.log_density(values, values); }) >
        -HUGE_VAL) {
      continue;
    }
    throw InputError(fmt::format(
        "the proposal never reaches {}, where the target has mass, so the draws would be wrong. "
        "Use a proposal that covers all of the target.",
        describe_point(target.column_names(), values)));
  }
}

}  // namespace mixwell::samplers

std::vector<std::size_t> mixwell::columns_named(const Target& target,
                                                const std::vector<std::string>& names) {
  std::set<std::size_t> columns;
  for (const std::string& name : names) {
    bool is_found = false;
    for (std::size_t i = 0; i < target.parameter_columns(); ++i) {
      const std::string& column = target.column_names()[i];
      if (!column.starts_with(name) || (column != name && column[name.size()] != '.')) continue;
      columns.insert(i);
      is_found = true;
    }
    if (!is_found) throw InputError(fmt::format("the target has no parameter '{}'", name));
  }
  return {columns.begin(), columns.end()};
}
