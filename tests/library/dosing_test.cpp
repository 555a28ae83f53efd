// Dosing schedules against their closed forms, in value and gradient, under every solver's name.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <string>
#include <vector>

#include "library/harness.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::testing {
namespace {

// The amount w follows w' = input - k w. Both sides are Stan expressions in t, k and b, and the
// input also in w.
struct Schedule {
  const char* name;
  const char* input;
  const char* amount;
  double start = 0;
  // The size that the derivative by b reaches within a pulse, to which its tolerance is relative.
  double passing_slope = 0;
};

// clang-format off
const Schedule schedules[] = {
    {"Infusion", "t < 2 ? 50 * b : 0", "50 * b * box(t, 0, 2, k)"},
    {"InfusionBetweenOutputs", "t > 30 && t < 30.01 ? 1e4 * b : 0", "1e4 * b * box(t, 30, 0.01, k)"},
    {"InfusionEndingAtAnOutput", "t >= 23 && t <= 24 ? 50 : 0", "50 * box(t, 23, 1, k)"},
    {"UnknownDuration", "t < b ? 100 / b : 0", "100 / b * box(t, 0, b, k)"},
    {"Lag", "t > b ? 10 : 0", "10 * box(t, b, 99, k)"},
    {"LagAndDuration", "step(t - 9 * b) * step(9 * b + k - t) * 300", "300 * box(t, 9 * b, k, k)"},
    {"LagAtAnotherDose", "10 * (t > b) + 30 * (t > 1.3)", "10 * box(t, b, 99, k) + 30 * box(t, 1.3, 99, k)"},
    {"LagTestedTwice", "t > b ? (t >= b ? 10 : 5) : 0", "10 * box(t, b, 99, k)"},
    {"Daily", "fmod(t, 24) < 0.5 ? 200 : 0", "200 * boxes(t, 0, 24, 0.5, k)"},
    {"DailyWithLag", "t > b && fmod(t - b, 24) < 0.5 ? 200 : 0", "200 * boxes(t, b, 24, 0.5, k)"},
    {"UnknownPeriod", "fmod(t, 10 * b) < 0.5 ? 200 : 0", "200 * boxes(t, 0, 10 * b, 0.5, k)"},
    {"PeriodByFloor", "t - 13 * floor(t / 13) < b ? 80 : 0", "80 * boxes(t, 0, 13, b, k)"},
    {"PeriodByCeil", "19 * ceil(t / 19) - t > 19 - b ? 80 : 0", "80 * boxes(t, 0, 19, b, k)"},
    {"PeriodByRound", "abs(t - 17 * round(t / 17) - b) < 0.1 ? 400 : 0", "400 * boxes(t, b - 0.1, 17, 0.2, k)"},
    {"PeriodBySine", "sin(2 * pi() * (t - b) / 16) > cos(0.02 * pi()) ? 200 : 0", "200 * boxes(t, b + 3.84, 16, 0.32, k)"},
    {"Staircase", "trunc(t / (20 * b))", "box(t, 20 * b, 99, k) + box(t, 40 * b, 99, k)"},
    {"Table", "from_table(t, b)", "table_amount(t, b, k)"},
    {"TableByEarlyReturn", "first_in_table(t - b)", "table_amount(t, b, k)"},
    {"TableByWhile", "last_in_table(t - b)", "table_amount(t, b, k)"},
    {"TableByRecursion", "up_to(5, t - b)", "table_amount(t, b, k)"},
    {"TableInVectors", "dot_product(rates(), floor(inv_logit(t - b - starts()) + 0.5) - ceil(fmin(fmax(t - b - 0.25 - starts(), 0), 1)))", "table_amount(t, b, k)"},
    {"AfterAnEquality", "t == 0 ? 0 : int_step(t - 20 * b) * int_step(20 * b + 0.1 - t) * 500", "500 * box(t, 20 * b, 0.1, k)"},
    {"WindowBySquare", "square(t - 30) < square(b / 10) ? 300 : 0", "300 * box(t, 30 - b / 10, b / 5, k)"},
    {"WindowByProduct", "(t - 10 * b) * (t - 13.1) < 0 ? 300 : 0", "300 * box(t, 10 * b, 13.1 - 10 * b, k)"},
    {"Triangle", "fmax(0, 1 - 5 * abs(t - 25 * b)) * 100", "500 * (ramp(t, 25 * b - 0.2, k) - 2 * ramp(t, 25 * b, k) + ramp(t, 25 * b + 0.2, k))"},
    {"Ramp", "fdim(t, 9 * b) - fdim(t, 20)", "ramp(t, 9 * b, k) - ramp(t, 20, k)"},
    {"LaggedAbsorption", "t > b ? 200 * exp(-2 * (t - b)) : 0", "t > b ? 200 * (exp(-k * (t - b)) - exp(-2 * (t - b))) / (2 - k) : 0"},
    {"LagByClamping", "fmax(t - b, 0) > 0 ? 10 : 0", "10 * box(t, b, 99, k)"},
    {"Transit", "t > 9 * b ? 100 * exp(gamma_lpdf(t - 9 * b | 6, 40)) : 0", "transit(t - 9 * b, 6, 40, k)"},
    {"SharpTransit", "100 * exp(gamma_lpdf(t | 9e4, 4000 * b))", "transit(t, 9e4, 4000 * b, k)"},
    {"PulseAtAnOutput", "100 * exp(normal_lpdf(t | 24, 0.3))", "100 * bell(t, 24, 0.3, k)"},
    {"NarrowPulse", "100 * exp(normal_lpdf(t | 25 * b, 0.002))", "100 * bell(t, 25 * b, 0.002, k)", 0, 5e5},
    {"PulseOfNoSize", "(b - 1.3) * exp(normal_lpdf(t | 33, 0.01))", "(b - 1.3) * bell(t, 33, 0.01, k)"},
    {"DailyPulses", "100 * exp(normal_lpdf(fmod(t, 24) | 3 * b, 0.02))", "100 * (bell(t, 3 * b, 0.02, k) + bell(t, 24 + 3 * b, 0.02, k) + bell(t, 48 + 3 * b, 0.02, k))"},
    {"SoftWindow", "300 * (inv_logit(500 * (t - 25 * b)) - inv_logit(500 * (t - 32.7)))", "300 * box(t, 25 * b, 32.7 - 25 * b, k) * (pi() * k / 500) / sin(pi() * k / 500)"},
    {"SoftWindowByHand", "300 * (1 / (1 + exp(8 * (25 * b - t))) - 1 / (1 + exp(8 * (25 * b + 0.5 - t))))", "300 * box(t, 25 * b, 0.5, k) * (pi() * k / 8) / sin(pi() * k / 8)"},
    {"ExtraClearanceAboveALevel", "w > 10 * b ? -2 : 0", "cleared(t, 10 * b, k)", 100},
    {"KinkAtALevel", "-fmax(w - 10 * b, 0)", "kinked(t, 10 * b, k)", 100},
    {"ClearedToNothing", "w > 0 ? -b : 0", "fmax((100 + b / k) * exp(-k * t) - b / k, 0)", 100},
    {"RescueBelowALevel", "w < 20 * b ? 2 : 0", "rescued(t, 20 * b, k)", 100},
    {"LaggedInfusionSlowedAtALevel", "t < b ? 0 : w < 40 ? 20 : 8", "slowed(t - b, k)"},
    {"BriefPeakOverALevel", "(t < 5 ? 20 : 0) - (w > 70 ? b : 0)", "clipped(t, b, k)"},
};
// clang-format on

constexpr const char* closed_forms = R"(
  // The responses to a unit infusion, a row of them, a unit slope and two smooth doses.
  real box(real t, real from, real length, real k) {
    return t > from ? (exp(-k * fdim(t, from + length)) - exp(-k * (t - from))) / k : 0;
  }
  real boxes(real t, real from, real period, real length, real k) {
    real total = 0;
    for (i in 0:5) total += box(t, from + i * period, length, k);
    return total;
  }
  real ramp(real t, real from, real k) { return (fdim(t, from) - box(t, from, 99, k)) / k; }
  real bell(real t, real m, real s, real k) {
    return exp(-k * (t - m) + square(k * s) / 2) * Phi((t - m) / s - k * s);
  }
  real transit(real t, real shape, real rate, real k) {
    return t > 0 ? 100 * exp(-k * t - shape * log1m(k / rate)) * gamma_p(shape, (rate - k) * t) : 0;
  }

