#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "base/archive.hpp"
#include "mixwell/target.hpp"

namespace mixwell::numerics {

// A square root S of a covariance S' S: in full, or only its diagonal in many dimensions.
class Spread {
 public:
  static constexpr std::size_t max_full_dimension = 128;

  // To be restored.
  Spread() = default;
  explicit Spread(Values scales);
  // `rows` must be upper triangular.
  Spread(std::size_t dimension, std::vector<double> rows)
      : dimension_(dimension), rows_(std::move(rows)) {}

  [[nodiscard]] bool is_full() const { return rows_.size() != dimension_; }
  [[nodiscard]] Values entries() const { return rows_; }

  // out = S' z, which has the covariance if z is standard normal; for one z or several in a row.
  void colour(Values z, MutableValues out) const;

  // Scales the output by `factor` along the input `z`, given `coloured` = S' z. This needs the full
  // form, and leaves it no longer triangular.
  void stretch(Values z, Values coloured, double factor);

  // While S is triangular: the spread whose colour undoes this one's, and log det S.
  [[nodiscard]] Spread inverse() const;
  [[nodiscard]] double log_volume() const;

  void persist(base::Archive& archive) { archive(dimension_, rows_); }

 private:
  std::size_t dimension_ = 0;
  std::vector<double> rows_;
};

// The running mean and covariance of points, by Welford's method.
class Moments {
 public:
  Moments(std::size_t dimension, bool is_full);
  explicit Moments(std::size_t dimension)
      : Moments(dimension, dimension <= Spread::max_full_dimension) {}

  void add(Values point);
  void clear();

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] Values mean() const { return mean_; }
  [[nodiscard]] double variance(std::size_t i) const;

  // Of `weight` times the covariance, plus `prior_weight` times that of `prior`. Empty unless the
  // result is positive definite.
  [[nodiscard]] std::optional<Spread> spread(double weight = 1, const Spread* prior = nullptr,
                                             double prior_weight = 0) const;

  void persist(base::Archive& archive) { archive(count_, mean_, products_); }

 private:
  [[nodiscard]] bool is_full() const { return products_.size() != mean_.size(); }

  std::size_t count_ = 0;
  std::vector<double> mean_, offset_, products_;
};

}  // namespace mixwell::numerics
