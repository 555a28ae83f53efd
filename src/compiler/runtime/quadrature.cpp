// One-dimensional integrals. The interval is cut at the switches of the function, and each piece
// takes a double-exponential rule (Takahasi and Mori, 1974), whose points crowd towards its ends:
// a narrow peak or a singularity is seen there at any scale. The rules are written here because the
// pieces, and the derivatives, must share their points and one tolerance.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "compiler/runtime/solvers.hpp"
#include "compiler/runtime/switches.hpp"

namespace mixwell::runtime {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// The rule of a level is the trapezoid's in u, with a step of a half to the power of the level.
constexpr int kFirstLevel = 1, kLeastLevel = 3, kLastLevel = 13;
// An integrand that is zero at every point so far is searched to this level.
constexpr int kSearchLevel = 7;
// Beyond this, the distance of a point from its end underflows.
constexpr double kWidestReach = 6.1;
constexpr int kMostCuts = 4000;

// A pair of points, at u and -u.
struct Node {
  double u;
  double share;    // of a bounded piece, from either end
  double stretch;  // in an unbounded one, the distance from the start, or its reciprocal
  double weight;
};

// Those that a level adds, outwards.
const std::vector<Node>& nodes_of(int level) {
  thread_local std::array<std::vector<Node>, kLastLevel + 1> levels;
  std::vector<Node>& nodes = levels[level];
  if (!nodes.empty()) return nodes;
  const bool is_first = level == kFirstLevel;
  for (int j = is_first ? 0 : 1; std::ldexp(j, -level) <= kWidestReach; j += is_first ? 1 : 2) {
    const double u = std::ldexp(j, -level), stretch = std::exp(std::numbers::pi / 2 * std::sinh(u));
    nodes.push_back({u, 1 / (1 + stretch * stretch), stretch,
                     std::numbers::pi / (j == 0 ? 4 : 2) * std::cosh(u)});
  }
  return nodes;
}

// The part of the interval on one side of zero, where integrands are often singular. Its places
// run away from zero: they are x, or -x on the negative side.
struct Half {
  double sign, near, far;

  // The function's second argument is the nearer limit less x. The place is `end + offset`, which
  // keeps that distance exact near a limit.
  void write(double end, double offset, double* x) const {
    const double back = (near - end) - offset, ahead = (far - end) - offset;
    x[0] = sign * (end + offset);
    x[1] = std::isinf(far) ? std::nan("") : sign * (-back < ahead ? back : ahead);
  }
};

// Of the integral, or of one derivative of it.
struct Estimate {
  double value = 0, magnitude = 0, error = 0;
};

struct Piece {
  Half half;
  double from, to;
  bool may_jump = false;  // so that it must be negligible
  int level = kFirstLevel - 1;
  // Towards each end, the u beyond which nothing is added.
  std::array<double, 2> reach{kWidestReach, kWidestReach};
  std::vector<Estimate> estimates{};
};

class Quadrature {
 public:
  Quadrature(const Callback& function, std::span<double> integral)
      : function_(function),
        integral_(integral),
        x_(2 + function.parameters.size()),
        jacobian_(x_.size()),
        row_(integral.size()),
        gap_errors_(integral.size()) {
    std::ranges::copy(function.parameters, x_.begin() + 2);
  }

  // `is_joined` if the interval goes on through zero, where a switch may lie too.
  void add(const Half& half, bool is_joined) {
    double from = half.near;
    const bool may_jump = function_.traits.has_switches && cut(half, is_joined, from);
    pieces_.push_back({half, from, half.far, may_jump});
  }

  Outcome run(double tolerance) {
    for (bool is_done = false; !is_done;) {
      const std::vector<Estimate> totals = add_up();
      const bool is_blank = totals[0].magnitude == 0;
      is_done = true;
      for (Piece& piece : pieces_) {
        if (piece.level >= (is_blank ? kSearchLevel : kLeastLevel) &&
            is_good(piece, totals, tolerance))
          continue;
        is_done = false;
        if (piece.level == kLastLevel || !refine(piece))
          return is_rejected_ ? Outcome::Rejected : Outcome::NoProgress;
      }
    }
    const std::vector<Estimate> totals = add_up();
    if (is_rejected_) return Outcome::Rejected;
    if (totals[0].magnitude == 0 && function_.traits.is_opaque) return Outcome::Unseen;
    for (std::size_t k = 0; k < totals.size(); ++k) {
      integral_[k] += totals[k].value;
      if (!std::isfinite(integral_[k]) || gap_errors_[k] > tolerance * totals[k].magnitude)
        return Outcome::NoProgress;
    }
    return Outcome::Solved;
  }

