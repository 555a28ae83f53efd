#pragma once

// Reals with more digits than a double.

#include <cmath>
#include <compare>
#include <limits>
#include <type_traits>

namespace mixwell::base {

// A double and what rounding to it lost, for about 100 bits in all (Dekker, 1971). It keeps no
// infinity: an overflow gives NaN.
class DoubleDouble {
 public:
  DoubleDouble(double value = 0) : high_(value) {}
  explicit operator double() const { return high_; }

  friend std::partial_ordering operator<=>(const DoubleDouble&, const DoubleDouble&) = default;

  friend DoubleDouble operator-(DoubleDouble a) { return {-a.high_, -a.low_}; }
  friend DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
    const DoubleDouble highs = exact_sum(a.high_, b.high_);
    return exact_sum(highs.high_, highs.low_ + (a.low_ + b.low_));
  }
  friend DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }
  friend DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
    const double product = a.high_ * b.high_;
    return exact_sum(product,
                     std::fma(a.high_, b.high_, -product) + (a.high_ * b.low_ + a.low_ * b.high_));
  }
  friend DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
    const double quotient = a.high_ / b.high_;
    return exact_sum(quotient, (a - b * quotient).high_ / b.high_);
  }
  friend DoubleDouble sqrt(DoubleDouble a) {
    const double root = std::sqrt(a.high_);
    return root == 0 ? a : exact_sum(root, (a - DoubleDouble(root) * root).high_ / (2 * root));
  }

  DoubleDouble& operator+=(DoubleDouble other) { return *this = *this + other; }
  DoubleDouble& operator-=(DoubleDouble other) { return *this = *this - other; }

 private:
  DoubleDouble(double high, double low) : high_(high), low_(low) {}

  static DoubleDouble exact_sum(double a, double b) {
    const double sum = a + b;
    const double b_part = sum - a;
    return {sum, (a - (sum - b_part)) + (b - b_part)};
  }

  double high_, low_ = 0;
};

// At least 64 bits. A long double has them in hardware only on x86: on Arm it is a plain double
// under macOS, and slow software under Linux.
using Extended =
    std::conditional_t<std::numeric_limits<long double>::digits == 64, long double, DoubleDouble>;

}  // namespace mixwell::base
