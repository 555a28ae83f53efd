#include "numerics/vectors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "numerics/simd.hpp"

namespace mixwell::numerics {

Rows Rows::diagonal(Values elements) {
  Rows rows(elements.size(), elements.size());
  for (std::size_t i = 0; i < elements.size(); ++i) rows[i][i] = elements[i];
  return rows;
}

MIXWELL_VECTORISED void Rows::combine(Values weights, MutableValues sum) const {
  simd::combine_rows(values_.data(), weights.size(), width_, weights.data(), sum.data());
}

MIXWELL_VECTORISED void Rows::project(Values vector, MutableValues products) const {
  for (std::size_t row = 0; row < products.size(); ++row) {
    products[row] = simd::dot(values_.data() + row * width_, vector.data(), vector.size());
  }
}

MIXWELL_VECTORISED double dot(Values a, Values b) {
  return simd::dot(a.data(), b.data(), a.size());
}

MIXWELL_VECTORISED void add_scaled(MutableValues y, double factor, Values x) {
  simd::add_scaled(y.data(), factor, x.data(), x.size());
}

MIXWELL_VECTORISED void move_along(Values origin, double distance, Values direction,
                                   MutableValues result) {
  for (std::size_t i = 0; i < origin.size(); ++i) result[i] = origin[i] + distance * direction[i];
}

Vector moved(Values origin, double distance, Values direction) {
  Vector result(origin.size());
  move_along(origin, distance, direction, result);
  return result;
}

void scale(MutableValues values, double factor) {
  for (double& value : values) value *= factor;
}

double largest_magnitude(Values values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

double mean(Values values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double variance(Values values) {
  const double centre = mean(values);
  double sum = 0;
  for (const double value : values) sum += (value - centre) * (value - centre);
  return sum / static_cast<double>(values.size());
}

double log_sum_exp(Values values) {
  const double largest = std::ranges::max(values);
  if (std::isinf(largest)) return largest;
  double sum = 0;
  for (const double value : values) sum += std::exp(value - largest);
  return largest + std::log(sum);
}

}  // namespace mixwell::numerics
