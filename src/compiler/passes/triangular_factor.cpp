#include "compiler/passes/triangular_factor.hpp"

#include <Eigen/Core>
#include <cmath>

namespace mixwell::passes {
namespace {

Eigen::Map<Eigen::VectorXd> as_vector(std::vector<double>& values) {
  return {values.data(), static_cast<Eigen::Index>(values.size())};
}

// Leaves the weighted deviations from the mean that it returns.
WeightedRow centre(std::vector<std::vector<double>>& columns, const std::vector<double>& weights) {
  const Eigen::Map<const Eigen::VectorXd> weight(weights.data(), std::ssize(weights));
  const Eigen::VectorXd root_weight = weight.cwiseSqrt();
  WeightedRow mean{weight.sum(), {}};
  for (std::vector<double>& values : columns) {
    auto column = as_vector(values);
    // Starting from one element makes the mean of a constant column exact.
    const double start = column[0];
    mean.coefficients.push_back(start +
                                weight.dot((column.array() - start).matrix()) / mean.weight);
    column = (column.array() - mean.coefficients.back()) * root_weight.array();
  }
  return mean;
}

// The deviations about a pooled mean are those about each of two means, and the gap between them.
void pool(const WeightedRow& mean, std::vector<std::vector<double>>& deviations,
          std::vector<WeightedRow>& rows) {
  const double share = mean.weight / (mean.weight + rows[0].weight);
  for (std::size_t k = 0; k < deviations.size(); ++k) {
    const double gap = mean.coefficients[k] - rows[0].coefficients[k];
    rows[0].coefficients[k] += share * gap;
    deviations[k].push_back(gap * std::sqrt(share * rows[0].weight));
    for (std::size_t i = 1; i < rows.size(); ++i) deviations[k].push_back(rows[i].coefficients[k]);
  }
  rows[0].weight += mean.weight;
}

}  // namespace

void condense(std::vector<std::vector<double>> columns, const std::vector<double>& weights,
              std::vector<WeightedRow>& rows) {
  const std::size_t width = columns.size();
  const WeightedRow nothing{0, std::vector<double>(width)};
  rows.resize(width + 1, nothing);
  const WeightedRow mean = centre(columns, weights);
  if (mean.weight == 0) return;
  if (rows[0].weight == 0) {
    rows[0] = mean;
  } else {
    pool(mean, columns, rows);
  }
  const auto column = [&](std::size_t k) { return as_vector(columns[k]); };
  std::vector<double> spreads(width);
  for (std::size_t k = 0; k < width; ++k) spreads[k] = column(k).norm();

  // Modified Gram-Schmidt, whose triangle is as accurate as Householder's (Bjorck and Paige, 1992).
  constexpr double rounding_noise = 1e-15;
  for (std::size_t k = 0; k < width; ++k) {
    WeightedRow& row = rows[k + 1] = nothing;
    const double norm = column(k).norm();
    if (norm <= rounding_noise * spreads[k]) continue;
    row.weight = 1;
    row.coefficients[k] = norm;
    column(k) /= norm;
    for (std::size_t later = k + 1; later < width; ++later) {
      row.coefficients[later] = column(k).dot(column(later));
      column(later) -= row.coefficients[later] * column(k);
    }
  }
}

}  // namespace mixwell::passes
