// The Dormand-Prince 5(4) pair, with the dense output and stiffness test of Hairer, Norsett and
// Wanner, "Solving Ordinary Differential Equations I", sections II.5 and II.6. A step takes the
// values first, keeping the Jacobian at each stage; the sensitivities then follow in vector lanes.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "compiler/runtime/crossings.hpp"
#include "compiler/runtime/stepping.hpp"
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

  // Whether the step is about as long as the fastest time scale. The last two stages are at the
  // same time, so their slopes differ by the Jacobian times the difference of their states.
  [[nodiscard]] MIXWELL_INLINE bool is_stiff() const {
    double weights[kLast];
    for (int j = 0; j < kLast; ++j) weights[j] = kWeights[kLast][j] - kWeights[kLast - 1][j];
    numerics::Lanes<Width> excess{}, state_change, last, previous;
    for (Index i = 0; i < n; ++i) {
      combine<kLast>(state_change, i, weights);
      numerics::load(last, at(i, kLast));
      numerics::load(previous, at(i, kLast - 1));
      excess += (last - previous) * (last - previous) - state_change * state_change;
    }
    return numerics::sum_of_lanes<Width>(excess) > 0;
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

// The weight of a stage in the dense output, as the coefficients of a nested polynomial.
struct DenseWeight {
  double whole, first, second, third;

  MIXWELL_INLINE explicit DenseWeight(int stage)
      : whole(kWeights[kLast][stage]),
        first((stage == 0) - whole),
        second(whole - (stage == kLast) - first),
        third(kDenseWeights[stage]) {}

  // At a fraction of the step.
  [[nodiscard]] MIXWELL_INLINE double value(double at) const {
    return at * (whole + (1 - at) * (first + at * (second + (1 - at) * third)));
  }
  [[nodiscard]] double slope(double at) const {
    return whole + (1 - 2 * at) * (first + 2 * at * (1 - at) * third) + at * (2 - 3 * at) * second;
  }
};

// Whether the function, at a time within a step, gives the slope that the dense output has there.
// `x` ends with the parameters, and `slope` and `jacobian` are scratch space.
bool agrees_within_step(const InitialValueProblem& problem, const Strand<1>& values, double start,
                        double h, double time, double* x, double* slope, double* jacobian) {
  // The slope of the dense output is of a lower order than the step.
  constexpr double kAllowance = 30;
  double weights[kStages], slope_weights[kStages];
  for (int j = 0; j < kStages; ++j) {
    weights[j] = h * DenseWeight(j).value((time - start) / h);
    slope_weights[j] = DenseWeight(j).slope((time - start) / h);
  }
  x[0] = time;
  values.interpolate(weights, column_major(x + 1, values.n, 1));
  if (!problem.function(x, slope, jacobian)) return false;
  for (Index i = 0; i < values.n; ++i) {
    double expected = 0;
    values.combine<kStages>(expected, i, slope_weights);
    const double size = std::abs(x[1 + i]) + h * std::abs(expected);
    if (!(h * std::abs(slope[i] - expected) <= kAllowance * problem.tolerances.at(size)))
      return false;
  }
  return true;
}

// `Size` is the number of variables, so that small loops unroll, or else zero.
template <int Width, int Size>
class DormandPrince {
 public:
  DormandPrince(const InitialValueProblem& problem, Crossings* crossings, Progress& progress)
      : problem_(problem),
        crossings_(crossings),
        progress_(progress),
        variables_(problem.initial.rows),
        directions_(problem.initial.columns - 1),
        inputs_(1 + variables_ + problem.function.parameter_count()),
        time_(progress.time),
        output_(progress.next_output),
        steps_(progress.steps) {
    const Index strand = variables_ * Strand<1>::kSlots;
    const Index jacobians = directions_ > 0 ? kStages * variables_ * inputs_ : 0;
    // The last lanes read past the Jacobians, into what follows them.
    const Index front = inputs_ + variables_ + jacobians + strand;
    const Index aligned = (front + Width - 1) / Width * Width;
    x_ = storage_.zeros(aligned + (directions_ + Width) * strand, 1).data;
    probed_slope_ = x_ + inputs_;
    jacobians_ = probed_slope_ + variables_;
    values_ = jacobians_ + jacobians;
    sensitivities_ = x_ + aligned;
    std::ranges::copy(problem.function.parameters, x_ + 1 + variables_);
    for_each_part(Strand<1>::kState, progress.state,
                  [](const View& own, const View& part) { copy(part, own); });
  }

  MIXWELL_INLINE Outcome run() {
    if (!value_stages<0, 0>(0)) return Outcome::Rejected;
    for (Index d = 0; d < directions_; d += Width) sensitivity_stages<0, 0>(d, 0);
    const double end = problem_.times.back(), longest = problem_.longest_step();
    double step = std::min(progress_.step, progress_.is_fresh ? first_step(end - time_) : longest);
    double largest_growth = 50;
    while (output_ < std::ssize(problem_.times)) {
      if (steps_ >= problem_.tolerances.max_steps || stiff_steps_ >= kStiffSteps)
        return pause(step, Pause::Stiff);
      const double goal =
          crossings_ ? crossings_->horizon(knot(time_, Strand<1>::kState, 0), step) : end;
      if (goal <= time_) return pause(step, Pause::AtSwitch);
      if (is_too_small(step, time_)) return Outcome::NoProgress;
      const bool arrives = time_ + 1.01 * step >= goal;
      const double h = arrives ? goal - time_ : step, reached = arrives ? goal : time_ + h;
      if (!value_stages<1, kLast>(h)) return Outcome::Rejected;
      const double error = finish_step(h);
      if (crossings_ || problem_.function.traits.may_pulse) {
        if (const double share = share_to_retry(h, reached, error); share < 1) {
          step = share * h;
          largest_growth = 1;
          continue;
        }
      }
      const bool is_accepted = error <= 1;
      if (is_accepted) accept(h, reached);
      const double growth =
          std::isnan(error) ? 0 : 0.9 * std::pow(static_cast<float>(error), -0.2F);
      const double proposed = h * std::clamp(growth, 0.1, largest_growth);
      step = std::min(arrives && growth >= 1 ? std::max(step, proposed) : proposed, longest);
      largest_growth = is_accepted ? 10 : 1;
    }
    progress_.next_output = output_;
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

  [[nodiscard]] Knot knot(double time, Index state, Index slope) const {
    return {time, values().at(0, state), values().at(0, slope)};
  }

  // Below 1 for a step that is within the tolerance, but passes a switch or hides something at an
  // output time.
  double share_to_retry(double h, double reached, double error) {
    if (crossings_ && !(error <= 1)) crossings_->suspect(h);
    if (!(error <= 1)) return 1;
    const auto& times = problem_.times;
    for (Index k = output_;
         problem_.function.traits.may_pulse && k < std::ssize(times) && times[k] < reached; ++k) {
      // The Jacobian is asked for only so that the function without it need not be compiled.
      if (!agrees_within_step(problem_, values(), time_, h, times[k], x_, probed_slope_,
                              directions_ > 0 ? jacobian(1) : nullptr))
        return std::clamp((times[k] - time_) / h, 0.1, 0.99);
    }
    return crossings_ ? crossings_->review(knot(time_, Strand<1>::kState, 0),
                                           knot(reached, Strand<1>::kTrial, kLast))
                      : 1;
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
    for (int j = 0; j < kStages; ++j) weights[j] = h * DenseWeight(j).value(at);
    const View output = problem_.state_at(output_);
    values().interpolate(weights, output.some_columns(0, 1));
    for (Index d = 0; d < directions_; d += Width) {
      strand(d).interpolate(weights, columns_from(d, output));
    }
  }

  // Only if so many such steps remain that implicit ones, at many times the cost, would pay. Before
  // a first dose the values stand still, and it is the sensitivities that keep the steps short.
  [[nodiscard]] MIXWELL_INLINE bool is_stiff(double h) const {
    constexpr double kStepsWorthSaving = 2000;
    if (problem_.times.back() - time_ < kStepsWorthSaving * h) return false;
    bool is_stiff = values().is_stiff();
    if (steps_ < kStiffSteps) return is_stiff;
    for (Index d = 0; d < directions_ && !is_stiff; d += Width) is_stiff = strand(d).is_stiff();
    return is_stiff;
  }

  Outcome pause(double step, Pause reason) {
    for_each_part(Strand<1>::kState, progress_.state, copy);
    for_each_part(0, progress_.slope, copy);
    progress_.time = time_;
    progress_.step = step;
    progress_.next_output = output_;
    progress_.steps = steps_;
    progress_.pause = reason;
    return Outcome::Solved;
  }

  const InitialValueProblem& problem_;
  Crossings* crossings_;
  Progress& progress_;
  Index variables_, directions_, inputs_;
  double time_;
  Index output_, steps_;
  int stiff_steps_ = 0;

  Scratch storage_;
  double *x_, *probed_slope_, *jacobians_, *values_, *sensitivities_;
};

struct ExplicitSolve {
  template <int Width, int Size = 4>
  MIXWELL_INLINE static void run(const InitialValueProblem& problem, Crossings* crossings,
                                 Progress* progress, Outcome* outcome) {
    if (Size == 0 || problem.initial.rows == Size) {
      *outcome = DormandPrince<Width, Size>(problem, crossings, *progress).run();
    } else if constexpr (Size > 0) {
      run<Width, Size - 1>(problem, crossings, progress, outcome);
    }
  }
};

}  // namespace

Outcome step_explicitly(const InitialValueProblem& problem, Crossings* crossings,
                        Progress& progress) {
  Outcome outcome = Outcome::Solved;
  numerics::run_widest<ExplicitSolve>(problem, crossings, &progress, &outcome);
  return outcome;
}

}  // namespace mixwell::runtime
