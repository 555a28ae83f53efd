#pragma once

#include <vector>

namespace mixwell::passes {

// A row of coefficients c, which stands for weight * (c . a)^2.
struct WeightedRow {
  double weight;
  std::vector<double> coefficients;
};

// Rows with the same total for every a: first the weighted mean, then one for each column, of a
// triangular factor of the deviations. A row that adds nothing has weight zero. Centring and an
// orthogonal factor keep the digits that raw moments would cancel. No weight may be negative.
// `rows` is empty, or holds the result for earlier rows, which these then join.
void condense(std::vector<std::vector<double>> columns, const std::vector<double>& weights,
              std::vector<WeightedRow>& rows);

}  // namespace mixwell::passes
