// Values of the rarer decompositions; the prelude supplies their derivatives. These are the solvers
// that Stan uses, so vectors come in the same order and with the same phases.

#include <Eigen/Eigenvalues>
#include <Eigen/SVD>
#include <algorithm>
#include <limits>

#include "compiler/runtime/kernels.hpp"

namespace mixwell::runtime {
namespace {

using Eigen::MatrixXcd;
using Eigen::MatrixXd;

Eigen::Map<MatrixXd> real_matrix(const Array& a) { return {a.values, a.rows, a.columns}; }

// A complex matrix is two arguments in a row.
MatrixXcd complex_matrix(const Array* parts) {
  MatrixXcd z(parts->rows, parts->columns);
  z.real() = real_matrix(parts[0]);
  z.imag() = real_matrix(parts[1]);
  return z;
}

void set_parts(const Array* parts, const MatrixXcd& z) {
  real_matrix(parts[0]) = z.real();
  real_matrix(parts[1]) = z.imag();
}

// Sets the outputs to NaN, which they stay if the solver fails, and tells whether to run it.
bool prepare(const Array* arguments, int inputs, int outputs) {
  for (const Array& output : std::span(arguments + inputs, outputs)) {
    real_matrix(output).fill(std::numeric_limits<double>::quiet_NaN());
  }
  return std::all_of(arguments, arguments + inputs, [](const Array& input) {
    return !values(input).empty() && real_matrix(input).allFinite();
  });
}

constexpr int kThin = Eigen::ComputeThinU | Eigen::ComputeThinV;

}  // namespace

void real_eigen(const Array* arguments) {
  if (!prepare(arguments, 1, 4)) return;
  const Eigen::EigenSolver<MatrixXd> solver(MatrixXd{real_matrix(arguments[0])});
  if (solver.info() != Eigen::Success) return;
  set_parts(arguments + 1, solver.eigenvectors());
  set_parts(arguments + 3, solver.eigenvalues());
}

void complex_eigen(const Array* arguments) {
  if (!prepare(arguments, 2, 4)) return;
  const Eigen::ComplexEigenSolver<MatrixXcd> solver(complex_matrix(arguments));
  if (solver.info() != Eigen::Success) return;
  set_parts(arguments + 2, solver.eigenvectors());
  set_parts(arguments + 4, solver.eigenvalues());
}

void hermitian_eigen(const Array* arguments) {
  if (!prepare(arguments, 2, 3)) return;
  const Eigen::SelfAdjointEigenSolver<MatrixXcd> solver(complex_matrix(arguments));
  if (solver.info() != Eigen::Success) return;
  set_parts(arguments + 2, solver.eigenvectors());
  real_matrix(arguments[4]) = solver.eigenvalues();
}

void complex_schur(const Array* arguments) {
  if (!prepare(arguments, 2, 4)) return;
  const Eigen::ComplexSchur<MatrixXcd> solver(complex_matrix(arguments));
  if (solver.info() != Eigen::Success) return;
  set_parts(arguments + 2, solver.matrixU());
  set_parts(arguments + 4, solver.matrixT());
}

void real_svd(const Array* arguments) {
  if (!prepare(arguments, 1, 3)) return;
  const Eigen::JacobiSVD<MatrixXd> solver(real_matrix(arguments[0]), kThin);
  real_matrix(arguments[1]) = solver.matrixU();
  real_matrix(arguments[2]) = solver.singularValues();
  real_matrix(arguments[3]) = solver.matrixV();
}

void complex_svd(const Array* arguments) {
  if (!prepare(arguments, 2, 5)) return;
  const Eigen::JacobiSVD<MatrixXcd> solver(complex_matrix(arguments), kThin);
  set_parts(arguments + 2, solver.matrixU());
  real_matrix(arguments[4]) = solver.singularValues();
  set_parts(arguments + 5, solver.matrixV());
}

}  // namespace mixwell::runtime