 private:
  // Fills `row_` with the function and its derivatives. False unless all are finite.
  bool evaluate(const Half& half, double end, double offset) {
    half.write(end, offset, x_.data());
    is_rejected_ = is_rejected_ ||
                   !function_(x_.data(), row_.data(), row_.size() > 1 ? jacobian_.data() : nullptr);
    bool is_finite = !is_rejected_ && std::isfinite(row_[0]);
    for (std::size_t k = 1; k < row_.size(); ++k) {
      // A derivative is often 0 * infinity where the function has vanished.
      row_[k] = row_[0] == 0 && std::isnan(jacobian_[1 + k]) ? 0 : jacobian_[1 + k];
      is_finite = is_finite && std::isfinite(row_[k]);
    }
    return is_finite;
  }

  // Adds the pieces up to the last switch, and leaves `from` there. The search goes by ever longer
  // stretches, since the quantities that it watches may overflow far away. True if it gives up.
  bool cut(const Half& half, bool is_joined, double& from) {
    constexpr double kGrowth = 1e3, kFarthest = 1e30, kInset = 1e-30;
    Switches switches(function_, 2, 1);
    const Switches::Path path = [&half](double place, double* x) { half.write(place, 0, x); };
    // The function need not be defined at a limit.
    const auto inset = [](double limit) { return kInset + 2 * kEpsilon * std::abs(limit); };
    const double last = std::isinf(half.far) ? half.near + kFarthest : half.far - inset(half.far);
    double place = half.near + inset(half.near);
    if (is_joined) {
      path(-place, switches.x());
      switches.hold();
      add_jumps(switches, half, {-place, place});
    }
    path(place, switches.x());
    switches.hold();
    bool has_jumped = false;
    int cuts = 0;
    for (double length = 1; place < last;) {
      const double until = std::min(place + length, last);
      const auto found = switches.first_change(path, place, until, Switches::Group::OfTime);
      place = found ? found->after : until;
      if (!found) {
        length *= kGrowth;
        continue;
      }
      if (++cuts > kMostCuts) return has_jumped;
      path(place, switches.x());
      const bool is_abrupt = switches.has_changed();
      has_jumped = has_jumped || is_abrupt;
      const double to = is_abrupt ? found->before : place;
      if (to - from > 2 * inset(to)) pieces_.push_back({half, from, to});
      from = place;
      if (is_abrupt) {
        add_gap_error(half, *found);
        add_jumps(switches, half, *found);
      }
      path(place, switches.x());
      switches.hold();
    }
    return false;
  }

  // What lies within a bracket is left out, which matters only at a pole.
  void add_gap_error(const Half& half, const Bracket& bracket) {
    const double gap = bracket.after - bracket.before;
    for (const double place : {bracket.before - gap, bracket.after + gap}) {
      if (!evaluate(half, place, 0)) continue;
      for (std::size_t k = 0; k < row_.size(); ++k) gap_errors_[k] += gap * std::abs(row_[k]) / 2;
    }
  }

  // By Leibniz's rule, a switch that moves with a parameter adds to the derivative.
  void add_jumps(Switches& switches, const Half& half, const Bracket& bracket) {
    std::vector<double> value(1);
    half.write(bracket.before, 0, switches.x());
    if (integral_.size() == 1 || !switches.evaluate(switches.count(), value.data())) return;
    half.write(bracket.after, 0, switches.x());
    const auto value_with = [&](Index held, double* y) { return switches.evaluate(held, y); };
    for (const Jump& jump : switches.jumps(value_with, value)) {
      const double rate = half.sign * (jump.gradient[0] - jump.gradient[1]);
      for (std::size_t k = 1; k < integral_.size() && rate != 0; ++k)
        integral_[k] -= jump.fall[0] * jump.gradient[1 + k] / rate;
    }
  }

