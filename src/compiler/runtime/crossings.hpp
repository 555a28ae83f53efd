#pragma once

// Keeps the steps of a differential equation from straddling a switch of its function. A method
// comes up to within a negligible distance, and pauses; the solution is then carried across.

#include <optional>
#include <vector>

#include "compiler/runtime/stepping.hpp"
#include "compiler/runtime/switches.hpp"

namespace mixwell::runtime {

class Crossings {
 public:
  // Also bounds the first step.
  Crossings(const InitialValueProblem& problem, Equation equation, Progress& progress);

  // The time at which the next step must end at the latest. If it is not ahead, the method pauses.
  double horizon(const Knot& here, double step);
  // A step of this length has failed, perhaps at a switch that follows the state.
  void suspect(double step);
  // For a step within the tolerance: 1 if it may stand, or else the share of it to try instead.
  double review(const Knot& start, const Knot& end);

  // Takes a paused solution, and its derivatives, to the other side.
  Outcome cross(Progress& progress);

 private:
  void place(const Knot& knot);
  void begin_stretch(Progress& progress);
  [[nodiscard]] bool is_faint(double value, double change) const;
  [[nodiscard]] bool is_slight(const std::vector<double>& change, double step,
                               const double* values) const;
  [[nodiscard]] bool is_seamless(const Knot& end, double step);
  std::optional<Bracket> change_along_tangent(const Knot& here, double until);
  std::optional<Bracket> change_within(const Knot& start, const Knot& end);

  void write_outputs(Progress& progress, double until) const;
  bool slopes_with(Index held, const Progress& progress, double* slopes);
  Outcome apply_jumps(const Progress& progress);
  [[nodiscard]] double approach_rate(const Jump& jump, const std::vector<double>& slopes) const;

  const InitialValueProblem& problem_;
  bool is_ordinary_;
  Index n_;
  Switches switches_;
  // The next switch of the time, which is known in advance.
  std::optional<Bracket> scheduled_;
  // The one at which the method has been told to pause.
  std::optional<Bracket> reached_;
  // While a switch of the state is suspected, the step that first failed; otherwise zero.
  double failed_step_ = 0;
  double longest_discarded_ = 0;  // since the last switch
};

}  // namespace mixwell::runtime
