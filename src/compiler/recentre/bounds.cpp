#include "compiler/recentre/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "numerics/moments.hpp"

namespace mixwell::recentre {
namespace {

// Fewer are hyperparameters.
constexpr std::uint32_t least_effects = 3;
// In standard deviations of the value. Beyond a bound, the density falls by e in each margin.
constexpr double margin_share = 0.5;
// So that the margins at zero and at one stay apart.
constexpr double widest_margin_below_one = 0.1;

bool is_bound(const Graph& graph, Id id) {
  return (graph.op(id) == Op::Exp || graph.op(id) == Op::InvLogit) &&
         graph.op(graph.operand(id, 0)) == Op::Argument;
}

bool adds_or_subtracts(Op op) { return op == Op::Add || op == Op::Sub; }

// The one operand that varies, of a node that only shifts or scales it; or else opaque.
Id shifted_operand(const Graph& graph, Id id) {
  const Op op = graph.op(id);
  if (op == Op::Neg) return graph.operand(id, 0);
  if (!adds_or_subtracts(op) && op != Op::Mul && op != Op::Div) return Graph::opaque;
  if (graph.real(graph.operand(id, 1))) return graph.operand(id, 0);
  return op != Op::Div && graph.real(graph.operand(id, 0)) ? graph.operand(id, 1) : Graph::opaque;
}

// A bound after shifts and scalings, with the ends of its range.
struct Shifted {
  Id bound = Graph::opaque;
  double first = 0, last = 0;

  [[nodiscard]] Shifted through(const Graph& graph, Id id) const {
    const std::span<const Id> operands = graph.operands(id);
    const auto at = [&](double end) {
      const ir::Word left{.real = graph.real(operands.front()).value_or(end)};
      const ir::Word right{.real = graph.real(operands.back()).value_or(end)};
      return ir::evaluate(graph.op(id), ir::Type::Real, left, right, {}).real;
    };
    return {bound, at(first), at(last)};
  }
};

// Whether each node is more than a term of the target with a fixed weight, as a Jacobian's are. A
// bound does not count as a use of its coordinate.
std::vector<bool> find_inner(const Graph& graph, const Uses& uses) {
  std::vector<bool> is_inner(graph.size());
  for (const Id id : uses.needed | std::views::reverse) {
    if (is_bound(graph, id)) continue;
    const bool passes =
        adds_or_subtracts(graph.op(id)) || shifted_operand(graph, id) != Graph::opaque ||
        (graph.op(id) == Op::Log1pExp && graph.op(graph.operand(id, 0)) == Op::Argument);
    if (passes && !is_inner[id]) continue;
    for (const Id operand : graph.operands(id)) is_inner[operand] = true;
  }
  return is_inner;
}

double value_at(Values point, const Bounded& bounded) {
  const double coordinate = point[bounded.coordinate];
  return bounded.is_below_one ? 1 / (1 + std::exp(-coordinate)) : std::exp(coordinate);
}

// The log of log(1 + exp(t)), with its first two derivatives.
struct Ramp {
  explicit Ramp(double t) {
    // Beyond this, the function is t or exp(t) to the last bit.
    constexpr double straight = 37;
    if (t < -straight) {
      value = t;
      return;
    }
    const double rest = t > straight ? 0 : std::exp(-std::abs(t));
    const double height = std::max(t, 0.0) + std::log1p(rest);
    const double rise = (t > 0 ? 1 : rest) / (1 + rest);
    value = std::log(height);
    slope = rise / height;
    curvature = slope * (1 - rise - slope);
  }

  double value, slope = 1, curvature = 0;
};

// The coordinate for a number, given in margins.
Ramp coordinate_at(double t, const Bounded& bounded, double margin) {
  Ramp found(t);
  if (!bounded.is_below_one) {
    found.value += std::log(margin);
    return found;
  }
  const Ramp other(1 / margin - t);
  found.value -= other.value;
  found.slope += other.slope;
  found.curvature -= other.curvature;
  return found;
}

// Its inverse. The start is exact but for the far bound, which Newton's method soon takes in.
double number_at(double coordinate, const Bounded& bounded, double margin) {
  constexpr int newton_steps = 4;
  if (bounded.is_below_one && coordinate > 0)
    return 1 / margin - number_at(-coordinate, bounded, margin);
  const double log_height =
      coordinate - std::log(margin) - (bounded.is_below_one ? std::log1p(std::exp(coordinate)) : 0);
  const double height = std::exp(log_height);
  double t = height < 1e-16 ? log_height : height + std::log(-std::expm1(-height));
  for (int step = 0; step < newton_steps && bounded.is_below_one; ++step) {
    const Ramp reached = coordinate_at(t, bounded, margin);
    t += (coordinate - reached.value) / reached.slope;
  }
  return t;
}

class BoundsChart final : public Chart {
 public:
  BoundsChart(std::span<const Bounded> bounded, Values margins)
      : bounded_(bounded), margins_(margins.begin(), margins.end()) {}

