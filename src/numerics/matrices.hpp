#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "mixwell/target.hpp"

// The decompositions that warm-up needs, on matrices laid row after row. They share one file
// because Eigen is slow to compile.
namespace mixwell::numerics {

// sum += weight * rows' rows.
void add_gram_matrix(MutableValues sum, double weight, Values rows, std::size_t width);

// Replaces a symmetric matrix by the upper triangular S with S' S equal to it. False unless it is
// finite and positive definite.
bool factor_cholesky(MutableValues matrix, std::size_t width);

// The symmetric map that scales each of some orthonormal directions.
struct Stretches {
  std::vector<double> directions;
  std::vector<double> factors;
};

// Empty unless the matrix is symmetric and positive definite.
Stretches symmetric_root(Values matrix, std::size_t width);

// Points and their gradients, each row after row and centred.
struct PairedRows {
  std::vector<double> points, gradients;
};

// Twice `count` combinations of the rows, which keep about the `count` directions in which the
// points vary most, and as many for the gradients.
PairedRows leading_combinations(const PairedRows& rows, std::size_t count, std::size_t width);

// The square root of the S that solves S Cov(gradients) S = Cov(points), within the span of the
// rows. The strongest stretches come first, whether up or down.
Stretches balance_covariances(const PairedRows& rows, std::size_t width);

// For each rank, a measure of the leapfrog steps that an independent draw takes once that many of
// the stretches are undone, judged from other rows. These must come in four equal runs that are
// nearly independent.
std::vector<double> residual_difficulty(const Stretches& stretches,
                                        const std::vector<std::size_t>& ranks,
                                        const PairedRows& rows, std::size_t width);

}  // namespace mixwell::numerics
