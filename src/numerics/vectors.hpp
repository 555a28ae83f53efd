#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "mixwell/target.hpp"

namespace mixwell::numerics {

using Vector = std::vector<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double half_log_two_pi = 0.91893853320467274;

// Vectors of one length, laid one after another.
class Rows {
 public:
  Rows() = default;
  Rows(std::size_t count, std::size_t width)
      : count_(count), width_(width), values_(count * width) {}
  static Rows diagonal(Values elements);

  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  MutableValues operator[](std::size_t row) { return {values_.data() + row * width_, width_}; }
  Values operator[](std::size_t row) const { return {values_.data() + row * width_, width_}; }
  [[nodiscard]] MutableValues all() { return values_; }
  [[nodiscard]] Values all() const { return values_; }

  void add(Values row) {
    values_.insert(values_.end(), row.begin(), row.end());
    ++count_;
  }
  void reserve(std::size_t count) { values_.reserve(count * width_); }
  void truncate(std::size_t count) {
    count_ = count;
    values_.resize(count * width_);
  }
  // The sum of the leading rows, each times its weight.
  void combine(Values weights, MutableValues sum) const;
  // The inner product of each row with a vector.
  void project(Values vector, MutableValues products) const;

 private:
  std::size_t count_ = 0, width_ = 0;
  Vector values_;
};

double dot(Values a, Values b);
// y += factor * x.
void add_scaled(MutableValues y, double factor, Values x);
// result = origin + distance * direction.
void move_along(Values origin, double distance, Values direction, MutableValues result);
Vector moved(Values origin, double distance, Values direction);
void scale(MutableValues values, double factor);
double largest_magnitude(Values values);

double mean(Values values);
// Divides by the count.
double variance(Values values);
double log_sum_exp(Values values);

}  // namespace mixwell::numerics
