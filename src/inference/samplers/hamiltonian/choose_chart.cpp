#include "inference/samplers/hamiltonian/choose_chart.hpp"

#include <algorithm>
#include <cmath>

namespace mixwell::samplers {
namespace {

using Windows = std::vector<MetricWindow>;

constexpr std::size_t rows_for_all_chains = 160;

// Each chain's rows, passed through `change`, which may overwrite a point and its gradient.
template <class Change>
Windows changed(const Windows& windows, Change change) {
  Windows results;
  for (std::size_t chain = 0; chain < windows.size(); ++chain) {
    const std::size_t dimension = windows[chain].dimension();
    MetricWindow& result = results.emplace_back(dimension);
    numerics::PairedRows rows = windows[chain].rows;
    for (std::size_t start = 0; start < rows.points.size(); start += dimension) {
      const MutableValues point(&rows.points[start], dimension);
      const MutableValues gradient(&rows.gradients[start], dimension);
      change(chain, point, gradient);
      result.add(point, gradient);
    }
  }
  return results;
}

// A coordinate's variance times its gradient's is the square of the steps that it takes to cross
// its range: one if it is independent of the rest, and large for the scale of a funnel.
struct Dependence {
  // In a comparison, coordinates that a chart leaves alone cancel from this, however large.
  double log_product = 0;
  double worst = 0;
};

Dependence dependence(const Windows& windows) {
  std::vector<const MetricWindow*> all;
  for (const MetricWindow& window : windows) all.push_back(&window);
  Dependence found;
  for (std::size_t i = 0; i < windows[0].dimension(); ++i) {
    const auto [of_points, of_gradients] = pooled_variances(all, i);
    const double product = of_points * of_gradients;
    if (std::isnan(product)) return {HUGE_VAL, HUGE_VAL};
    if (product > 0) found.log_product += std::log(product);
    found.worst = std::max(found.worst, product);
  }
  return found;
}

// `cost` is that of a step with the chart, over that of one without. Any clear gain repays a chart
// that at most doubles it. A dearer one must also ease the worst coordinate, which sets the pace.
bool repays(const Dependence& with, const Dependence& without, double cost) {
  return with.log_product + (cost - 1) / 2 < without.log_product &&
         (cost <= 2 || with.worst * cost / 2 < without.worst);
}

}  // namespace

bool choose_chart(Kernels kernels, const GradientSettings& settings) {
  const std::size_t dimension = kernels[0]->metric().dimension();
  Windows present;
  for (const GradientKernel* kernel : kernels) {
    present.push_back(
        kernel->adaptation_state->window.thinned(1 + rows_for_all_chains / kernels.size()));
    if (present.back().points.count() == 0) return false;
  }
  const Windows plain =
      changed(present, [&](std::size_t chain, MutableValues point, MutableValues gradient) {
        kernels[chain]->leave_chart(point, gradient);
      });
  numerics::PairedRows all;
  for (const MetricWindow& window : plain) {
    all.points.insert(all.points.end(), window.rows.points.begin(), window.rows.points.end());
    all.gradients.insert(all.gradients.end(), window.rows.gradients.begin(),
                         window.rows.gradients.end());
  }
  const std::vector<double> fitted = settings.recentring->fit(all.points, all.gradients);
  const std::unique_ptr<Chart> chart = settings.recentring->chart(fitted);
  std::vector<double> x(dimension), x_gradient(dimension);
  const Windows recentred =
      changed(plain, [&](std::size_t /*chain*/, MutableValues point, MutableValues gradient) {
        std::ranges::copy(point, x.begin());
        std::ranges::copy(gradient, x_gradient.begin());
        chart->from_target(x, point);
        chart->pull_back(point, x_gradient, gradient);
      });

  const bool had_chart = kernels[0]->is_recentred();
  const double plain_step = step_operations(settings.gradient_operations, dimension, 0);
  const Dependence fresh = dependence(recentred);
  const bool wants_chart =
      repays(fresh, dependence(plain), 1 + settings.recentring->operations() / plain_step);
  if (!wants_chart && !had_chart) return false;
  // A new fit always suits its own rows a little better, and the change costs what was learned.
  const double least_gain = 1 + 0.05 * static_cast<double>(dimension);
  if (wants_chart && had_chart &&
      fresh.log_product + least_gain > dependence(present).log_product) {
    return false;
  }
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    kernels[i]->tune({.metric = Metric(std::vector(dimension, 1.0)),
                      .chart = wants_chart ? fitted : std::vector<double>{}});
    kernels[i]->adaptation_state->window = (wants_chart ? recentred : plain)[i];
  }
  return true;
}

}  // namespace mixwell::samplers
