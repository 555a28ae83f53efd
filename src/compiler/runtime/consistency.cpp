// A very short implicit Euler step takes the algebraic variables of a DAE to their constraints, and
// leaves the others almost where they are. Two more give the slopes, by extrapolation.

#include <algorithm>
#include <cmath>

#include "compiler/runtime/stepping.hpp"

namespace mixwell::runtime {
namespace {

// Of an ordinary step. A shorter one would leave too few digits in the algebraic variables' slopes.
constexpr double kShare = 1e-9;
// Of the time, so that rounding it does not spoil those slopes either.
constexpr double kLeastShareOfTime = 1e-13;
constexpr int kMostIterations = 50;

class ShortStep {
 public:
  ShortStep(const Callback& function, const Tolerances& tolerances, Index n, double length)
      : function_(function), tolerances_(tolerances), n_(n), length_(length) {
    std::ranges::copy(function.parameters, x_.data + 1 + 2 * n_);
  }

  // Advances the state to `time`. `slope` holds a guess, and receives that of the step.
  bool take(double time, const View& state, const View& slope) {
    if (!solve_values(time, state, slope.some_columns(0, 1))) return false;
    if (const Index directions = state.columns - 1; directions > 0) {
      const View unknowns = slope.some_columns(1, directions);
      const Index parameters = function_.parameter_count();
      set_zero(unknowns);
      add_product(unknowns, -1, partials(1, n_), state.some_columns(1, directions));
      add_scaled(unknowns.some_columns(0, parameters), -1, partials(1 + 2 * n_, parameters));
      lu_.solve(unknowns);
    }
    add_scaled(state, length_, slope);
    return true;
  }

 private:
  [[nodiscard]] View partials(Index first, Index count) const {
    return jacobian_.some_rows(first, count).transposed();
  }

  // By Newton's method, with one iteration more than the values need, for the sake of the slopes.
  bool solve_values(double time, const View& state, const View& slope) {
    x_(0, 0) = time;
    bool is_last = false;
    for (int iteration = 0; iteration < kMostIterations; ++iteration) {
      for (Index i = 0; i < n_; ++i) {
        x_(1 + i, 0) = state(i, 0) + length_ * slope(i, 0);
        x_(1 + n_ + i, 0) = slope(i, 0);
      }
      if (!function_(x_.data, residual_.data, jacobian_.data)) return false;
      copy(partials(1 + n_, n_), lu_.factors);
      add_scaled(lu_.factors, length_, partials(1, n_));
      lu_.factor();
      lu_.solve(residual_);
      add_scaled(slope, -1, residual_);
      bool is_small = true;
      for (Index i = 0; i < n_; ++i)
        is_small = is_small && length_ * std::abs(residual_(i, 0)) <= tolerances_.at(x_(1 + i, 0));
      if (is_last && is_small) return true;
      is_last = is_small;
    }
    return false;
  }

  const Callback& function_;
  Tolerances tolerances_;
  Index n_;
  double length_;
  Index inputs_ = 1 + 2 * n_ + function_.parameter_count();
  Scratch storage_[5];
  View x_ = storage_[0].matrix(inputs_, 1), jacobian_ = storage_[1].matrix(inputs_, n_);
  View residual_ = storage_[2].matrix(n_, 1);
  Lu lu_{storage_[3].matrix(n_, n_), storage_[4].matrix(n_, 1).data};
};

}  // namespace

bool make_consistent(const Callback& function, const Tolerances& tolerances, double time,
                     double step, const View& state, const View& slope) {
  const double length = std::max(kShare * step, kLeastShareOfTime * std::abs(time));
  ShortStep short_step(function, tolerances, state.rows, length);
  Scratch first, later;
  const View guess = first.copy_of(slope);
  if (!short_step.take(time + length, state, guess)) return false;
  if (!short_step.take(time + 2 * length, state, slope)) return false;
  const View last = later.copy_of(slope);
  if (!short_step.take(time + 3 * length, state, last)) return false;
  add_scaled(state, -3 * length, slope);
  // 3 slope - 2 last
  add_scaled(last, -1, slope);
  add_scaled(slope, -2, last);
  return true;
}

}  // namespace mixwell::runtime