  double to_target(Values z, MutableValues x) override {
    std::ranges::copy(z, x.begin());
    reached_.clear();
    double log_jacobian = 0;
    for (std::size_t k = 0; k < bounded_.size(); ++k) {
      double& entry = x[bounded_[k].coordinate];
      reached_.push_back(coordinate_at(entry / margins_[k], bounded_[k], margins_[k]));
      entry = reached_[k].value;
      log_jacobian += std::log(reached_[k].slope);
    }
    return log_jacobian;
  }

  void pull_back(Values /*z*/, Values x_gradient, MutableValues z_gradient) override {
    std::ranges::copy(x_gradient, z_gradient.begin());
    for (std::size_t k = 0; k < bounded_.size(); ++k) {
      double& entry = z_gradient[bounded_[k].coordinate];
      const Ramp& ramp = reached_[k];
      entry = (entry * ramp.slope + ramp.curvature / ramp.slope) / margins_[k];
    }
  }

  void from_target(Values x, MutableValues z) override {
    std::ranges::copy(x, z.begin());
    for (std::size_t k = 0; k < bounded_.size(); ++k) {
      double& entry = z[bounded_[k].coordinate];
      entry = margins_[k] * number_at(entry, bounded_[k], margins_[k]);
    }
  }

 private:
  std::span<const Bounded> bounded_;
  std::vector<double> margins_;
  std::vector<Ramp> reached_;
};

}  // namespace

void find_bounded(const Graph& graph, const Uses& uses, std::span<Group> parameters) {
  const std::vector<bool> is_inner = find_inner(graph, uses);
  std::vector<Shifted> shifted(graph.size());
  // By coordinate, the bound that is added to other values, or less a location within its range.
  std::vector<Id> added(Graph::coordinate(graph.dimension()));
  const auto note = [&](Id bound) {
    if (bound != Graph::opaque && !is_inner[graph.operand(bound, 0)])
      added[graph.operand(bound, 0)] = bound;
  };
  for (const Id id : uses.needed) {
    const Id operand = shifted_operand(graph, id);
    if (is_bound(graph, id)) {
      shifted[id] = {id, 0, graph.op(id) == Op::Exp ? HUGE_VAL : 1};
    } else if (shifted[operand].bound != Graph::opaque) {
      shifted[id] = shifted[operand].through(graph, id);
      if (is_inner[id] && shifted[id].first * shifted[id].last < 0) note(shifted[id].bound);
    } else if (adds_or_subtracts(graph.op(id)) && is_inner[id]) {
      for (const Id term : graph.operands(id)) note(shifted[term].bound);
    }
  }
  for (Group& parameter : parameters) {
    const auto own = std::span(added).subspan(Graph::coordinate(parameter.first), parameter.size);
    if (parameter.size >= least_effects && std::ranges::count(own, Graph::opaque) == 0)
      parameter.values.assign(own.begin(), own.end());
  }
}

std::vector<Bounded> bounded_in(const Graph& graph, std::span<const Group> groups) {
  std::vector<Bounded> found;
  for (const Group& group : groups) {
    for (std::uint32_t k = 0; k < group.values.size(); ++k)
      found.push_back({group.first + k, graph.op(group.values[k]) == Op::InvLogit});
  }
  return found;
}

std::vector<double> fit_margins(std::span<const Bounded> bounded, Values points,
                                std::size_t dimension) {
  numerics::Moments seen(bounded.size(), false);
  std::vector<double> each(bounded.size());
  for (; !points.empty(); points = points.subspan(dimension)) {
    std::ranges::transform(bounded, each.begin(),
                           [&](const Bounded& one) { return value_at(points, one); });
    seen.add(each);
  }
  for (std::size_t k = 0; k < each.size(); ++k) {
    each[k] = margin_share * std::sqrt(seen.variance(k));
    if (!is_margin(each[k])) each[k] = 1;
    if (bounded[k].is_below_one) each[k] = std::min(each[k], widest_margin_below_one);
  }
  return each;
}

double count_near_bounds(std::span<const Bounded> bounded, Values margins, Values points,
                         std::size_t dimension) {
  const double share = static_cast<double>(dimension) / static_cast<double>(points.size());
  double count = 0;
  for (; !points.empty(); points = points.subspan(dimension)) {
    for (std::size_t k = 0; k < bounded.size(); ++k) {
      const double value = value_at(points, bounded[k]);
      const double gap = bounded[k].is_below_one ? std::min(value, 1 - value) : value;
      if (gap < 2 * margins[k]) count += share;
    }
  }
  return count;
}

bool is_margin(double width) { return std::isnormal(width) && width > 0; }

std::unique_ptr<Chart> bounds_chart(std::span<const Bounded> bounded, Values margins) {
  return std::make_unique<BoundsChart>(bounded, margins);
}

}  // namespace mixwell::recentre
