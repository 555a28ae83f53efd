#include <map>
#include <numeric>

#include "core/invariance.hpp"
#include "core/support.hpp"
#include "inference/samplers/declared.hpp"
#include "inference/samplers/hamiltonian/gradient_kernel.hpp"
#include "inference/samplers/ladder.hpp"
#include "inference/samplers/metropolis.hpp"
#include "inference/samplers/population.hpp"
#include "inference/samplers/slice.hpp"
#include "inference/samplers/subspace.hpp"

namespace mixwell::testing {
namespace {

using namespace samplers;

// The gamma-normal target, and exact draws from it.
struct Bench {
  State exact_draw() {
    const double a = (rng.exponential() + rng.exponential() + rng.exponential()) / 2;
    State state{.position = {std::log(a), a + rng.normal()}};
    state.log_density = workspace->log_density(state.position);
    return state;
  }

  Density target = gamma_normal();
  std::unique_ptr<Workspace> workspace = target.workspace();
  Rng rng{1};
  Heartbeat heartbeat;
  ChainContext context{0, *workspace, rng, heartbeat};
};

Move gradient_move(Bench& b, const GradientSettings& settings) {
  return tuned(b, std::make_shared<GradientKernel>(*b.workspace, b.heartbeat, 2, settings));
}

Move proposal_move(Bench& b, const Proposal& proposal) {
  return tuned(b, proposal_kernel(b.target, b.context, proposal, b.exact_draw().position));
}

Move population_move(Bench& b, PopulationMoves::Kind kind) {
  // Any fixed guides will do, so these are not draws from the target.
  std::vector<double> guides(60);
  b.rng.fill_normal(guides);
  auto moves = std::make_shared<PopulationMoves>(*b.workspace, 2);
  moves->only = kind;
  moves->fit(guides);
  return [&b, guides, moves](State& state) {
    moves->step({state.position, {&state.log_density, 1}}, guides, b.rng);
  };
}

// The lower rung is drawn afresh by each scan, so the ladder's state is the top's alone.
Move tempering_move(Bench& b) {
  const std::shared_ptr<Reference> reference =
      std::make_shared<Student>(std::vector{0.0, 0.0}, numerics::Spread(std::vector{1.0, 2.0}));
  auto ladder =
      std::make_shared<Ladder>(b.context, *reference, std::vector{0.0, 1.0}, b.exact_draw());
  return [reference, ladder](State& state) {
    ladder->place(1, state.position);
    ladder->scan();
    state = ladder->top();
  };
}

Move sweep_move(Bench& b) {
  std::vector<std::unique_ptr<Kernel>> kernels;
  kernels.push_back(on_coordinates(*b.workspace, {0}, [&](Workspace& part) {
    return std::make_unique<GradientKernel>(part, b.heartbeat, 1, GradientSettings{});
  }));
  kernels.push_back(
      conditional_kernel(b.target, *b.workspace, {{"b"}, draw_b_given_a}, b.exact_draw().position));
  return tuned(b, in_turn(std::move(kernels)));
}

Move generic_move(Bench& b, double correction_weight) {
  const auto log_density = [&b](const State& s) { return b.workspace->log_density(s.position); };
  const auto drift = [=](State& s, Rng& rng) {
    const double z = rng.normal();
    s.position[1] += 0.5 + z;
    return correction_weight * (z * z - (1 + z) * (1 + z)) / 2;
  };
  auto kernel = mixture(0.5, metropolis_hastings(log_density, drift),
                        slice(log_density, [](State& s) -> double& { return s.position[0]; }));
  return [=, &b](State& state) mutable {
    kernel(state, b.rng);
    state.log_density = log_density(state);
  };
}

using Kind = PopulationMoves::Kind;

const std::map<std::string, std::function<Move(Bench&)>> all_kernels{
    {"nuts", [](Bench& b) { return gradient_move(b, {.metric = MetricKind::diagonal}); }},
    {"nuts_dense", [](Bench& b) { return gradient_move(b, {.metric = MetricKind::dense}); }},
    {"nuts_coarse", [](Bench& b) { return gradient_move(b, {.target_accept = 0.4}); }},
    {"nuts_shallow",
     [](Bench& b) { return gradient_move(b, {.target_accept = 0.95, .max_depth = 2}); }},
    {"hmc", [](Bench& b) { return gradient_move(b, {.is_hmc = true, .target_accept = 0.6}); }},
    {"walk",
     [](Bench& b) {
       return tuned(b, std::make_shared<Metropolis>(*b.workspace, b.heartbeat, 2, false));
     }},
    {"walk_and_leap",
     [](Bench& b) {
       return tuned(b, std::make_shared<Metropolis>(*b.workspace, b.heartbeat, 2, true));
     }},
    {"proposal", [](Bench& b) { return proposal_move(b, lognormal_proposal()); }},
    {"slice",
     [](Bench& b) { return tuned(b, std::make_shared<Slice>(*b.workspace, b.heartbeat, 2)); }},
    {"sweep", sweep_move},
    {"difference", [](Bench& b) { return population_move(b, Kind::difference); }},
    {"jump", [](Bench& b) { return population_move(b, Kind::jump); }},
    {"snooker", [](Bench& b) { return population_move(b, Kind::snooker); }},
    {"stretch", [](Bench& b) { return population_move(b, Kind::stretch); }},
    {"leap", [](Bench& b) { return population_move(b, Kind::leap); }},
    {"tempering", tempering_move},
    {"generic", [](Bench& b) { return generic_move(b, 1); }},
};

TEST(Kernels, KeepTheDistributionOfExactDraws) {
  for (const auto& [name, make] : all_kernels) {
    Bench bench;
    EXPECT_TRUE(is_invariant(bench, make(bench))) << name;
  }
}

TEST(Kernels, AreCaughtWithoutTheHastingsTerm) {
  Bench bench;
  Proposal careless = lognormal_proposal();
  careless.log_density = nullptr;
  EXPECT_TRUE(mentions(is_invariant(bench, proposal_move(bench, careless)).message(), "shifts"));
  EXPECT_TRUE(mentions(is_invariant(bench, generic_move(bench, 0)).message(), "shifts"));
}

}  // namespace
}  // namespace mixwell::testing
