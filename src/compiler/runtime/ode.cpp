// The Dormand-Prince 5(4) pair, with the dense output and stiffness test of Hairer, Norsett and
// Wanner, "Solving Ordinary Differential Equations I", sections II.5 and II.6. A step takes the
// values first, keeping the Jacobian at each stage; the sensitivities then follow in vector lanes.

#include <algorithm>
#include <cmath>
#include <vector>

#include "compiler/runtime/radau.hpp"
#include "numerics/lanes.hpp"

namespace mixwell::runtime {
namespace {

constexpr int kStages = 7;
constexpr int kLast = kStages - 1;
constexpr double kNodes[kStages] = {0, 0.2, 0.3, 0.8, 8.0 / 9, 1, 1};
constexpr double kWeights[kStages][kStages] = {
    {},
    {0.2},
    {3.0 / 40, 9.0 / 40},
    {44.0 / 45, -56.0 / 15, 32.0 / 9},
    {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
    {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84}};
constexpr double kErrorWeights[kStages] = {
    71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40};
constexpr double kDenseWeights[kStages] = {
    -12715105075.0 / 11282082432,  0,
    87487479700.0 / 32700410799,   -10690763975.0 / 1880347072,
    701980252875.0 / 199316789632, -1453857185.0 / 822651844,
    69997945.0 / 29380423};

// Some columns of a state, side by side for each variable, and their slopes at each stage.
template <int Width>
struct Strand {
  static constexpr Index kState = kStages, kTrial = kStages + 1, kSlots = kStages + 2;
  double* data;
  Index n;

  [[nodiscard]] double* at(Index variable, Index slot) const {
    return data + (slot * n + variable) * Width;
  }

  // The sum of a variable's first `Terms` slopes, weighted.
  template <int Terms>
  MIXWELL_INLINE void combine(numerics::Lanes<Width>& sum, Index variable,
                              const double* weights) const {
    numerics::Lanes<Width> slope;
    sum = numerics::Lanes<Width>{};
#pragma GCC unroll 8
    for (int j = 0; j < Terms; ++j) {
      numerics::load(slope, at(variable, j));
      sum += weights[j] * slope;
    }
  }

  template <int Stage>
  MIXWELL_INLINE void set_trial(Index variable, double h) const {
    numerics::Lanes<Width> state, change;
    numerics::load(state, at(variable, kState));
    combine<Stage>(change, variable, kWeights[Stage]);
    numerics::store(at(variable, kTrial), state + h * change);
  }

  // The largest error in units of the tolerance, or NaN.
  [[nodiscard]] MIXWELL_INLINE double error(double h, const Tolerances& tolerances) const {
    numerics::Lanes<Width> largest{}, invalid{}, size, state, slope;
    for (Index i = 0; i < n; ++i) {
      combine<kStages>(size, i, kErrorWeights);
      numerics::load(state, at(i, kState));
      numerics::load(slope, at(i, 0));
      const numerics::Lanes<Width> scale =
          (state < 0 ? -state : state) + h * (slope < 0 ? -slope : slope);
      size = h * (size < 0 ? -size : size) / (tolerances.absolute + tolerances.relative * scale);
      largest = size > largest ? size : largest;
      invalid += 0 * size;
    }
    return numerics::largest_of_lanes<Width>(largest) + numerics::sum_of_lanes<Width>(invalid);
  }

  MIXWELL_INLINE void interpolate(const double* weights, const View& output) const {
    for (Index i = 0; i < output.rows; ++i) {
      numerics::Lanes<Width> state, change;
      numerics::load(state, at(i, kState));
      combine<kStages>(change, i, weights);
      double lanes[Width];
      numerics::store(lanes, state + change);
      for (Index j = 0; j < output.columns; ++j) output(i, j) = lanes[j];
    }
  }

  MIXWELL_INLINE void accept() const {
    for (Index i = 0; i < n; ++i) {
      std::memcpy(at(i, kState), at(i, kTrial), Width * sizeof(double));
      std::memcpy(at(i, 0), at(i, kLast), Width * sizeof(double));
    }
  }

  // One slot, as the columns of a state.
  [[nodiscard]] View view(Index slot, Index columns) const {
    return {at(0, slot), n, columns, Width, 1};
  }
};

// `Size` is the number of variables, so that small loops unroll, or else zero.
template <int Width, int Size>
class DormandPrince {
 public:
  explicit DormandPrince(const InitialValueProblem& problem)
      : problem_(problem),
        variables_(problem.initial.rows),
        directions_(problem.initial.columns - 1),
        inputs_(1 + variables_ + problem.function.parameter_count()),
        time_(problem.start) {
    const Index strand = variables_ * Strand<1>::kSlots;
    const Index jacobians = directions_ > 0 ? kStages * variables_ * inputs_ : 0;
    // The last lanes read past the Jacobians, into what follows them.
    const Index front = inputs_ + variables_ + jacobians + strand;
    const Index aligned = (front + Width - 1) / Width * Width;
    x_ = storage_.zeros(aligned + (directions_ + Width) * strand, 1).data;
    previous_trial_ = x_ + inputs_;
    jacobians_ = previous_trial_ + variables_;
    values_ = jacobians_ + jacobians;
    sensitivities_ = x_ + aligned;
    std::ranges::copy(problem.function.parameters, x_ + 1 + variables_);
    for_each_part(Strand<1>::kState, problem.initial,
                  [](const View& own, const View& part) { copy(part, own); });
  }

  MIXWELL_INLINE Outcome run() {
    if (!value_stages<0, 0>(0)) return Outcome::Rejected;
    for (Index d = 0; d < directions_; d += Width) sensitivity_stages<0, 0>(d, 0);
    const double end = problem_.times.back();
    double h = first_step(end - time_);
    double largest_growth = 50;
    while (output_ < std::ssize(problem_.times)) {
      if (steps_ >= problem_.tolerances.max_steps || stiff_steps_ >= kStiffSteps)
        return hand_over(h);
      if (is_too_small(h, time_)) return Outcome::NoProgress;
      const bool arrives = time_ + 1.01 * h >= end;
      if (arrives) h = end - time_;
      if (!value_stages<1, kLast>(h)) return Outcome::Rejected;
      const double error = finish_step(h);
      const bool is_accepted = error <= 1;
      if (is_accepted) accept(h, arrives ? end : time_ + h);
      const double growth =
          std::isnan(error) ? 0 : 0.9 * std::pow(static_cast<float>(error), -0.2F);
      h *= std::clamp(growth, 0.1, largest_growth);
      largest_growth = is_accepted ? 10 : 1;
    }
    return Outcome::Solved;
  }

 private:
  static constexpr int kStiffSteps = 15;

  [[nodiscard]] Index n() const { return Size > 0 ? Size : variables_; }
  [[nodiscard]] double* jacobian(int stage) const { return jacobians_ + stage * n() * inputs_; }
  [[nodiscard]] Strand<Width> strand(Index direction) const {
    return {sensitivities_ + direction * n() * Strand<1>::kSlots, n()};
  }
  [[nodiscard]] Strand<1> values() const { return {values_, n()}; }
  [[nodiscard]] View columns_from(Index direction, const View& state) const {
    return state.some_columns(1 + direction, std::min<Index>(Width, directions_ - direction));
  }

  template <class Visit>
  void for_each_part(Index slot, const View& state, Visit visit) const {
    visit(values().view(slot, 1), state.some_columns(0, 1));
    for (Index d = 0; d < directions_; d += Width) {
      const View part = columns_from(d, state);
      visit(strand(d).view(slot, part.columns), part);
    }
  }

  template <int Stage, int Final>
  MIXWELL_INLINE bool value_stages(double h) {
    const Index count = n();
    x_[0] = time_ + kNodes[Stage] * h;
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) {
      if (Stage == kLast) previous_trial_[i] = *values().at(i, Strand<1>::kTrial);
      values().template set_trial<Stage>(i, h);
      x_[1 + i] = *values().at(i, Strand<1>::kTrial);
    }
    if (!problem_.function(x_, values().at(0, Stage), directions_ > 0 ? jacobian(Stage) : nullptr))
      return false;
    if constexpr (Stage < Final) return value_stages<Stage + 1, Final>(h);
    return true;
  }

  template <int Stage, int Final>
  MIXWELL_INLINE void sensitivity_stages(Index direction, double h) {
    const Index count = n();
    const Strand<Width> own = strand(direction);
    const Index parameters = problem_.function.parameter_count();
    numerics::Lanes<Width> lane, slope, trial;
    numerics::load(lane, numerics::kLaneNumbers);
    const auto is_parameter = lane < static_cast<double>(parameters - direction);
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) own.template set_trial<Stage>(i, h);
    const double* row = jacobian(Stage) + 1;
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i, row += inputs_) {
      numerics::load(slope, row + n() + std::min(direction, parameters));
      slope = is_parameter ? slope : numerics::Lanes<Width>{};
#pragma GCC unroll 4
      for (Index j = 0; j < count; ++j) {
        numerics::load(trial, own.at(j, own.kTrial));
        slope += row[j] * trial;
      }
      numerics::store(own.at(i, Stage), slope);
    }
    if constexpr (Stage < Final) sensitivity_stages<Stage + 1, Final>(direction, h);
  }

