#include "inference/samplers/hamiltonian/metric_window.hpp"

#include <algorithm>
#include <cmath>

namespace mixwell::samplers {
namespace {

using WindowSpan = std::span<const MetricWindow* const>;

constexpr std::size_t min_rows = 12;
constexpr std::size_t max_held_out_rows = 96;
constexpr std::size_t max_stored_values = 1 << 21;
// From this many points on, their variance is taken to be the target's.
constexpr std::size_t settled_rows = 120;
// Relative to a coordinate that has not moved, a scale whose steps are not lost to rounding.
constexpr double least_move = 1e-12;
// Of the coordinates that a chart leaves. Warm-up is too short to learn how more are correlated.
constexpr std::size_t most_others = 200;
// A richer metric must promise this much less work, as the promise is noisy.
constexpr double required_saving = 0.9;

std::vector<double> pooled_scales(WindowSpan windows, Values previous) {
  std::vector<double> scales(previous.begin(), previous.end());
  std::size_t count = 0;
  for (const MetricWindow* window : windows) count += window->points.count();
  for (std::size_t i = 0; i < scales.size(); ++i) {
    const auto [of_points, of_gradients] = pooled_variances(windows, i);
    const double sd = std::sqrt(of_points);
    double scale = std::sqrt(sd / std::sqrt(of_gradients));
    // A smooth target has scale <= sd. Edges of the support do not show in the gradient.
    if (count >= settled_rows || std::isinf(scale)) scale = std::min(scale, 3 * sd);
    if (std::isnormal(scale)) scales[i] = scale;
    if (sd == 0)
      scales[i] = std::max(scales[i], least_move * std::abs(windows[0]->points.mean()[i]));
  }
  return scales;
}

std::size_t stored_rows(const MetricWindow& window) {
  return window.rows.points.size() / window.dimension();
}

// About `count` rows, centred and scaled, and spread evenly between two fractions of each window.
numerics::PairedRows standardised(WindowSpan windows, double from, double to, std::size_t count,
                                  Values scales) {
  const std::size_t width = scales.size();
  numerics::PairedRows rows;
  for (const MetricWindow* window : windows) {
    const auto stored = static_cast<double>(stored_rows(*window));
    const auto first = static_cast<std::size_t>(from * stored);
    const std::size_t available = static_cast<std::size_t>(to * stored) - first;
    const std::size_t taken = std::min(available, (count + windows.size() - 1) / windows.size());
    const Values centre = window->points.mean();
    const Values mean_gradient = window->gradients.mean();
    std::size_t place = rows.points.size();
    rows.points.resize(place + taken * width);
    rows.gradients.resize(place + taken * width);
    for (std::size_t k = 0; k < taken; ++k) {
      const std::size_t start = (first + k * available / taken) * width;
      for (std::size_t i = 0; i < width; ++i, ++place) {
        rows.points[place] = (window->rows.points[start + i] - centre[i]) / scales[i];
        rows.gradients[place] = (window->rows.gradients[start + i] - mean_gradient[i]) * scales[i];
      }
    }
  }
  return rows;
}

// How a fit keeps within its allowance: by using only some rows, and by reducing those to a few
// combinations.
struct Plan {
  std::size_t rows = 0;
  std::size_t leading = 0;

