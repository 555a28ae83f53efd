// The table of kernels, and those that are built on dense.hpp alone. The adjoints are from Giles
// (2008), "Collected matrix derivative results".

#include "compiler/runtime/kernels.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>
#include <tuple>

#include "compiler/runtime/blocked.hpp"
#include "compiler/runtime/data_products.hpp"

namespace mixwell::runtime {
namespace {

template <bool Transposed>
View oriented(const View& a) {
  return Transposed ? a.transposed() : a;
}

template <bool Transposed>
void multiply(const Array* arguments) {
  const Array &a = arguments[0], &b = arguments[1], &c = arguments[2];
  set_zero(values(c));
  add_large_product(values(c), oriented<Transposed>(values(a)), values(b));
}

template <bool Transposed>
void reverse_multiply(const Array* arguments) {
  const Array &a = arguments[0], &b = arguments[1], &c = arguments[2];
  if (a.adjoint) {
    add_large_product(oriented<Transposed>(adjoints(a)), adjoints(c), values(b).transposed());
  }
  if (b.adjoint) add_large_product(adjoints(b), oriented<!Transposed>(values(a)), adjoints(c));
}

void add_lower_triangle(const View& target, const View& source) {
  share_columns(target, [&](Index first, Index count) {
    for (Index j = first; j < first + count; ++j) {
      for (Index i = j; i < target.rows; ++i) target(i, j) += source(i, j);
    }
  });
}

// Visits each element in some columns below the diagonal, and its mirror image. Row by row, since
// both then come from few cache lines.
template <class Visit>
void for_each_mirrored(View a, Index first, Index count, Visit visit) {
  for (Index i = first + 1; i < a.rows; ++i) {
    const Index end = std::min(i, first + count);
    for (Index j = first; j < end; ++j) visit(a(i, j), a(j, i));
  }
}

// Some columns, from the diagonal of the first one down.
View lower_columns(const View& a, Index first, Index count) {
  return a.block(first, first, a.rows - first, count);
}

void self_multiply(const Array* arguments) {
  const View a = values(arguments[0]), c = values(arguments[1]);
  set_zero(c);
  add_lower_product(c, 1, a, a.transposed());
  share_columns(c, [&](Index first, Index count) {
    for_each_mirrored(c, first, count, [](double below, double& above) { above = below; });
  });
}

void reverse_self_multiply(const Array* arguments) {
  const Array& a = arguments[0];
  if (!a.adjoint) return;
  const View c = adjoints(arguments[1]);
  share_columns(c, [&](Index first, Index count) {
    for_each_mirrored(c, first, count,
                      [](double& below, double& above) { above = below += above; });
    for (Index j = first; j < first + count; ++j) c(j, j) *= 2;
  });
  add_product(adjoints(a), 1, c, values(a));
}

// NaN counts as the largest.
void keep_larger(double& largest, double x) {
  if (x <= largest) [[likely]]
    return;
  if (!std::isnan(largest)) largest = x;
}

void cholesky(const Array* arguments) {
  const View a = values(arguments[0]), factor = values(arguments[1]);
  double& asymmetry = *arguments[2].values = 0;
  std::mutex mutex;
  share_columns(a, [&](Index first, Index count) {
    double largest = 0;
    for_each_mirrored(a, first, count, [&](double below, double above) {
      keep_larger(largest, std::abs(below - above));
    });
    copy(lower_columns(a, first, count), lower_columns(factor, first, count));
    if (largest == 0) return;
    const std::scoped_lock lock(mutex);
    keep_larger(asymmetry, largest);
  });
  factor_cholesky(factor);
}

void reverse_cholesky_kernel(const Array* arguments) {
  const Array &a = arguments[0], &factor = arguments[1];
  if (!a.adjoint) return;
  reverse_cholesky(values(factor), adjoints(factor));
  share_columns(values(a), [&](Index first, Index count) {
    add_scaled(lower_columns(adjoints(a), first, count), 1,
               lower_columns(adjoints(factor), first, count));
  });
}

template <bool Transposed>
void solve_with_lower(const View& l, const View& x) {
  Transposed ? solve_upper(l.transposed(), x) : solve_lower(l, x);
}

template <bool Transposed>
void lower_solve(const Array* arguments) {
  copy(values(arguments[1]), values(arguments[2]));
  solve_with_lower<Transposed>(values(arguments[0]), values(arguments[2]));
}

template <bool Transposed>
void reverse_lower_solve(const Array* arguments) {
  const Array &l = arguments[0], &b = arguments[1], &x = arguments[2];
  solve_with_lower<!Transposed>(values(l), adjoints(x));
  if (b.adjoint) add_scaled(adjoints(b), 1, adjoints(x));
  if (!l.adjoint) return;
  const View left = Transposed ? values(x) : adjoints(x);
  const View right = Transposed ? adjoints(x) : values(x);
  if (x.columns == 1) {
    return share_columns(values(l), [=, of_l = adjoints(l)](Index first, Index count) {
      for (Index j = first; j < first + count; ++j) {
        add_scaled(lower_columns(of_l, j, 1), -right(j, 0), left.some_rows(j, left.rows - j));
      }
    });
  }
  thread_local Scratch scratch;
  const View product = scratch.zeros(l.rows, l.rows);
  add_lower_product(product, -1, left, right.transposed());
  add_lower_triangle(adjoints(l), product);
}

// The last two arguments of both kernels that use an LU factorisation.
Lu stored_lu(const Array* arguments) { return {values(arguments[3]), arguments[4].values}; }

Lu factored(const Array* arguments) {
  const Lu lu = stored_lu(arguments);
  copy(values(arguments[0]), lu.factors);
  lu.factor();
  return lu;
}

void solve(const Array* arguments) {
  copy(values(arguments[1]), values(arguments[2]));
  factored(arguments).solve(values(arguments[2]));
}

void reverse_solve(const Array* arguments) {
  const Array &a = arguments[0], &b = arguments[1], &x = arguments[2];
  stored_lu(arguments).solve_transposed(adjoints(x));
  if (b.adjoint) add_scaled(adjoints(b), 1, adjoints(x));
  if (a.adjoint) add_product(adjoints(a), -1, adjoints(x), values(x).transposed());
}

void determinant(const Array* arguments) {
  const Lu lu = factored(arguments);
  double value = 1, log_magnitude = 0;
  for (Index i = 0; i < lu.factors.rows; ++i) {
    value *= static_cast<Index>(lu.pivots[i]) == i ? lu.factors(i, i) : -lu.factors(i, i);
    log_magnitude += std::log(std::abs(lu.factors(i, i)));
  }
  *arguments[1].values = value;
  *arguments[2].values = log_magnitude;
}

void reverse_determinant(const Array* arguments) {
  const Array &a = arguments[0], &value = arguments[1], &log_magnitude = arguments[2];
  // The value may have overflowed where only its log is used.
  const double scale =
      *log_magnitude.adjoint + (*value.adjoint == 0 ? 0 : *value.adjoint * *value.values);
  if (!a.adjoint || scale == 0) return;
  thread_local Scratch scratch;
  const View inverse = scratch.zeros(a.rows, a.rows);
  for (Index i = 0; i < a.rows; ++i) inverse(i, i) = 1;
  stored_lu(arguments).solve(inverse.transposed());
  add_scaled(adjoints(a), scale, inverse);
}

// exp(a) by scaling, a Taylor series and squaring. With a `direction`, the result has twice the
// columns, and the second half is the derivative that way (Al-Mohy and Higham 2009).
View exponential(const View& a, const View* direction) {
  // The first term left out is below rounding error for a matrix of this norm.
  constexpr int kDegree = 14;
  constexpr double kLargestNorm = 0.5;
  const Index n = a.rows;
  double norm = 0;
  for (Index j = 0; j < n; ++j) {
    double sum = 0;
    for (Index i = 0; i < n; ++i) sum += std::abs(a(i, j));
    norm = std::max(norm, sum);
  }
  const int squarings = norm > kLargestNorm && std::isfinite(norm) ? std::ilogb(norm) + 2 : 0;

  thread_local Scratch first, second;
  View result = first.zeros(n, direction ? 2 * n : n);
  View next = second.matrix(n, result.columns);
  const auto multiply_by = [&](double scale, const View& factor, const View* its_derivative) {
    set_zero(next);
    add_product(next, scale, factor, result);
    if (direction) {
      add_product(next.some_columns(n, n), scale, *its_derivative, result.some_columns(0, n));
    }
    std::swap(result, next);
  };
  const auto add_identity = [&] {
    for (Index i = 0; i < n; ++i) result(i, i) += 1;
  };
  const double shrink = std::ldexp(1.0, -squarings);
  for (int k = kDegree; k > 0; --k) {
    add_identity();
    multiply_by(shrink / k, a, direction);
  }
  add_identity();
  for (int k = 0; k < squarings; ++k) {
    const View derivative = result.some_columns(result.columns - n, n);
    multiply_by(1, result.some_columns(0, n), &derivative);
  }
  return result;
}

void matrix_exp(const Array* arguments) {
  copy(exponential(values(arguments[0]), nullptr), values(arguments[1]));
}

void reverse_matrix_exp(const Array* arguments) {
  const Array& a = arguments[0];
  if (!a.adjoint) return;
  thread_local Scratch scratch;
  const View direction = adjoints(arguments[1]);
  const View both = exponential(scratch.copy_of(values(a).transposed()), &direction);
  add_scaled(adjoints(a), 1, both.some_columns(a.rows, a.rows));
}

void ascending_order(const Array* arguments) {
  const double* x = arguments[0].values;
  double *first = arguments[1].values, *last = first + arguments[1].rows;
  std::iota(first, last, 1.0);
  // NaN goes last, so that the order is total.
  const auto key = [x](double position) {
    const double value = x[static_cast<Index>(position) - 1];
    return std::tuple(std::isnan(value), std::isnan(value) ? 0 : value, position);
  };
  std::sort(first, last, [&](double a, double b) { return key(a) < key(b); });
}

constexpr Kernel kKernels[] = {
    {"multiply_kernel", 1, multiply<false>, reverse_multiply<false>},
    {"transposed_multiply_kernel", 1, multiply<true>, reverse_multiply<true>},
    {"self_multiply_kernel", 1, self_multiply, reverse_self_multiply},
    {"cholesky_kernel", 2, cholesky, reverse_cholesky_kernel},
    {"lower_solve_kernel", 1, lower_solve<false>, reverse_lower_solve<false>},
    {"transposed_lower_solve_kernel", 1, lower_solve<true>, reverse_lower_solve<true>},
    {"solve_kernel", 3, solve, reverse_solve},
    {"determinant_kernel", 4, determinant, reverse_determinant},
    {"matrix_exp_kernel", 1, matrix_exp, reverse_matrix_exp},
    {"ascending_order_kernel", 1, ascending_order, no_derivative},
    {"symmetric_eigen_kernel", 2, symmetric_eigen, reverse_symmetric_eigen},
    {"fourier_kernel", 2, fourier, reverse_fourier},
    {"real_eigen_kernel", 4, real_eigen, no_derivative},
    {"complex_eigen_kernel", 4, complex_eigen, no_derivative},
    {"hermitian_eigen_kernel", 3, hermitian_eigen, no_derivative},
    {"complex_schur_kernel", 4, complex_schur, no_derivative},
    {"real_svd_kernel", 3, real_svd, no_derivative},
    {"complex_svd_kernel", 5, complex_svd, no_derivative},
};

}  // namespace

std::span<const Kernel> kernels() { return kKernels; }

}  // namespace mixwell::runtime
