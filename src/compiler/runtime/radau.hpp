#pragma once

#include "compiler/runtime/solvers.hpp"

namespace mixwell::runtime {

// Where a solution has got to.
struct Progress {
  double time;
  double step;  // to try next
  Index next_output;
  View state;
  View slope;  // may have the first column alone
};

enum class Equation : std::uint8_t { Ordinary, Algebraic };

// Finishes a solution with the three-stage Radau IIA method, which suits stiff problems.
Outcome finish_implicitly(const InitialValueProblem& problem, Equation equation,
                          const Progress& progress);

// Whether a step is lost in the rounding of the time.
inline bool is_too_small(double step, double time) { return !(time + 0.1 * step > time); }

}  // namespace mixwell::runtime
