#include "numerics/moments.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/matrices.hpp"
#include "numerics/simd.hpp"

namespace mixwell::numerics {

Spread::Spread(Values scales) : dimension_(scales.size()), rows_(scales.begin(), scales.end()) {
  if (dimension_ > max_full_dimension) return;
  rows_.assign(dimension_ * dimension_, 0);
  for (std::size_t i = 0; i < dimension_; ++i) rows_[i * dimension_ + i] = scales[i];
}

MIXWELL_VECTORISED void Spread::colour(Values z, MutableValues out) const {
  for (std::size_t start = 0; start < z.size(); start += dimension_) {
    if (is_full()) {
      simd::combine_rows(rows_.data(), dimension_, dimension_, &z[start], &out[start]);
    } else {
      for (std::size_t i = 0; i < dimension_; ++i) out[start + i] = rows_[i] * z[start + i];
    }
  }
}

MIXWELL_VECTORISED void Spread::stretch(Values z, Values coloured, double factor) {
  const double gain = (factor - 1) / simd::dot(z.data(), z.data(), dimension_);
  for (std::size_t i = 0; i < dimension_; ++i) {
    simd::add_scaled(&rows_[i * dimension_], gain * z[i], coloured.data(), dimension_);
  }
}

Spread Spread::inverse() const {
  std::vector<double> rows(rows_.size());
  for (std::size_t i = dimension_; i-- > 0;) {
    if (!is_full()) {
      rows[i] = 1 / rows_[i];
      continue;
    }
    double* row = &rows[i * dimension_];
    row[i] = 1 / rows_[i * dimension_ + i];
    for (std::size_t k = i + 1; k < dimension_; ++k) {
      simd::add_scaled(row, -row[i] * rows_[i * dimension_ + k], &rows[k * dimension_], dimension_);
    }
  }
  return {dimension_, std::move(rows)};
}

double Spread::log_volume() const {
  double total = 0;
  for (std::size_t i = 0; i < dimension_; ++i) {
    total += std::log(rows_[is_full() ? i * dimension_ + i : i]);
  }
  return total;
}

Moments::Moments(std::size_t dimension, bool is_full)
    : mean_(dimension),
      offset_(dimension),
      products_(is_full ? dimension * dimension : dimension) {}

MIXWELL_VECTORISED void Moments::add(Values point) {
  const std::size_t dimension = mean_.size();
  const double share = 1 / static_cast<double>(++count_);
  for (std::size_t i = 0; i < dimension; ++i) offset_[i] = point[i] - mean_[i];
  simd::add_scaled(mean_.data(), share, offset_.data(), dimension);
  for (std::size_t i = 0; i < dimension; ++i) {
    if (is_full()) {
      simd::add_scaled(&products_[i * dimension], (1 - share) * offset_[i], offset_.data(),
                       dimension);
    } else {
      products_[i] += (1 - share) * offset_[i] * offset_[i];
    }
  }
}

void Moments::clear() {
  count_ = 0;
  std::ranges::fill(mean_, 0.0);
  std::ranges::fill(products_, 0.0);
}

double Moments::variance(std::size_t i) const {
  return products_[is_full() ? i * mean_.size() + i : i] / static_cast<double>(count_);
}

std::optional<Spread> Moments::spread(double weight, const Spread* prior,
                                      double prior_weight) const {
  const std::size_t dimension = mean_.size();
  std::vector<double> entries = products_;
  for (double& entry : entries) entry *= weight / static_cast<double>(count_);
  if (is_full()) {
    if (prior != nullptr) add_gram_matrix(entries, prior_weight, prior->entries(), dimension);
    if (!factor_cholesky(entries, dimension)) return std::nullopt;
    return Spread(dimension, std::move(entries));
  }
  for (std::size_t i = 0; i < dimension; ++i) {
    if (prior != nullptr) entries[i] += prior_weight * std::pow(prior->entries()[i], 2);
    entries[i] = std::sqrt(entries[i]);
    if (!std::isnormal(entries[i])) return std::nullopt;
  }
  return Spread(dimension, std::move(entries));
}

}  // namespace mixwell::numerics
