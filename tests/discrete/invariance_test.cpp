// Every kernel that meets integers keeps the distribution of exact draws.

#include "core/invariance.hpp"

#include <map>
#include <string>
#include <utility>

#include "core/support.hpp"
#include "inference/samplers/declared.hpp"
#include "inference/samplers/hamiltonian/gradient_kernel.hpp"
#include "inference/samplers/integers/pilot.hpp"
#include "inference/samplers/metropolis.hpp"
#include "inference/samplers/subspace.hpp"
#include "inference/samplers/sweep.hpp"
#include "mixwell/stan.hpp"

namespace mixwell::testing {
namespace {

using namespace samplers;
using Vector = std::vector<double>;

double poisson(double rate, Rng& rng) {
  int count = 0;
  for (double clock = rng.exponential(); clock < rate; clock += rng.exponential()) ++count;
  return count;
}

struct Bench {
  Bench(const std::string& program, std::function<Vector(Rng&)> draw)
      : target(compile({.text = program})), draw(std::move(draw)) {}

  State exact_draw() {
    State state{.position = draw(rng)};
    state.log_density = workspace->log_density(state.position);
    return state;
  }

  std::unique_ptr<StanModel> target;
  std::function<Vector(Rng&)> draw;
  std::unique_ptr<Workspace> workspace = target->workspace();
  Rng rng{1};
  Heartbeat heartbeat;
  ChainContext context{0, *workspace, rng, heartbeat};
  JointMoves moves = learn_joint_moves(*target, {});
};

// One integer for each kind of single step: of few values, bounded, and unbounded on either side.
Bench free_integers() {
  return {R"(
      parameters {
        int<lower=1, upper=3> k; int<lower=0, upper=90> m; int<lower=0> n; int d;
      }
      model {
        k ~ categorical([0.45, 0.1, 0.45]'); m ~ poisson(4 * k); n ~ poisson(1 + m);
        d + 3 ~ poisson(2);
      })",
          [](Rng& rng) {
            const double u = rng.uniform();
            const double k = u < 0.45 ? 1 : u < 0.55 ? 2 : 3;
            const double m = poisson(4 * k, rng);
            return Vector{k, m, poisson(1 + m, rng), poisson(2, rng) - 3};
          }};
}

Bench tied_integers() {
  return {R"(
      parameters { array[2] int<lower=0> part; int<lower=0> total; int<lower=0> fives; }
      model {
        part ~ poisson({1.5, 6});
        fives %/% 5 ~ poisson(2);
        if (2 * part[1] + 3 * part[2] != total || fives % 5 != 0) reject("no");
      })",
          [](Rng& rng) {
            const double a = poisson(1.5, rng), b = poisson(6, rng);
            return Vector{a, b, 2 * a + 3 * b, 5 * poisson(2, rng)};
          }};
}

// An indicator with a tied copy governs two reals, and a count another.
Bench governed_reals() {
  return {R"(
      parameters { array[2] int<lower=0, upper=1> z; int<lower=0> n; vector[2] b; real x; }
      model {
        z[1] ~ bernoulli(0.3);
        if (z[1] != z[2]) reject("apart");
        b[1] ~ normal(z[1], z[1] ? 2 : 0.05);
        b[2] ~ logistic(z[1] ? b[1] : -1, z[1] ? 0.5 : 0.02);
        n ~ poisson(30);
        x ~ normal(sqrt(n), 0.02);
      })",
          [](Rng& rng) {
            const bool z = rng.uniform() < 0.3;
            const double n = poisson(30, rng);
            const double b = z ? 1 + 2 * rng.normal() : 0.05 * rng.normal();
            const double noise = std::log(1 / rng.uniform() - 1);
            return Vector{1.0 * z,
                          1.0 * z,
                          n,
                          b,
                          z ? b + 0.5 * noise : -1 + 0.02 * noise,
                          std::sqrt(n) + 0.02 * rng.normal()};
          }};
}