  // Adds the sensitivities to a step whose values are good enough, and gives its error.
  MIXWELL_INLINE double finish_step(double h) {
    double error = values().error(h, problem_.tolerances);
    for (Index d = 0; d < directions_ && error <= 1; d += Width) {
      sensitivity_stages<1, kLast>(d, h);
      error = std::max(strand(d).error(h, problem_.tolerances), error);
    }
    return error;
  }

  // One over which no variable changes much. It errs on the short side, since steps grow quickly.
  [[nodiscard]] double first_step(double span) const {
    double step = 0.01 * span;
    for (Index i = 0; i < n(); ++i) {
      const double size = std::abs(*values().at(i, Strand<1>::kState));
      const double time_scale = size / std::abs(*values().at(i, 0));
      if (size > problem_.tolerances.absolute) step = std::min(step, 0.1 * time_scale);
    }
    return std::max(step, 1e-12 * std::abs(time_));
  }

  MIXWELL_INLINE void accept(double h, double reached) {
    ++steps_;
    for (; output_ < std::ssize(problem_.times) && problem_.times[output_] <= reached; ++output_) {
      write_output(h, (problem_.times[output_] - time_) / h);
      steps_ = 0;
    }
    time_ = reached;
    stiff_steps_ = is_stiff(h) ? stiff_steps_ + 1 : std::max(stiff_steps_ - 1, 0);
    values().accept();
    for (Index d = 0; d < directions_; d += Width) strand(d).accept();
  }

