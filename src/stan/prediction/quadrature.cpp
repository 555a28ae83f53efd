// The trapezoid rule after t = centre + scale sinh(u), where t is the outcome with its bounds
// mapped away (Takahasi and Mori, 1974). It converges exponentially, whatever the tails.

#include <algorithm>
#include <cmath>

#include "numerics/vectors.hpp"
#include "stan/prediction/row_distribution.hpp"

namespace mixwell::prediction {
namespace {

using numerics::infinity;
// Of u. It reaches 548 scales, which holds all but a thousandth of a Cauchy.
constexpr double reach = 7;
constexpr std::size_t fewest_steps = 64, most_steps = 2048;
// Between the sums over every node and every other node. The error of the first is far smaller.
constexpr double agreement = 1e-2;
constexpr int most_rounds = 60;

struct Node {
  double value, slope;
};

// The slope is zero where the value could not be told from a bound.
Node node_at(double t, double lower, double upper) {
  constexpr double most_log = 200, most_logit = 30;
  if (lower == -infinity && upper == infinity) return {t, 1};
  const bool is_interval = lower > -infinity && upper < infinity;
  const double held = std::clamp(t, -most_log, is_interval ? most_logit : most_log);
  const double grown = std::exp(held);
  const double is_held = held == t ? 1 : 0;
  if (!is_interval) return {lower > -infinity ? lower + grown : upper - grown, is_held * grown};
  const double share = 1 / (1 + grown);
  const double offset = (upper - lower) * grown * share;
  return {lower + offset, is_held * offset * share};
}

class Grid {
 public:
  Grid(std::size_t steps, std::size_t rows)
      : steps(steps),
        step(2 * reach / static_cast<double>(steps)),
        nodes(rows * (steps + 1)),
        logs(nodes.size()) {}

  [[nodiscard]] double u(double node) const { return node * step - reach; }

  void evaluate(RowFunction& function, Values lower, Values upper, std::span<const Bulk> bulks,
                Rng& rng) {
    for (std::size_t k = 0; k <= steps; ++k) {
      const double offset = std::sinh(u(static_cast<double>(k)));
      const double width = step * std::cosh(u(static_cast<double>(k)));
      for (std::size_t row = 0; row < function.rows; ++row) {
        Node& node = nodes[row * (steps + 1) + k];
        node = node_at(bulks[row].centre + bulks[row].scale * offset, lower[row], upper[row]);
        node.slope *= bulks[row].scale * width;
        function[In::outcome][row] = node.value;
      }
      function.run_at_outcome(rng);
      for (std::size_t row = 0; row < function.rows; ++row) {
        const std::size_t place = row * (steps + 1) + k;
        const bool is_inside = nodes[place].value > lower[row] && nodes[place].slope > 0;
        logs[place] = is_inside ? function.output(Out::log_density)[row] : -infinity;
      }
    }
  }

  std::size_t steps;
  double step;
  std::vector<Node> nodes;
  std::vector<double> logs;
};

// One row's part of a grid.
class Row {
 public:
  void read(const Grid& grid, std::size_t row) {
    const Values logs = std::span(grid.logs).subspan(row * (grid.steps + 1), grid.steps + 1);
    const double highest = std::ranges::max(logs);
    weights_.resize(logs.size());
    total = moment = even = 0;
    for (std::size_t k = 0; k < logs.size(); ++k) {
      const Node& node = grid.nodes[row * logs.size() + k];
      constexpr double least_log = -700;
      weights_[k] = logs[k] - highest > least_log ? std::exp(logs[k] - highest) * node.slope : 0;
      total += weights_[k];
      moment += weights_[k] * node.value;
      even += k % 2 == 0 ? weights_[k] : 0;
    }
    mass = total * std::exp(highest);
  }

  // In nodes. Each node's weight is spread over its own step, with the slope of its neighbours.
  [[nodiscard]] double quantile(double probability) const {
    double rest = probability * total;
    std::size_t k = 0;
    while (k + 1 < weights_.size() && rest > weights_[k]) rest -= weights_[k++];
    const double share = std::min(rest / weights_[k], 1.0);
    const bool is_inner = k > 0 && k + 1 < weights_.size();
    const double rise = is_inner ? (weights_[k + 1] - weights_[k - 1]) / (2 * weights_[k]) : 0;
    const double slope = std::clamp(rise, -2.0, 2.0);
    const double start = 1 - slope / 2;
    return static_cast<double>(k) - 0.5 +
           2 * share / (start + std::sqrt(start * start + 2 * slope * share));
  }

  double total = 0, moment = 0, even = 0, mass = 0;

 private:
  std::vector<double> weights_;
};

}  // namespace

std::vector<double> integrate(RowFunction& function, std::span<const Atom> atoms, Values lower,
                              Values upper, std::vector<Bulk>& bulks, Rng& rng,
                              RowPredictions& result) {
  std::vector<double> masses(function.rows, std::numeric_limits<double>::quiet_NaN());
  std::vector<double> bounds(lower.begin(), lower.end());
  std::vector<std::size_t> open;
  for (std::size_t row = 0; row < function.rows; ++row) {
    if (std::isnan(lower[row])) {
      bounds[row] = function.form.least;
    } else {
      open.push_back(row);
      masses[row] = 0;
    }
  }
  Row part;
  std::size_t steps = fewest_steps;
  for (int round = 0; round < most_rounds && !open.empty(); ++round) {
    Grid grid(steps, function.rows);
    grid.evaluate(function, bounds, upper, bulks, rng);
    bool needs_more = false;
    std::erase_if(open, [&](std::size_t row) {
      part.read(grid, row);
      const Bulk used = bulks[row];
      if (!(part.total > 0)) {
        bulks[row].scale *= std::sinh(reach);
        return false;
      }
      const auto t_at = [&](double probability) {
        return used.centre + used.scale * std::sinh(grid.u(part.quantile(probability)));
      };
      constexpr double one_sd = 0.16;
      const Bulk found = bulks[row] = {t_at(0.5), (t_at(1 - one_sd) - t_at(one_sd)) / 2};
      const bool is_placed = std::abs(found.centre - used.centre) < 1.5 * found.scale &&
                             found.scale < 2 * used.scale && used.scale < 2 * found.scale;
      if (!is_placed) return false;
      if (std::abs(2 * part.even / part.total - 1) > agreement && grid.steps < most_steps) {
        needs_more = true;
        return false;
      }
      double mass = part.mass;
      double moment = part.mass * part.moment / part.total;
      result.draws[row] = node_at(t_at(rng.uniform()), bounds[row], upper[row]).value;
      for (const Atom& atom : atoms) {
        mass += atom.mass[row];
        moment += atom.mass[row] * atom.value[row];
        if (rng.uniform() * mass < atom.mass[row]) result.draws[row] = atom.value[row];
      }
      result.means[row] = atoms.empty() ? part.moment / part.total : moment / mass;
      masses[row] = function.form.is_normalised ? mass : 1;
      return true;
    });
    if (needs_more) steps *= 2;
  }
  return masses;
}

}  // namespace mixwell::prediction
