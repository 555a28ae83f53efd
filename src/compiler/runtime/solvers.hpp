#pragma once

// Differential equations, roots and integrals of a user's function, with their derivatives.

#include <cstdint>
#include <span>

#include "compiler/runtime/dense.hpp"

namespace mixwell::runtime {

// A function of the solver's own variables, followed by the parameters.
struct Callback {
  // False if the function rejects x. `jacobian`, unless null, gets a row for each output.
  bool (*call)(void* context, const double* x, double* y, double* jacobian);
  void* context;
  std::span<const double> parameters;

  bool operator()(const double* x, double* y, double* jacobian) const {
    return call(context, x, y, jacobian);
  }
  [[nodiscard]] Index parameter_count() const { return std::ssize(parameters); }
};

enum class Outcome : std::uint8_t { Solved, Rejected, TooManySteps, NoProgress };

struct Tolerances {
  double relative;
  double absolute;
  Index max_steps;
};

// A state has a row for each variable. Its first column holds their values, and any others their
// derivatives: by each parameter, and then by whatever else the initial state depends on.
struct InitialValueProblem {
  Callback function;
  View initial;
  double start;
  std::span<const double> times;  // sorted, and after the start
  Tolerances tolerances;          // the steps are counted from one time to the next
  double* solution;               // receives the state at each time

  [[nodiscard]] View state_at(Index time) const {
    return column_major(solution + time * initial.rows * initial.columns, initial.rows,
                        initial.columns);
  }
};

// y' = function(t, y). Takes explicit steps until the problem proves stiff, then implicit ones.
Outcome solve_ode(const InitialValueProblem& problem);

// function(t, y, y') = 0, of index 1 at most. `slope` is y' at the start.
Outcome solve_dae(const InitialValueProblem& problem, const double* slope);

// Solves function(x) = 0 from the guess in the first column of `root`. Any other columns receive
// the derivatives by the parameters. The relative tolerance is on x and the absolute one on the
// function.
Outcome find_root(const Callback& function, const Tolerances& tolerances, const View& root);

// Integrates function(x, distance to the nearer limit). Any elements of `integral` after the first
// receive the derivatives by the parameters.
Outcome integrate(const Callback& function, double low, double high, double tolerance,
                  std::span<double> integral);

}  // namespace mixwell::runtime