  [[nodiscard]] double operations(std::size_t dimension) const {
    const std::size_t fitted = leading > 0 ? 2 * leading : rows;
    const auto span = static_cast<double>(std::min(dimension, 2 * fitted));
    const double per_value = 60 + 40 * static_cast<double>(leading);
    return 60 * std::pow(span, 3) +
           static_cast<double>(dimension) *
               (16 * static_cast<double>(fitted) * span + per_value * static_cast<double>(rows));
  }
};

Plan affordable_plan(std::size_t dimension, std::size_t rows, double allowance) {
  // Every direction is worth fewer rows, as long as they still span the space well.
  for (Plan plan{rows}; plan.rows >= std::min(rows, 3 * dimension); plan.rows = plan.rows * 3 / 4) {
    if (plan.operations(dimension) <= allowance) return plan;
  }
  for (; rows >= min_rows; rows = rows * 3 / 4) {
    for (const std::size_t leading : {32, 16, 8, 4, 2}) {
      const Plan plan{rows, leading};
      if (4 * leading <= std::min(rows, dimension) && plan.operations(dimension) <= allowance)
        return plan;
    }
  }
  return {};
}

std::size_t count_beyond(const numerics::Stretches& stretches, double threshold) {
  return std::ranges::count_if(stretches.factors,
                               [=](double f) { return std::max(f, 1 / f) >= threshold; });
}

// Weak stretches may be noise, and each costs time. Held-out rows say which are worth it.
double best_threshold(const numerics::Stretches& trial, const numerics::PairedRows& held_out,
                      std::size_t dimension, double gradient) {
  std::vector<double> thresholds{HUGE_VAL};
  std::vector<std::size_t> ranks{0};
  for (const double threshold : {4.0, 2.0, 1.4, 1.0}) {
    const std::size_t rank = count_beyond(trial, threshold);
    if (rank == ranks.back()) continue;
    thresholds.push_back(threshold);
    ranks.push_back(rank);
  }
  std::vector<double> work = numerics::residual_difficulty(trial, ranks, held_out, dimension);
  for (std::size_t i = 0; i < work.size(); ++i)
    work[i] *= step_operations(gradient, dimension, ranks[i]);
  work[0] *= required_saving;
  return thresholds[std::ranges::min_element(work) - work.begin()];
}

}  // namespace

void MetricWindow::add(Values point, Values gradient) {
  points.add(point);
  gradients.add(gradient);
  const std::size_t room = max_stored_values / point.size();
  if (room < min_rows) return;
  for (const auto& [stored, row] :
       {std::pair(&rows.points, point), std::pair(&rows.gradients, gradient)}) {
    if (stored->size() == room * row.size()) {
      stored->erase(stored->begin(),
                    stored->begin() + static_cast<std::ptrdiff_t>(room / 2 * row.size()));
    }
    stored->insert(stored->end(), row.begin(), row.end());
  }
}

void MetricWindow::clear() {
  points.clear();
  gradients.clear();
  rows.points.clear();
  rows.gradients.clear();
}

MetricWindow MetricWindow::thinned(std::size_t count) const {
  MetricWindow result(dimension());
  const std::size_t stored = stored_rows(*this);
  const std::size_t taken = std::min(count, stored);
  for (std::size_t k = 0; k < taken; ++k) {
    const std::size_t start = k * stored / taken * dimension();
    result.add({&rows.points[start], dimension()}, {&rows.gradients[start], dimension()});
  }
  return result;
}

std::pair<double, double> pooled_variances(WindowSpan windows, std::size_t coordinate) {
  double of_points = 0;
  double of_gradients = 0;
  double total = 0;
  for (const MetricWindow* window : windows) {
    const auto count = static_cast<double>(window->points.count());
    of_points += count * window->points.variance(coordinate);
    of_gradients += count * window->gradients.variance(coordinate);
    total += count;
  }
  return {of_points / total, of_gradients / total};
}

std::vector<double> misfits(WindowSpan windows) {
  std::vector<double> sums(windows[0]->dimension());
  double count = 0;
  for (const MetricWindow* window : windows) {
    const auto& [points, gradients] = window->rows;
    for (std::size_t start = 0; start < points.size(); start += sums.size(), ++count) {
      for (std::size_t i = 0; i < sums.size(); ++i) {
        const double excess = points[start + i] + gradients[start + i];
        sums[i] += excess * excess;
      }
    }
  }
  for (double& sum : sums) sum = sum < HUGE_VAL ? sum / count : HUGE_VAL;
  return sums;
}

double step_operations(double gradient, std::size_t dimension, std::size_t rank) {
  const double tree = 500 + 40 * static_cast<double>(dimension);
  return gradient + tree + Metric::operations(dimension, rank);
}

Metric estimate_metric(WindowSpan windows, const Metric& previous, MetricKind kind,
                       const Costs& costs) {
  const std::size_t dimension = previous.dimension();
  const std::vector<double> scales = pooled_scales(windows, previous.scales());
  std::size_t stored = 0;
  for (const MetricWindow* window : windows) stored += stored_rows(*window);
  if (kind == MetricKind::diagonal || dimension == 1 || stored < min_rows) return Metric(scales);
  const Plan plan = kind == MetricKind::dense ? Plan{stored}
                                              : affordable_plan(dimension, stored, costs.allowance);
  if (plan.rows == 0) return Metric(scales);
  const auto fit = [&](double fraction) {
    const numerics::PairedRows rows = standardised(windows, 0, fraction, plan.rows, scales);
    return numerics::balance_covariances(
        plan.leading > 0 ? numerics::leading_combinations(rows, plan.leading, dimension) : rows,
        dimension);
  };

  double threshold = 1;
  if (kind == MetricKind::automatic) {
    constexpr double training = 2.0 / 3;
    threshold =
        best_threshold(fit(training), standardised(windows, training, 1, max_held_out_rows, scales),
                       dimension, costs.gradient);
    if (std::isinf(threshold)) return Metric(scales);
  }
  const numerics::Stretches stretches = fit(1);
  return Metric(scales, stretches.directions,
                Values(stretches.factors).first(count_beyond(stretches, threshold)));
}

Metric estimate_metric_in_chart(WindowSpan windows, const Metric& previous, MetricKind kind,
                                const Costs& costs) {
  const std::size_t dimension = previous.dimension();
  const std::vector<double> each = misfits(windows);
  std::vector<std::size_t> others;
  for (std::size_t i = 0; i < dimension; ++i) {
    if (each[i] > 1) others.push_back(i);
  }
  if (kind != MetricKind::automatic || others.empty() || others.size() > most_others ||
      !Metric::is_sparse(dimension, others.size())) {
    return estimate_metric(windows, previous, kind, costs);
  }
  const auto pick = [&](const double* row) {
    std::vector<double> picked;
    for (const std::size_t i : others) picked.push_back(row[i]);
    return picked;
  };
  std::vector<MetricWindow> narrow(windows.size(), MetricWindow(others.size()));
  std::vector<const MetricWindow*> all;
  for (std::size_t chain = 0; chain < windows.size(); ++chain) {
    const auto& [points, gradients] = windows[chain]->rows;
    for (std::size_t start = 0; start < points.size(); start += dimension)
      narrow[chain].add(pick(&points[start]), pick(&gradients[start]));
    all.push_back(&narrow[chain]);
  }
  std::vector<double> scales = pooled_scales(windows, previous.scales());
  const Metric inner =
      estimate_metric(all, Metric(pick(scales.data())), kind,
                      {step_operations(costs.gradient, dimension, 0), costs.allowance});
  std::vector<double> directions(inner.rank() * dimension);
  for (std::size_t j = 0; j < others.size(); ++j) {
    scales[others[j]] = inner.scales()[j];
    for (std::size_t k = 0; k < inner.rank(); ++k)
      directions[k * dimension + others[j]] = inner.directions()[k * others.size() + j];
  }
  return Metric(scales, directions, inner.stretches());
}

}  // namespace mixwell::samplers