  MIXWELL_INLINE void write_output(double h, double at) {
    double weights[kStages];
    for (int j = 0; j < kStages; ++j) {
      const double whole = kWeights[kLast][j], first = (j == 0) - whole;
      const double second = whole - (j == kLast) - first;
      weights[j] =
          h * at * (whole + (1 - at) * (first + at * (second + (1 - at) * kDenseWeights[j])));
    }
    const View output = problem_.state_at(output_);
    values().interpolate(weights, output.some_columns(0, 1));
    for (Index d = 0; d < directions_; d += Width) {
      strand(d).interpolate(weights, columns_from(d, output));
    }
  }

  // Whether the step is about as long as the fastest time scale, and so many such steps remain that
  // implicit ones, at many times the cost, would pay. The last two stages are at the same time.
  [[nodiscard]] MIXWELL_INLINE bool is_stiff(double h) const {
    constexpr double kStepsWorthSaving = 2000;
    if (problem_.times.back() - time_ < kStepsWorthSaving * h) return false;
    double slope_change = 0, state_change = 0;
    for (Index i = 0; i < n(); ++i) {
      slope_change += std::pow(*values().at(i, kLast) - *values().at(i, kLast - 1), 2);
      state_change += std::pow(*values().at(i, Strand<1>::kTrial) - previous_trial_[i], 2);
    }
    return h * h * slope_change > state_change;
  }

  [[nodiscard]] Outcome hand_over(double h) const {
    Scratch scratch;
    const View both = scratch.matrix(n(), 2 * (1 + directions_));
    const View state = both.some_columns(0, 1 + directions_);
    const View slope = both.some_columns(1 + directions_, 1 + directions_);
    for_each_part(Strand<1>::kState, state, copy);
    for_each_part(0, slope, copy);
    return finish_implicitly(problem_, Equation::Ordinary, {time_, h, output_, state, slope});
  }

  const InitialValueProblem& problem_;
  Index variables_, directions_, inputs_;
  double time_;
  Index output_ = 0, steps_ = 0;
  int stiff_steps_ = 0;

  Scratch storage_;
  double *x_, *previous_trial_, *jacobians_, *values_, *sensitivities_;
};

struct ExplicitSolve {
  template <int Width, int Size = 4>
  MIXWELL_INLINE static void run(const InitialValueProblem& problem, Outcome* outcome) {
    if (Size == 0 || problem.initial.rows == Size) {
      *outcome = DormandPrince<Width, Size>(problem).run();
    } else if constexpr (Size > 0) {
      run<Width, Size - 1>(problem, outcome);
    }
  }
};

}  // namespace

Outcome solve_ode(const InitialValueProblem& problem) {
  Outcome outcome = Outcome::Solved;
  if (!problem.times.empty() && !problem.initial.empty())
    numerics::run_widest<ExplicitSolve>(problem, &outcome);
  return outcome;
}

}  // namespace mixwell::runtime