Bench label_and_real() {
  return {R"(
      parameters { int<lower=0, upper=3> k; real x; }
      model { k ~ binomial(3, 0.3); x ~ normal(k, 1); })",
          [](Rng& rng) {
            double k = 0;
            for (int trial = 0; trial < 3; ++trial) k += rng.uniform() < 0.3;
            return Vector{k, k + rng.normal()};
          }};
}

const JointMoves no_moves;

Move sweep_move(Bench& b, const JointMoves& moves, Coordinates reals = {}) {
  return tuned(b, in_turn(sweep_kernels(*b.target, b.context, moves, reals)));
}

Move joint_move(Bench& b) { return tuned(b, joint_kernel(*b.target, b.context, b.moves)); }

Move leap_move(Bench& b, const Vector& centre, const Vector& scales) {
  auto reference = std::make_unique<Student>(centre, numerics::Spread(scales));
  return tuned(b, leap_kernel(*b.target, *b.workspace, std::move(reference)));
}

Move standardised_move(Bench& b, bool uses_gradient) {
  const auto make = [&](Workspace& part) -> std::unique_ptr<Kernel> {
    if (!uses_gradient) return std::make_unique<Metropolis>(part, b.heartbeat, 3, true);
    return std::make_unique<GradientKernel>(part, b.heartbeat, 3, GradientSettings{});
  };
  return tuned(b, on_coordinates(*b.workspace, {3, 4, 5}, make, b.moves.governors));
}

TEST(IntegerKernels, KeepTheDistributionOfFreeIntegers) {
  Bench b = free_integers();
  EXPECT_TRUE(is_invariant(b, sweep_move(b, no_moves)));
  EXPECT_TRUE(is_invariant(b, leap_move(b, {2, 8, 9, -1}, {0.8, 4, 5, 1.5})));
}

TEST(IntegerKernels, KeepTheDistributionOfTiedIntegers) {
  Bench b = tied_integers();
  ASSERT_GE(b.moves.ties.size(), 3);
  EXPECT_TRUE(is_invariant(b, joint_move(b)));
}

TEST(IntegerKernels, KeepTheDistributionOfGovernedReals) {
  Bench b = governed_reals();
  ASSERT_EQ(b.moves.ties.size(), 1);
  ASSERT_EQ(b.moves.governors.size(), 2);
  EXPECT_TRUE(is_invariant(b, joint_move(b)));
  EXPECT_TRUE(is_invariant(b, standardised_move(b, true), 4000));
  EXPECT_TRUE(is_invariant(b, standardised_move(b, false)));
  EXPECT_TRUE(is_invariant(b, sweep_move(b, b.moves, real_coordinates(*b.target)), 4000));

  // The fits affect only how often a move is made.
  for (Governor& governor : b.moves.governors) {
    for (Governor::Knot& knot : governor.knots) {
      knot.fit.centre[0] += 0.02 * b.rng.normal();
      knot.fit.log_mass += b.rng.normal();
    }
  }
  EXPECT_TRUE(is_invariant(b, joint_move(b)));
}

TEST(IntegerKernels, KeepTheDistributionOfALabelAndAReal) {
  Bench b = label_and_real();
  const Proposal walk{.draw = [](Values, Rng& rng, MutableValues to) {
    to[0] += rng.uniform() < 0.5 ? 1 : -1;
    to[1] += rng.normal();
  }};
  const Vector start = b.exact_draw().position;
  EXPECT_TRUE(is_invariant(b, tuned(b, proposal_kernel(*b.target, b.context, walk, start))));
  EXPECT_TRUE(is_invariant(b, leap_move(b, {0.3, 1}, {0.6, 1.5})));
}

TEST(IntegerKernels, AreCaughtWithAWrongJacobian) {
  Bench b = governed_reals();
  b.moves.governors[0].knots[0].fit.log_volume += 0.3;
  EXPECT_TRUE(mentions(is_invariant(b, joint_move(b)).message(), "shifts"));
}

}  // namespace
}  // namespace mixwell::testing
