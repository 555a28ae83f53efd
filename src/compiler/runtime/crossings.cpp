#include "compiler/runtime/crossings.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace mixwell::runtime {
namespace {

// Shares of an ordinary step that an Euler step may cover with no error to speak of. A step can end
// at a given time exactly, but comes only gradually to a switch of the state.
constexpr double kNegligibleTime = 1e-9;
constexpr double kNegligibleApproach = 1e-6;
// Of the way along the tangent to a switch of the state, which leaves room for the solution's bend.
constexpr double kApproach = 0.98;
// Of the time to the next stop. Steps then grow tenfold, and so see a response of any duration.
constexpr double kFirstStep = 1e-3;
// Of the longest step that a switch has cut short.
constexpr double kBrief = 1e-3;
// Of the tolerance.
constexpr double kFaint = 1e-3;

// The function is compiled twice, and the two may round a time differently.
double margin(double time) { return 4 * std::numeric_limits<double>::epsilon() * std::abs(time); }

double negligible(double share, double step, double time) {
  return std::max(share * step, 16 * margin(time));
}

}  // namespace

Crossings::Crossings(const InitialValueProblem& problem, Equation equation, Progress& progress)
    : problem_(problem),
      is_ordinary_(equation == Equation::Ordinary),
      n_(progress.state.rows),
      switches_(problem.function, 1 + (is_ordinary_ ? n_ : 2 * n_), n_) {
  begin_stretch(progress);
}

void Crossings::place(const Knot& knot) {
  double* x = switches_.x();
  x[0] = knot.time;
  std::copy_n(knot.values, n_, x + 1);
  if (!is_ordinary_) std::copy_n(knot.slopes, n_, x + 1 + n_);
}

void Crossings::begin_stretch(Progress& progress) {
  const auto& times = problem_.times;
  place(progress.knot());
  switches_.hold();
  scheduled_ = switches_.first_change([](double time, double* x) { x[0] = time; }, progress.time,
                                      times.back(), Switches::Group::OfTime);
  if (scheduled_) {
    // The algebraic variables of a DAE jump, so it matters which side an output time is on.
    const auto output = std::ranges::upper_bound(times, scheduled_->before);
    switches_.x()[0] = *output;
    if (*output < scheduled_->after && !switches_.has_changed()) scheduled_->before = *output;
  }
  if (progress.is_fresh) {
    const double room = (scheduled_ ? scheduled_->after : times.back()) - progress.time;
    progress.step = std::max(kFirstStep * room, 1e3 * margin(progress.time));
  }
  reached_.reset();
  failed_step_ = longest_discarded_ = 0;
  suspect(progress.step);
}

void Crossings::suspect(double step) {
  if (failed_step_ == 0 && switches_.any_follows_state()) failed_step_ = step;
}

// A variable that decays to zero would otherwise seem always about to change its sign.
bool Crossings::is_faint(double value, double change) const {
  return std::abs(value) + std::abs(change) < kFaint * problem_.tolerances.absolute;
}

std::optional<Bracket> Crossings::change_along_tangent(const Knot& here, double until) {
  place(here);
  const auto tangent = [&](double time, double* x) {
    x[0] = time;
    for (Index i = 0; i < n_; ++i) {
      const bool moves = !is_faint(here.values[i], failed_step_ * here.slopes[i]);
      x[1 + i] = here.values[i] + (moves ? (time - here.time) * here.slopes[i] : 0);
    }
  };
  return switches_.first_change(std::ref(tangent), here.time, until, Switches::Group::OfState);
}

