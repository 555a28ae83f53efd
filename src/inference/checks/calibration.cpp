// The data against what is expected of them.
//
// Each draw groups the rows by its own expected values. Grouping them once, by the posterior means,
// would fault any model that shrinks: there a high mean owes something to a high observation.

#include <fmt/format.h>

#include "inference/checks/common.hpp"

namespace mixwell::checks {
namespace {

constexpr std::size_t most_calibration_groups = 10;
constexpr std::size_t rows_in_a_group = 8;

// Sums over the rows of a group. Each pair is of the data's residuals and of a replicate's.
struct Group {
  double rows = 0, expected = 0, squares = 0;
  std::array<double, 2> residuals{}, sizes{};
};

std::vector<Group> groups_of(const Outcome& outcome, std::size_t draw, std::size_t count) {
  const Vector& expected = outcome.expected[draw];
  Vector shares;
  while (shares.size() + 1 < count) {
    shares.push_back(static_cast<double>(shares.size() + 1) / static_cast<double>(count));
  }
  const Vector edges = quantiles(thinned(expected, 50 * most_calibration_groups), shares);
  std::vector<Group> groups(count);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    Group& group = groups[std::ranges::lower_bound(edges, expected[i]) - edges.begin()];
    ++group.rows;
    group.expected += expected[i];
    for (const std::size_t k : {0, 1}) {
      const double residual = (k == 0 ? outcome.values : outcome.replicates[draw])[i] - expected[i];
      group.residuals[k] += residual;
      group.sizes[k] += std::abs(residual);
      group.squares += residual * residual;
    }
  }
  return groups;
}

}  // namespace

std::optional<Check> check_calibration(const Comparison& comparison, const Judge& judge) {
  const Outcome& outcome = comparison.outcome;
  const std::size_t count =
      std::min(most_calibration_groups, outcome.values.size() / rows_in_a_group);
  if (outcome.expected.empty() || !outcome.bounds.empty() || count < 2) return {};
  const Range reach = Range().include(outcome.expected[0]);
  if (!(reach.low < reach.high)) return {};

  const std::size_t draws = outcome.expected.size();
  Table expected(count), observed(count), errors(count);
  Vector trends;
  double as_far = 1;
  for (std::size_t s = 0; s < draws; ++s) {
    double excess = 0, trend = 0;
    const std::vector<Group> groups = groups_of(outcome, s, count);
    for (std::size_t g = 0; g < count; ++g) {
      const auto& [rows, sum, squares, residuals, sizes] = groups[g];
      if (squares > 0)
        excess += (residuals[1] * residuals[1] - residuals[0] * residuals[0]) / squares;
      if (squares > 0) {
        trend += (static_cast<double>(2 * g + 1) - static_cast<double>(count)) * rows *
                 (sizes[1] - sizes[0]) / (sizes[1] + sizes[0]);
      }
      if (rows < least_rows) continue;
      expected[g].push_back(sum / rows);
      observed[g].push_back((sum + residuals[0]) / rows);
      errors[g].push_back(residuals[1] / rows);
    }
    as_far += excess >= 0 ? 1 : 0;
    trends.push_back(trend);
  }
  const double p_means = as_far / static_cast<double>(draws + 1);
  const double p_scatter = p_value_of(trends);

  Points points, intervals;
  Range view;
  Point worst{0, 0};
  double furthest = -1;
  for (std::size_t g = 0; g < count; ++g) {
    if (2 * expected[g].size() < draws) continue;
    const Point at = points.emplace_back(Point{mean_of(expected[g]), mean_of(observed[g])});
    const Vector q = quantiles(errors[g], {0.05, 0.95});
    intervals.insert(intervals.end(), {{at.x, at.x + q[0]}, {at.x, at.x + q[1]}, gap});
    view.include(at.y).include(at.x + q[0]).include(at.x + q[1]);
    if (const double far = std::abs(at.y - at.x) / (q[1] - q[0]); far > furthest) {
      furthest = far;
      worst = at;
    }
  }
  if (points.size() < 2) return {};

  Check check = comparison.begin("calibration", "Calibration");
  check.p_value = std::min(p_means, p_scatter);
  check.finding = judge.finding(*check.p_value);
  const double width = view.high - view.low;
  check.sentence =
      judge.finding(p_means) == Finding::agrees
          ? fmt::format("Rows that are expected to be low or high in {} are so on average ({}).",
                        outcome.name, p_text(p_means))
          : fmt::format(
                "The means of {} stray from what is expected ({}). Where the model expects "
                "{}, the data average {}.",
                outcome.name, p_text(p_means), number(worst.x, width), number(worst.y, width));
  if (judge.finding(p_scatter) != Finding::agrees) {
    check.sentence += fmt::format(
        " Where the expected value is {}, the data scatter more than the model allows ({}).",
        mean_of(trends) < 0 ? "high" : "low", p_text(p_scatter));
  }
  const Range across = Range{points.front().x, points.back().x}.padded(0.08);
  Panel panel{check_size,
              {across, "expected " + outcome.name},
              {view.padded(0.06), "mean " + outcome.name}};
  panel.add({{across.low, across.low}, {across.high, across.high}}, "faint dashed true");
  panel.add(std::move(intervals), "bold main");
  panel.add(std::move(points), "disc true", Glyph::dot);
  illustrate(check, {.legend = {{"data, in groups of rows", "disc true", Glyph::dot},
                                {"90% of replicates", "bold main"}},
                     .panels = {std::move(panel)}});
  return check;
}

}  // namespace mixwell::checks
