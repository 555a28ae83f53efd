#pragma once

// Dense linear algebra on the widest vector instructions of the processor that it runs on.

#include <cstddef>
#include <cstdint>
#include <vector>

namespace mixwell::runtime {

using Index = std::int64_t;

// Elements in someone else's memory. One of the strides is 1 or -1.
struct View {
  double* data;
  Index rows, columns, row_stride, column_stride;

  double& operator()(Index i, Index j) const { return data[i * row_stride + j * column_stride]; }

  [[nodiscard]] View block(Index i, Index j, Index height, Index width) const {
    return {data + i * row_stride + j * column_stride, height, width, row_stride, column_stride};
  }
  [[nodiscard]] View some_rows(Index i, Index height) const { return block(i, 0, height, columns); }
  [[nodiscard]] View some_columns(Index j, Index width) const { return block(0, j, rows, width); }
  [[nodiscard]] View transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  [[nodiscard]] View upside_down() const {
    return {data + (rows - 1) * row_stride, rows, columns, -row_stride, column_stride};
  }
  [[nodiscard]] View mirrored() const { return transposed().upside_down().transposed(); }
  [[nodiscard]] bool empty() const { return rows == 0 || columns == 0; }
};

inline View column_major(double* data, Index rows, Index columns) {
  return {data, rows, columns, 1, rows};
}

// Memory that only grows, so that a thread_local one soon stops allocating.
class Scratch {
 public:
  // Its elements are arbitrary, and it lasts until the next call.
  View matrix(Index rows, Index columns);
  View zeros(Index rows, Index columns);
  View copy_of(const View& source);

 private:
  std::vector<double> storage_;
};

// The target is one run of memory.
void set_zero(const View& target);
void copy(const View& source, const View& target);
// target += scale * source
void add_scaled(const View& target, double scale, const View& source);
// target += scale * a * b. The target overlaps neither factor.
void add_product(const View& target, double scale, const View& a, const View& b);

enum class Diagonal : std::uint8_t { Stored, Unit };

// Overwrite x with inverse(t) * x, reading one triangle of t.
void solve_lower(const View& t, const View& x, Diagonal diagonal = Diagonal::Stored);
void solve_upper(const View& t, const View& x, Diagonal diagonal = Diagonal::Stored);

// Overwrites a with its Cholesky factor, reading the lower triangle alone. If a is not positive
// definite, the last element of the factor is NaN or zero.
void factor_cholesky(const View& a);
// Turns the adjoint of a factor into that of the lower triangle of the matrix factored.
void reverse_cholesky(const View& factor, const View& adjoint);

// An LU factorisation with partial pivoting. Row i was exchanged with row pivots[i].
struct Lu {
  View factors;
  double* pivots;

  // Factors the matrix that `factors` holds.
  void factor() const;
  void solve(const View& x) const;
  void solve_transposed(const View& x) const;
};

}  // namespace mixwell::runtime