  // Evaluates the point of a node towards one end, and gives its weight; NaN if it is not finite.
  double weigh(const Piece& piece, const Node& node, int side) {
    const double width = piece.to - piece.from;
    if (std::isinf(width)) {
      const double offset = side == 0 ? 1 / node.stretch : node.stretch;
      return evaluate(piece.half, piece.from, offset) ? node.weight * offset : std::nan("");
    }
    const double offset = width * node.share;
    return evaluate(piece.half, side == 0 ? piece.from : piece.to, side == 0 ? offset : -offset)
               ? 2 * node.weight * offset * (1 - node.share)
               : std::nan("");
  }

  // Halves the step. Towards the ends, a function may overflow or be rounded onto a singularity:
  // such points are left out, and if they matter the levels will not agree.
  bool refine(Piece& piece) {
    constexpr double kMiddleReach = 1, kSignificant = 1e-18;
    const double step = std::ldexp(1.0, -++piece.level);
    piece.estimates.resize(row_.size());
    for (Estimate& estimate : piece.estimates)
      estimate = {estimate.value / 2, estimate.magnitude / 2, estimate.value};
    std::array<double, 2> last_significant{};
    for (const int side : {0, 1}) {
      for (const Node& node : nodes_of(piece.level)) {
        if (node.u > piece.reach[side]) break;
        const double weight = step * weigh(piece, node, side);
        if (is_rejected_ || (std::isnan(weight) && node.u < kMiddleReach)) return false;
        if (std::isnan(weight)) continue;
        for (std::size_t k = 0; k < row_.size(); ++k) {
          Estimate& estimate = piece.estimates[k];
          const double term = weight * row_[k];
          estimate.value += term;
          estimate.magnitude += std::abs(term);
          if (std::abs(term) > kSignificant * estimate.magnitude) last_significant[side] = node.u;
        }
      }
    }
    for (Estimate& estimate : piece.estimates) {
      estimate.error =
          piece.may_jump ? estimate.magnitude : std::abs(estimate.value - estimate.error);
    }
    if (piece.level == kFirstLevel && piece.estimates[0].magnitude > 0) {
      for (const int side : {0, 1}) piece.reach[side] = last_significant[side] + step;
    }
    return true;
  }

  [[nodiscard]] std::vector<Estimate> add_up() const {
    std::vector<Estimate> totals(row_.size());
    for (const Piece& piece : pieces_) {
      for (std::size_t k = 0; k < piece.estimates.size(); ++k) {
        totals[k].value += piece.estimates[k].value;
        totals[k].magnitude += piece.estimates[k].magnitude;
      }
    }
    return totals;
  }

  // To the tolerance by itself, or beside its share of the whole.
  [[nodiscard]] bool is_good(const Piece& piece, const std::vector<Estimate>& totals,
                             double tolerance) const {
    for (std::size_t k = 0; k < totals.size(); ++k) {
      const Estimate& own = piece.estimates[k];
      const double share = totals[k].magnitude / static_cast<double>(pieces_.size());
      const double allowed = tolerance * (own.magnitude + share) / 2;
      if (!(own.error <= std::max(allowed, std::numeric_limits<double>::min()))) return false;
    }
    return true;
  }

  const Callback& function_;
  std::span<double> integral_;
  std::vector<double> x_, jacobian_, row_, gap_errors_;
  std::vector<Piece> pieces_;
  bool is_rejected_ = false;
};

}  // namespace

Outcome integrate(const Callback& function, double low, double high, double tolerance,
                  std::span<double> integral) {
  std::ranges::fill(integral, 0.0);
  if (low == high) return Outcome::Solved;
  Quadrature quadrature(function, integral);
  if (low < 0) quadrature.add({-1, std::max(-high, 0.0), -low}, false);
  if (high > 0) quadrature.add({1, std::max(low, 0.0), high}, low < 0);
  return quadrature.run(tolerance);
}

}  // namespace mixwell::runtime
