#pragma once

#include <cstddef>

#include "numerics/fused.hpp"

// Compiles a function for the baseline and for AVX2 with FMA; the loader picks one. Such functions
// must not throw. Sanitizers start too late for the loader's choice.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__clang__)  // Clang cannot clone templates
#define MIXWELL_VECTORISED [[gnu::target_clones("arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define MIXWELL_VECTORISED MIXWELL_FUSED
#endif

namespace mixwell::numerics::simd {

constexpr std::size_t lanes = 4;

// Lanes of doubles at any address, so a sum's order never depends on where its terms lie.
#if defined(__x86_64__)
using Pack [[gnu::vector_size(lanes * sizeof(double)), gnu::aligned(8), gnu::may_alias]] = double;
#else
// In halves, since GCC keeps a vector that is wider than a register in memory.
struct [[gnu::may_alias]] Pack {
  using Half [[gnu::vector_size(lanes / 2 * sizeof(double)), gnu::aligned(8)]] = double;
  Half low, high;

  double operator[](std::size_t i) const { return i < lanes / 2 ? low[i] : high[i - lanes / 2]; }
  friend Pack operator+(Pack a, Pack b) { return {a.low + b.low, a.high + b.high}; }
  friend Pack operator*(Pack a, Pack b) { return {a.low * b.low, a.high * b.high}; }
  friend Pack operator*(double a, Pack b) { return {a * b.low, a * b.high}; }
  void operator+=(Pack other) { *this = *this + other; }
  void operator-=(Pack other) { *this = {low - other.low, high - other.high}; }
};
#endif

inline Pack& at(double* values) { return *reinterpret_cast<Pack*>(values); }
inline const Pack& at(const double* values) { return *reinterpret_cast<const Pack*>(values); }

inline double sum(const Pack& pack) { return (pack[0] + pack[2]) + (pack[1] + pack[3]); }

// The smallest whole number of packs that holds `count` values, in values.
constexpr std::size_t padded(std::size_t count) { return (count + lanes - 1) / lanes * lanes; }

// For use inside MIXWELL_VECTORISED functions.
inline double dot(const double* a, const double* b, std::size_t count) {
  Pack s0{}, s1{}, s2{}, s3{};
  std::size_t i = 0;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    s0 += at(a + i) * at(b + i);
    s1 += at(a + i + lanes) * at(b + i + lanes);
    s2 += at(a + i + 2 * lanes) * at(b + i + 2 * lanes);
    s3 += at(a + i + 3 * lanes) * at(b + i + 3 * lanes);
  }
  for (; i + lanes <= count; i += lanes) s0 += at(a + i) * at(b + i);
  double total = sum((s0 + s1) + (s2 + s3));
  for (; i < count; ++i) total += a[i] * b[i];
  return total;
}

// Likewise.
inline double total(const double* values, std::size_t count) {
  Pack s0{}, s1{}, s2{}, s3{};
  std::size_t i = 0;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    s0 += at(values + i);
    s1 += at(values + i + lanes);
    s2 += at(values + i + 2 * lanes);
    s3 += at(values + i + 3 * lanes);
  }
  double result = sum((s0 + s1) + (s2 + s3));
  for (; i < count; ++i) result += values[i];
  return result;
}

// y += factor * x, likewise.
inline void add_scaled(double* y, double factor, const double* x, std::size_t count) {
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) at(y + i) += factor * at(x + i);
  for (; i < count; ++i) y[i] += factor * x[i];
}

// out = the sum over j of weights[j] times row j of a `count` by `width` matrix, likewise.
inline void combine_rows(const double* rows, std::size_t count, std::size_t width,
                         const double* weights, double* out) {
  std::size_t i = 0;
  for (; i + 4 * lanes <= width; i += 4 * lanes) {
    Pack s0{}, s1{}, s2{}, s3{};
    for (std::size_t j = 0; j < count; ++j) {
      const double* row = rows + j * width + i;
      s0 += weights[j] * at(row);
      s1 += weights[j] * at(row + lanes);
      s2 += weights[j] * at(row + 2 * lanes);
      s3 += weights[j] * at(row + 3 * lanes);
    }
    at(out + i) = s0;
    at(out + i + lanes) = s1;
    at(out + i + 2 * lanes) = s2;
    at(out + i + 3 * lanes) = s3;
  }
  for (; i + lanes <= width; i += lanes) {
    Pack total{};
    for (std::size_t j = 0; j < count; ++j) total += weights[j] * at(rows + j * width + i);
    at(out + i) = total;
  }
  for (; i < width; ++i) {
    double total = 0;
    for (std::size_t j = 0; j < count; ++j) total += weights[j] * rows[j * width + i];
    out[i] = total;
  }
}

}  // namespace mixwell::numerics::simd