// Along Hermite's cubic.
std::optional<Bracket> Crossings::change_within(const Knot& start, const Knot& end) {
  const double h = end.time - start.time;
  const auto cubic = [&](double time, double* x) {
    const double at = (time - start.time) / h;
    x[0] = time;
    for (Index i = 0; i < n_; ++i) {
      const double rise = end.values[i] - start.values[i];
      const double bend = (1 - at) * (h * start.slopes[i] - rise) - at * (h * end.slopes[i] - rise);
      x[1 + i] = std::lerp(start.values[i], end.values[i], at) +
                 (is_faint(start.values[i], rise) ? 0 : at * (1 - at) * bend);
      if (!is_ordinary_) x[1 + n_ + i] = std::lerp(start.slopes[i], end.slopes[i], at);
    }
  };
  return switches_.first_change(std::ref(cubic), start.time, end.time, Switches::Group::OfState);
}

double Crossings::horizon(const Knot& here, double step) {
  if (reached_) return here.time;
  double limit = problem_.times.back();
  if (scheduled_) {
    limit = scheduled_->before - std::max(margin(scheduled_->before), margin(here.time));
    if (limit - here.time <= negligible(kNegligibleTime, step, here.time)) {
      reached_ = scheduled_;
      return here.time;
    }
  }
  if (failed_step_ == 0) return limit;
  const auto ahead = change_along_tangent(here, std::min(limit, here.time + failed_step_));
  if (!ahead) {
    failed_step_ = 0;
    return limit;
  }
  const double distance = ahead->before - here.time;
  if (distance > negligible(kNegligibleApproach, failed_step_, here.time))
    return here.time + kApproach * distance;
  reached_ = ahead;
  return here.time;
}

// Whether a change of the slopes has no effect to speak of over a step.
bool Crossings::is_slight(const std::vector<double>& change, double step,
                          const double* values) const {
  for (Index i = 0; i < n_; ++i) {
    if (step * std::abs(change[i]) > kFaint * problem_.tolerances.at(values[i])) return false;
  }
  return true;
}

// Whether the switches that have changed at the end of a step made no difference to it.
bool Crossings::is_seamless(const Knot& end, double step) {
  std::vector<double> held(n_), free(n_);
  if (!switches_.evaluate(switches_.count(), held.data()) || !switches_.evaluate(0, free.data()))
    return false;
  for (Index i = 0; i < n_; ++i) held[i] -= free[i];
  // The residual of a constraint acts at once, and not over the step.
  return is_slight(held, is_ordinary_ ? step : std::max(step, 1.0), end.values);
}

double Crossings::review(const Knot& start, const Knot& end) {
  if (!switches_.any_follows_state()) return 1;
  const double h = end.time - start.time;
  const bool is_short = h <= 1e3 * margin(end.time);
  const auto within = is_short ? std::nullopt : change_within(start, end);
  place(end);
  const bool has_changed = switches_.has_changed();
  if (!within && !has_changed) return 1;
  // A solution that only touches a switch has no tangent that leads there. But a long step that
  // ends well may still have passed a whole dose.
  const bool hides_nothing = !within || h <= kBrief * longest_discarded_;
  if (has_changed && (is_short || (hides_nothing && is_seamless(end, h)))) {
    reached_ = {end.time, end.time};
    return 1;
  }
  longest_discarded_ = std::max(longest_discarded_, h);
  suspect(h);
  return kApproach * (within ? std::max((within->before - start.time) / h, 0.1) : 0.5);
}

void Crossings::write_outputs(Progress& progress, double until) const {
  Index& output = progress.next_output;
  for (; output < std::ssize(problem_.times) && problem_.times[output] <= until; ++output) {
    copy(progress.state, problem_.state_at(output));
    add_scaled(problem_.state_at(output), problem_.times[output] - progress.time, progress.slope);
    progress.steps = 0;
  }
}

