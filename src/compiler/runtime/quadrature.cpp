// One-dimensional integrals, by double-exponential quadrature.

#include <algorithm>
#include <boost/math/quadrature/exp_sinh.hpp>
#include <boost/math/quadrature/sinh_sinh.hpp>
#include <boost/math/quadrature/tanh_sinh.hpp>
#include <cmath>
#include <exception>
#include <limits>
#include <vector>

#include "compiler/runtime/solvers.hpp"

namespace mixwell::runtime {
namespace {

namespace quadrature = boost::math::quadrature;

// The function and its derivatives are integrated one after another, at mostly the same points in
// the same order. Each point is evaluated once, and kept as (x, complement, value, Jacobian).
class Integrand {
 public:
  Integrand(const Callback& function, bool with_derivatives)
      : function_(function),
        x_(2 + function.parameters.size()),
        row_(with_derivatives ? 3 + x_.size() : 3) {
    std::ranges::copy(function.parameters, x_.begin() + 2);
  }

  // Component 0 is the value, and k the derivative by the k-th parameter.
  void select(std::size_t component) {
    offset_ = component == 0 ? 2 : 4 + component;
    cursor_ = 0;
  }

  double operator()(double x, double complement) {
    if (is_rejected_) return 0;
    const double* row = find(x, complement);
    // A derivative is often 0 * infinity where the function has vanished.
    return row[2] == 0 && std::isnan(row[offset_]) ? 0 : row[offset_];
  }

  [[nodiscard]] bool is_rejected() const { return is_rejected_; }

 private:
  const double* find(double x, double complement) {
    constexpr std::size_t kLookAhead = 8;
    const std::size_t limit = std::min(rows_.size(), cursor_ + kLookAhead * row_);
    for (std::size_t at = cursor_; at < limit; at += row_) {
      if (rows_[at] != x || (rows_[at + 1] != complement && !std::isnan(complement))) continue;
      cursor_ = at + row_;
      return &rows_[at];
    }
    const bool is_at_end = cursor_ == rows_.size();
    rows_.resize(rows_.size() + row_);
    if (is_at_end) cursor_ = rows_.size();
    double* row = &rows_[rows_.size() - row_];
    row[0] = x_[0] = x;
    row[1] = x_[1] = complement;
    is_rejected_ = !function_(x_.data(), row + 2, row_ > 3 ? row + 3 : nullptr);
    return row;
  }

  const Callback& function_;
  std::vector<double> x_;
  std::size_t row_;
  std::vector<double> rows_;
  std::size_t offset_ = 2, cursor_ = 0;
  bool is_rejected_ = false;
};

struct Estimate {
  double value = 0, error = 0, magnitude = 0;
};

// Each rule tabulates its points as it needs them.
Estimate integrate_piece(Integrand& f, double low, double high, double tolerance) {
  constexpr double kNoComplement = std::numeric_limits<double>::quiet_NaN();
  const auto unbounded = [&f](double x) { return f(x, kNoComplement); };
  Estimate e;
  if (std::isinf(low) && std::isinf(high)) {
    thread_local quadrature::sinh_sinh<double> rule;
    e.value = rule.integrate(unbounded, tolerance, &e.error, &e.magnitude);
  } else if (std::isinf(low) || std::isinf(high)) {
    thread_local quadrature::exp_sinh<double> rule;
    e.value = rule.integrate(unbounded, low, high, tolerance, &e.error, &e.magnitude);
  } else {
    // The rule's own interval is used, as Boost's versions differ in how they scale the error.
    thread_local quadrature::tanh_sinh<double> rule;
    const double half = 0.5 * (high - low);
    const auto bounded = [&](double z, double to_limit) {
      const double complement = half * to_limit;
      return half * f((z < 0 ? low : high) - complement, complement);
    };
    e.value = rule.integrate(bounded, tolerance, &e.error, &e.magnitude);
  }
  return e;
}

Outcome add_piece(const Callback& function, double low, double high, double tolerance,
                  std::span<double> integral) {
  Integrand f(function, integral.size() > 1);
  for (std::size_t k = 0; k < integral.size(); ++k) {
    f.select(k);
    Estimate estimate;
    try {
      estimate = integrate_piece(f, low, high, tolerance);
    } catch (const std::exception&) {
      estimate.error = std::numeric_limits<double>::infinity();
    }
    if (f.is_rejected()) return Outcome::Rejected;
    if (!(estimate.error <= tolerance * estimate.magnitude)) return Outcome::NoProgress;
    integral[k] += estimate.value;
  }
  return Outcome::Solved;
}

}  // namespace

Outcome integrate(const Callback& function, double low, double high, double tolerance,
                  std::span<double> integral) {
  std::ranges::fill(integral, 0.0);
  if (low == high) return Outcome::Solved;
  // Integrands are often singular at zero, and these rules cope with that only at a limit.
  if (low < 0 && high > 0 && (std::isfinite(low) || std::isfinite(high))) {
    const Outcome outcome = add_piece(function, low, 0, tolerance, integral);
    if (outcome != Outcome::Solved) return outcome;
    low = 0;
  }
  return add_piece(function, low, high, tolerance, integral);
}

}  // namespace mixwell::runtime
