#include "numerics/matrices.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <algorithm>
#include <cmath>

namespace mixwell::numerics {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// Keeps covariances of few draws invertible, and bounds the stretches.
constexpr double ridge = 1e-7;

// Eigen lays matrices column after column, so each row becomes a column.
MatrixXd columns_of(Values rows, std::size_t width) {
  return Eigen::Map<const MatrixXd>(rows.data(), static_cast<Index>(width),
                                    static_cast<Index>(rows.size() / width));
}

MatrixXd product(const MatrixXd& a, const MatrixXd& b) { return a * b; }
MatrixXd gram(const MatrixXd& columns) { return product(columns, columns.transpose()); }

MatrixXd covariance(const MatrixXd& columns) {
  MatrixXd result = gram(columns) / static_cast<double>(columns.cols());
  result.diagonal().array() += ridge;
  return result;
}

// Eigenvalues that rounding has pushed below `floor` are raised to it.
struct Spectrum {
  Spectrum(const MatrixXd& symmetric, double floor) {
    const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(symmetric);
    values = solver.eigenvalues().cwiseMax(floor);
    vectors = solver.eigenvectors();
  }
  // R with R R' equal to the matrix raised to `exponent`.
  [[nodiscard]] MatrixXd root_of_power(double exponent) const {
    return vectors * values.array().pow(exponent / 2).matrix().asDiagonal();
  }

  VectorXd values;
  MatrixXd vectors;
};

MatrixXd side_by_side(const MatrixXd& a, const MatrixXd& b) {
  MatrixXd both(a.rows(), a.cols() + b.cols());
  both << a, b;
  return both;
}

std::vector<double> values_of(const MatrixXd& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

// Estimates the sum of (eigenvalue - 1)^2 over the covariance from products of distinct runs of
// draws, which unlike the sample covariance does not grow with the dimension by noise alone.
double distance_from_identity(const MatrixXd& columns) {
  constexpr Index runs = 4;
  const Index length = columns.cols() / runs;
  double squares = 0;
  for (Index run = 1; run < runs; ++run) {
    squares += product(columns.leftCols(run * length).transpose(),
                       columns.middleCols(run * length, length))
                   .squaredNorm();
  }
  const auto pairs = static_cast<double>(length * length * runs * (runs - 1)) / 2;
  const double trace = columns.squaredNorm() / static_cast<double>(columns.cols());
  return std::max(0.0, squares / pairs - 2 * trace + static_cast<double>(columns.rows()));
}

MatrixXd orthonormalised(const MatrixXd& columns) {
  return Eigen::HouseholderQR<MatrixXd>(columns).householderQ() *
         MatrixXd::Identity(columns.rows(), columns.cols());
}

// Weights on the columns that span about their leading singular vectors, by subspace iteration.
MatrixXd leading_weights(const MatrixXd& columns, Index count) {
  MatrixXd basis(columns.rows(), count);
  for (Index k = 0; k < count; ++k) basis.col(k) = columns.col(k * columns.cols() / count);
  const MatrixXd rows = columns.transpose();
  return orthonormalised(product(rows, product(columns, orthonormalised(product(rows, basis)))));
}

}  // namespace

void add_gram_matrix(MutableValues sum, double weight, Values rows, std::size_t width) {
  const auto size = static_cast<Index>(width);
  Eigen::Map<MatrixXd>(sum.data(), size, size) += weight * gram(columns_of(rows, width));
}

bool factor_cholesky(MutableValues matrix, std::size_t width) {
  const Eigen::LLT<MatrixXd> cholesky(columns_of(matrix, width));
  const MatrixXd lower = cholesky.matrixL();
  std::copy_n(lower.data(), matrix.size(), matrix.begin());
  return cholesky.info() == Eigen::Success && lower.allFinite();
}

Stretches symmetric_root(Values matrix, std::size_t width) {
  const MatrixXd square = columns_of(matrix, width);
  if (!square.allFinite() || (square - square.transpose()).cwiseAbs().maxCoeff() > 1e-6) return {};
  const Spectrum spectrum(square, 0);
  if (spectrum.values.minCoeff() == 0) return {};
  return {values_of(spectrum.vectors), values_of(spectrum.values.cwiseSqrt())};
}

PairedRows leading_combinations(const PairedRows& rows, std::size_t count, std::size_t width) {
  const MatrixXd x = columns_of(rows.points, width);
  const MatrixXd g = columns_of(rows.gradients, width);
  const auto size = static_cast<Index>(count);
  const MatrixXd weights =
      orthonormalised(side_by_side(leading_weights(x, size), leading_weights(g, size)));
  return {values_of(product(x, weights)), values_of(product(g, weights))};
}

Stretches balance_covariances(const PairedRows& rows, std::size_t width) {
  MatrixXd x = columns_of(rows.points, width);
  MatrixXd g = columns_of(rows.gradients, width);
  const bool spans_all = 2 * x.cols() >= x.rows();
  const MatrixXd basis = spans_all ? MatrixXd() : orthonormalised(side_by_side(x, g));
  if (!spans_all) {
    x = product(basis.transpose(), x);
    g = product(basis.transpose(), g);
  }
  // With Cov(g) = R R', the solution is R^-T (R' Cov(x) R)^(1/2) R^-1.
  const Spectrum of_gradients(covariance(g), ridge);
  const MatrixXd root = of_gradients.root_of_power(1);
  const Spectrum middle(product(root.transpose(), product(covariance(x), root)), ridge * ridge);
  const Spectrum solution(gram(product(of_gradients.root_of_power(-1), middle.root_of_power(0.5))),
                          ridge * ridge);
  const MatrixXd directions = spans_all ? solution.vectors : product(basis, solution.vectors);
  if (!directions.allFinite() || !solution.values.allFinite()) return {};

  Stretches stretches;
  for (Index low = 0, high = solution.values.size() - 1; low <= high;) {
    const Index next = solution.values[low] * solution.values[high] < 1 ? low++ : high--;
    stretches.factors.push_back(std::sqrt(solution.values[next]));
    const double* direction = directions.col(next).data();
    stretches.directions.insert(stretches.directions.end(), direction, direction + width);
  }
  return stretches;
}

std::vector<double> residual_difficulty(const Stretches& stretches,
                                        const std::vector<std::size_t>& ranks,
                                        const PairedRows& rows, std::size_t width) {
  const MatrixXd directions = columns_of(stretches.directions, width);
  const Eigen::ArrayXd factors = columns_of(stretches.factors, 1).transpose();
  std::vector<double> difficulties(ranks.size(), 1);
  // Distances below this are no more than chance, and cost nothing.
  const double noise = 0.2 + 0.05 * static_cast<double>(width);
  // Paths must span the widest directions, in steps that the stiffest ones allow.
  for (const auto& [values, exponent] :
       {std::pair(Values(rows.points), -1.0), std::pair(Values(rows.gradients), 1.0)}) {
    const MatrixXd columns = columns_of(values, width);
    const MatrixXd changes = (factors.pow(exponent) - 1).matrix().asDiagonal() *
                             product(directions.transpose(), columns);
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      const auto rank = static_cast<Index>(ranks[i]);
      const MatrixXd mapped = columns + product(directions.leftCols(rank), changes.topRows(rank));
      difficulties[i] *= std::pow(noise + distance_from_identity(mapped), 0.25);
    }
  }
  return difficulties;
}

}  // namespace mixwell::numerics