  vector starts() { return [2, 9.5, 22.6, 35, 52]'; }
  vector rates() { return [100, 40, 250, 0, 90]'; }
  real from_table(real t, real lag) {
    real total = 0;
    for (i in 1:5) {
      if (t >= starts()[i] + lag && t < starts()[i] + lag + 0.25) total += rates()[i];
    }
    return total;
  }
  real first_in_table(real t) {
    for (i in 1:5) {
      if (t < starts()[i]) return 0;
      if (t < starts()[i] + 0.25) return rates()[i];
    }
    return 0;
  }
  real last_in_table(real t) {
    int i = 0;
    while (i < 5 && starts()[i + 1] <= t) i += 1;
    return i > 0 && t - starts()[i] < 0.25 ? rates()[i] : 0;
  }
  real up_to(int i, real t) {
    if (i == 0) return 0;
    return up_to(i - 1, t) + (t >= starts()[i] && t < starts()[i] + 0.25) * rates()[i];
  }
  real table_amount(real t, real lag, real k) {
    real total = 0;
    for (i in 1:5) total += rates()[i] * box(t, starts()[i] + lag, 0.25, k);
    return total;
  }

  // Under a constant input: the amount after a time, and the time to reach an amount.
  real relax(real t, real from, real input, real k) { return input / k + (from - input / k) * exp(-k * t); }
  real time_to(real level, real from, real input, real k) {
    return log((from - input / k) / (level - input / k)) / k;
  }
  real two_phases(real t, real from, real first, real level, real second, real k) {
    real turn = time_to(level, from, first, k);
    return t < turn ? relax(t, from, first, k) : relax(t - turn, level, second, k);
  }
  real cleared(real t, real level, real k) { return two_phases(t, 100, -2, level, 0, k); }
  real rescued(real t, real level, real k) { return two_phases(t, 100, 0, level, 2, k); }
  real slowed(real t, real k) { return t > 0 ? two_phases(t, 0, 20, 40, 8, k) : 0; }
  real kinked(real t, real level, real k) {
    real turn = time_to(level, 100, level, k + 1);
    return t < turn ? relax(t, 100, level, k + 1) : relax(t - turn, level, 0, k);
  }
  real clipped(real t, real b, real k) {
    real top = two_phases(fmin(t, 5), 0, 20, 70, 20 - b, k);
    return t < 5 ? top : two_phases(t - 5, top, -b, 70, 0, k);
  }
)";

// The input passes through a depot, which empties at the rate r: stiffly, if that is large. The
// amount is a mixture of the two compartments in which r cancels.
constexpr const char* systems = R"(
  real amount(vector y, real k, real r) { return y[1] + (1 - k / r) * y[2]; }
  vector flow(real t, vector y, real k, real b, real r) {
    return [input(t, amount(y, k, r), k, b) - r * y[1], r * y[1] - k * y[2]]';
  }
  array[] real old_flow(real t, array[] real y, array[] real p, array[] real r, array[] int unused) {
    return to_array_1d(flow(t, to_vector(y), p[1], p[2], r[1]));
  }
  // Here the input is an algebraic variable.
  vector balance(real t, vector y, vector dy, real k, real b, real r) {
    return [dy[1] + r * y[1] - y[3], dy[2] - r * y[1] + k * y[2], y[3] - input(t, amount(y, k, r), k, b)]';
  }
)";

struct Solver {
  const char* call;
  double tolerance;
};

// clang-format off
const Solver solvers[] = {
    {"ode_rk45(flow, y0, 0, times, k, b, r)", 1e-6},
    {"ode_bdf(flow, y0, 0, times, k, b, r)", 1e-10},
    {"dae_tol(balance, append_row(y0, given), append_row(flow(0, y0, k, b, r), 0), 0, times, 1e-8, 1e-8, 100000, k, b, r)", 1e-8},
    {"ode_ckrk(flow, y0, 0, times, k, b, r)", 1e-6},
    {"ode_adams(flow, y0, 0, times, k, b, r)", 1e-10},
    {"ode_rk45_tol(flow, y0, 0, times, 1e-8, 1e-8, 100000, k, b, r)", 1e-8},
    {"ode_ckrk_tol(flow, y0, 0, times, 1e-4, 1e-4, 100000, k, b, r)", 1e-4},
    {"ode_bdf_tol(flow, y0, 0, times, 1e-5, 1e-7, 100000, k, b, r)", 1e-5},
    {"ode_adams_tol(flow, y0, 0, times, 1e-7, 1e-7, 100000, k, b, r)", 1e-7},
    {"ode_adjoint_tol_ctl(flow, y0, 0, times, 1e-7, [1e-7, 1e-7]', 1e-7, [1e-7, 1e-7]', 1e-7, 1e-7, 100000, 100, 1, 1, 1, k, b, r)", 1e-7},
    {"integrate_ode(old_flow, to_array_1d(y0), 0, times, {k, b}, {r}, {0})", 1e-6},
    {"integrate_ode_rk45(old_flow, to_array_1d(y0), 0, times, {k, b}, {r}, {0})", 1e-6},
    {"integrate_ode_bdf(old_flow, to_array_1d(y0), 0, times, {k, b}, {r}, {0})", 1e-10},
    {"integrate_ode_adams(old_flow, to_array_1d(y0), 0, times, {k, b}, {r}, {0})", 1e-10},
    {"dae(balance, append_row(y0, given), append_row(flow(0, y0, k, b, r), 0), 0, times, k, b, r)", 1e-10},
};
// clang-format on

// The density is a weighted sum of the amounts at the output times, and so is `total` in
// generated quantities. A null solver means the closed form.
std::string program_for(const Schedule& schedule, const Solver* solver, double depot_rate) {
  const std::string sum = fmt::format(
      R"({{
        vector[2] y0 = [0, {} / (1 - k / r)]';
        real given = input(0, amount(y0, k, r), k, b);
        {}
        total = 0;
        for (i in 1:6) total += sqrt(i) * {};
      }})",
      schedule.start,
      solver == nullptr ? ""
      : std::string(solver->call).starts_with("integrate")
          ? fmt::format("array[6, 2] real y = {};", solver->call)
          : fmt::format("array[6] vector[{}] y = {};", solver->call[0] == 'd' ? 3 : 2,
                        solver->call),
      solver ? "amount(to_vector(y[i]), k, r)" : "exact(times[i], k, b)");
  return fmt::format(R"(
      functions {{ {}
        real input(real t, real w, real k, real b) {{ return {}; }}
        real exact(real t, real k, real b) {{ return {}; }} {} }}
      transformed data {{ array[6] real times = {{0.3, 7, 24, 24.25, 41, 60}}; real r = {}; }}
      parameters {{ real k; real b; }}
      model {{ real total; {} target += total; }}
      generated quantities {{ real total; {} }})",
                     closed_forms, schedule.input, schedule.amount, systems, depot_rate, sum, sum);
}

