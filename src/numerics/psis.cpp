#include "numerics/psis.hpp"

#include <algorithm>
#include <cmath>

namespace mixwell::numerics {
namespace {

struct Pareto {
  double shape, scale;
};

// The mean of log(1 - theta x). Four factors share a logarithm where their product is in range.
double shape_given(double theta, Values ascending) {
  double sum = 0;
  std::size_t i = 0;
  const double reach = std::abs(theta * ascending.back());
  for (; reach > 1e-3 && reach < 1e70 && i + 4 <= ascending.size(); i += 4) {
    sum += std::log((1 - theta * ascending[i]) * (1 - theta * ascending[i + 1]) *
                    ((1 - theta * ascending[i + 2]) * (1 - theta * ascending[i + 3])));
  }
  for (; i < ascending.size(); ++i) sum += std::log1p(-theta * ascending[i]);
  return sum / static_cast<double>(ascending.size());
}

// Zhang and Stephens (2009), with the shape drawn a little towards one half.
Pareto fit_pareto(Values ascending) {
  const auto count = static_cast<double>(ascending.size());
  const double quartile = ascending[(ascending.size() + 2) / 4 - 1];
  Vector thetas(30 + static_cast<std::size_t>(std::sqrt(count)));
  Vector weights(thetas.size());
  for (std::size_t j = 0; j < thetas.size(); ++j) {
    const double place = (static_cast<double>(j) + 0.5) / static_cast<double>(thetas.size());
    thetas[j] = 1 / ascending.back() + (1 - 1 / std::sqrt(place)) / (3 * quartile);
    const double shape = shape_given(thetas[j], ascending);
    weights[j] = count * (std::log(-thetas[j] / shape) - shape - 1);
  }
  const double total = log_sum_exp(weights);
  for (double& weight : weights) weight = std::exp(weight - total);
  const double theta = dot(thetas, weights);
  const double shape = shape_given(theta, ascending);
  constexpr double prior_count = 10;
  return {(count * shape + prior_count / 2) / (count + prior_count), -shape / theta};
}

// The log ratios have zero as their largest.
double smooth_tail(MutableValues log_ratios, std::size_t length) {
  Vector ranked(log_ratios.begin(), log_ratios.end());
  const auto cut = ranked.end() - static_cast<std::ptrdiff_t>(length) - 1;
  std::nth_element(ranked.begin(), cut, ranked.end());
  // Weights that are equal but for rounding have no tail.
  if (*cut > -1e-6) return 0;
  const double threshold = std::max(*cut, std::log(std::numeric_limits<double>::min()));
  std::vector<std::pair<double, std::size_t>> tail;
  for (std::size_t i = 0; i < log_ratios.size(); ++i) {
    if (log_ratios[i] > threshold) tail.emplace_back(log_ratios[i], i);
  }
  if (tail.size() < 5) return infinity;
  std::sort(tail.begin(), tail.end());
  const double floor = std::exp(threshold);
  Vector excesses;
  for (const auto& [log_ratio, place] : tail) excesses.push_back(std::exp(log_ratio) - floor);
  const auto [shape, scale] = fit_pareto(excesses);
  if (!std::isfinite(shape + scale)) return infinity;
  for (std::size_t rank = 0; rank < tail.size(); ++rank) {
    const double share = (static_cast<double>(rank) + 0.5) / static_cast<double>(tail.size());
    const double quantile = scale * std::expm1(-shape * std::log1p(-share)) / shape;
    log_ratios[tail[rank].second] = std::min(0.0, std::log(floor + quantile));
  }
  return shape;
}

}  // namespace

double smooth_weights(MutableValues log_ratios, double efficiency) {
  const auto count = static_cast<double>(log_ratios.size());
  const double largest = std::ranges::max(log_ratios);
  for (double& ratio : log_ratios) ratio -= largest;
  const auto length =
      static_cast<std::size_t>(std::ceil(std::min(count / 5, 3 * std::sqrt(count / efficiency))));
  const double k = length < 5 ? infinity : smooth_tail(log_ratios, length);
  const double total = log_sum_exp(log_ratios);
  for (double& ratio : log_ratios) ratio -= total;
  return k;
}

double pareto_shape(Values ascending) { return fit_pareto(ascending).shape; }

double pareto_k_limit(std::size_t draws) { return std::min(0.7, 1 - 1 / std::log10(draws)); }

}  // namespace mixwell::numerics
