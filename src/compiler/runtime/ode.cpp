// Differential equations: a method steps from each switch of the function to the next.

#include <algorithm>
#include <optional>

#include "compiler/runtime/crossings.hpp"
#include "compiler/runtime/stepping.hpp"

namespace mixwell::runtime {
namespace {

// Of the span, for the first step of a DAE. An explicit method chooses its own.
constexpr double kFirstImplicitStep = 1e-4;

// `slope` is null for an ordinary equation.
Outcome solve(const InitialValueProblem& problem, const double* slope) {
  if (problem.times.empty() || problem.initial.empty()) return Outcome::Solved;
  const Equation equation = slope ? Equation::Algebraic : Equation::Ordinary;
  const Index width = problem.initial.columns;
  Scratch scratch;
  const View both = scratch.zeros(problem.initial.rows, 2 * width);
  Progress progress{
      .time = problem.start,
      .step = (problem.times.back() - problem.start) * (slope ? kFirstImplicitStep : 1),
      .state = both.some_columns(0, width),
      .slope = both.some_columns(width, width)};
  copy(problem.initial, progress.state);
  if (slope) std::copy_n(slope, both.rows, progress.slope.data);

  std::optional<Crossings> storage;
  Crossings* crossings = problem.function.traits.has_switches
                             ? &storage.emplace(problem, equation, progress)
                             : nullptr;
  const auto is_complete = [&] { return progress.next_output == std::ssize(problem.times); };
  Outcome outcome = Outcome::Solved;
  while (outcome == Outcome::Solved && !is_complete()) {
    outcome = slope || progress.pause == Pause::Stiff
                  ? step_implicitly(problem, equation, crossings, progress)
                  : step_explicitly(problem, crossings, progress);
    if (outcome == Outcome::Solved && !is_complete() && progress.pause == Pause::AtSwitch)
      outcome = crossings->cross(progress);
  }
  return outcome;
}

}  // namespace

Outcome solve_ode(const InitialValueProblem& problem) { return solve(problem, nullptr); }

Outcome solve_dae(const InitialValueProblem& problem, const double* slope) {
  return solve(problem, slope);
}

}  // namespace mixwell::runtime