bool Crossings::slopes_with(Index held, const Progress& progress, double* slopes) {
  if (is_ordinary_) return switches_.evaluate(held, slopes);
  // Newton's method needs the Jacobian only roughly, so that with no switch held will do.
  auto residual = [&](const double* x, double* y, double* jacobian) {
    std::copy_n(x, 1 + 2 * n_, switches_.x());
    return problem_.function(x, y, jacobian) && switches_.evaluate(held, y);
  };
  const auto call = [](void* context, const double* x, double* y, double* jacobian) {
    return (*static_cast<decltype(residual)*>(context))(x, y, jacobian);
  };
  Scratch values;
  std::copy_n(progress.slope.data, n_, slopes);
  const bool is_found = make_consistent({call, &residual, problem_.function.parameters},
                                        problem_.tolerances, progress.time, progress.step,
                                        values.copy_of(progress.state.some_columns(0, 1)),
                                        column_major(slopes, n_, 1));
  place(progress.knot());
  return is_found;
}

// Of the switch's quantity, along a solution with these slopes.
double Crossings::approach_rate(const Jump& jump, const std::vector<double>& slopes) const {
  double rate = jump.gradient[0];
  for (Index i = 0; i < n_; ++i) rate += jump.gradient[1 + i] * slopes[i];
  return rate;
}

// If a parameter delays a switch, the old slopes act for that much longer (Galan, Feehery and
// Barton, "Parametric sensitivity functions for hybrid discrete/continuous systems", 1999).
Outcome Crossings::apply_jumps(const Progress& progress) {
  // A solution that turns back more slowly than this is only settling onto the switch.
  constexpr double kLeastRebound = 1e-9;
  std::vector<double> before(n_);
  if (!slopes_with(switches_.count(), progress, before.data()))
    std::copy_n(progress.slope.data, n_, before.begin());
  std::vector<double> after = before;
  std::vector<Jump> jumps = switches_.jumps(
      [&](Index held, double* slopes) { return slopes_with(held, progress, slopes); }, after);

  const Index directions = progress.state.columns - 1, own = is_ordinary_ ? n_ : 2 * n_;
  const View sensitivities = progress.state.some_columns(1, directions);
  Scratch original;
  const View incoming = original.copy_of(sensitivities);
  for (Jump& jump : jumps) {
    const double rate = approach_rate(jump, before);
    if (jump.follows_state && approach_rate(jump, after) / rate < -kLeastRebound &&
        !is_slight(jump.fall, progress.step, progress.state.data))
      return Outcome::Slides;
    // When a switch of a slope comes depends on second derivatives, which are not at hand.
    const auto by_slopes = std::span(jump.gradient).subspan(1 + n_, own - n_);
    if (directions > 0 && std::ranges::any_of(by_slopes, [](double d) { return d != 0; }))
      return Outcome::NoProgress;
    for (Index d = 0; d < directions && rate != 0; ++d) {
      double push = d < problem_.function.parameter_count() ? jump.gradient[1 + own + d] : 0;
      for (Index i = 0; i < n_; ++i) push += jump.gradient[1 + i] * incoming(i, d);
      add_scaled(sensitivities.some_columns(d, 1), -push / rate,
                 column_major(jump.fall.data(), n_, 1));
    }
  }
  return Outcome::Solved;
}

Outcome Crossings::cross(Progress& progress) {
  const auto [before, after] = reached_.value_or(Bracket{progress.time, progress.time});
  const double arrival = after + (before < after ? margin(after) : 0);
  ++progress.steps;
  write_outputs(progress, before);
  add_scaled(progress.state, arrival - progress.time, progress.slope);
  progress.time = arrival;
  place(progress.knot());
  progress.is_fresh = switches_.has_changed();
  if (progress.is_fresh && (progress.state.columns > 1 || switches_.any_follows_state())) {
    if (const Outcome outcome = apply_jumps(progress); outcome != Outcome::Solved) return outcome;
  }
  if (progress.is_fresh && !is_ordinary_ &&
      !make_consistent(problem_.function, problem_.tolerances, progress.time, progress.step,
                       progress.state, progress.slope))
    return Outcome::NoProgress;
  write_outputs(progress, arrival);
  begin_stretch(progress);
  return Outcome::Solved;
}

}  // namespace mixwell::runtime