const std::vector<double> point{0.15, 1.3};

void expect_closed_form(const Schedule& schedule, const Solver& solver, double depot_rate,
                        const Evaluation& wanted, Backend backend) {
  SCOPED_TRACE(fmt::format("{}, with a depot rate of {}", solver.call, depot_rate));
  const auto model = compile_text(program_for(schedule, &solver, depot_rate), backend);
  const Evaluation got = evaluate(*model, point);
  ASSERT_TRUE(std::isfinite(got.value)) << model->workspace()->faults().explain(point);
  // A tolerance bounds the error of each step, and those add up.
  const double tolerance = 20 * solver.tolerance, scale = 1 + std::abs(wanted.value);
  EXPECT_NEAR(got.value, wanted.value, tolerance * scale);
  for (std::size_t k = 0; k < point.size(); ++k) {
    EXPECT_NEAR(got.gradient[k], wanted.gradient[k],
                tolerance * (scale + std::abs(wanted.gradient[k])) +
                    solver.tolerance * schedule.passing_slope);
  }
  std::vector<double> draw(3);
  Rng rng(1, 0);
  model->workspace()->write_draw(point, rng, draw);
  EXPECT_NEAR(draw[2], wanted.value, tolerance * scale);
}

class Dosing : public ::testing::TestWithParam<std::size_t> {};

// The names are thin wrappers, so each schedule takes the first three and, in turn, one other.
// MIXWELL_EVERY_SOLVER=1 tries them all.
TEST_P(Dosing, AgreesWithItsClosedForm) {
  constexpr std::size_t always = 3;
  const Schedule& schedule = schedules[GetParam()];
  const Evaluation wanted = evaluate(*compile_text(program_for(schedule, nullptr, 3)), point);
  for (std::size_t k = 0; k < std::size(solvers); ++k) {
    const bool has_turn = k == always + GetParam() % (std::size(solvers) - always);
    if (k >= always && !has_turn && std::getenv("MIXWELL_EVERY_SOLVER") == nullptr) continue;
    for (const double depot_rate : {3.0, 1e6}) {
      expect_closed_form(schedule, solvers[k], depot_rate, wanted,
                         k == 0 ? Backend::machine_code : Backend::interpreter);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Schedules, Dosing, ::testing::Range<std::size_t>(0, std::size(schedules)),
                         [](const auto& info) { return schedules[info.param].name; });

}  // namespace
}  // namespace mixwell::testing
