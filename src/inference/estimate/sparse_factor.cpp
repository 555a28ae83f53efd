#include "inference/estimate/sparse_factor.hpp"

#include <Eigen/SparseCholesky>
#include <cmath>

namespace mixwell::estimate {

using namespace numerics;

namespace {

using Matrix = Eigen::SparseMatrix<double>;

// A direction with less than this share of its coordinate's curvature may be a curved ridge.
constexpr double least_straight_pivot = 1e-3;
// Eigen stops at a pivot of exactly zero.
constexpr double ridge = 1e-14;
// Each may bring further pivots to light.
constexpr int most_attempts = 8;

class Cholesky : public Eigen::SimplicialLDLT<Matrix> {
 public:
  // Of the factorisation, once the pattern has been analysed.
  [[nodiscard]] double work() const { return m_nonZerosPerCol.cast<double>().squaredNorm(); }
};

// The lower triangle, over the coordinates that are kept.
Matrix scaled_precision(const HessianPattern& pattern, const HessianEntries& entries, Values widths,
                        const std::vector<std::size_t>& kept) {
  const auto size = static_cast<int>(kept.size());
  std::vector<int> places(pattern.size(), -1);
  for (int k = 0; k < size; ++k) places[kept[k]] = k;
  Matrix matrix(size, size);
  for (const std::size_t j : kept) {
    matrix.startVec(places[j]);
    for (std::size_t k = 0; k < pattern[j].size(); ++k) {
      if (const std::size_t i = pattern[j][k]; places[i] >= places[j])
        matrix.insertBack(places[i], places[j]) = -entries[j][k] * widths[i] * widths[j];
    }
  }
  matrix.finalize();
  return matrix;
}

}  // namespace

std::optional<SparseFactor> SparseFactor::of(const HessianPattern& pattern,
                                             const HessianEntries& entries, Values widths,
                                             std::vector<bool>& is_held, double most_work) {
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < is_held.size(); ++i) {
      if (!is_held[i]) kept.push_back(i);
    }
    if (kept.empty()) break;
    const Matrix precision = scaled_precision(pattern, entries, widths, kept);
    Cholesky cholesky;
    cholesky.setShift(ridge).analyzePattern(precision);
    if (cholesky.work() > most_work) break;
    cholesky.factorize(precision);
    if (cholesky.info() != Eigen::Success) break;

    SparseFactor factor;
    const Eigen::VectorXd pivots = cholesky.vectorD();
    for (Eigen::Index k = 0; k < pivots.size(); ++k) {
      const std::size_t i = kept[cholesky.permutationPinv().indices()[k]];
      is_held[i] = !(pivots[k] > least_straight_pivot);
      if (!is_held[i]) factor.rows_.push_back({i, widths[i], 1 / std::sqrt(pivots[k])});
    }
    if (factor.size() < kept.size()) continue;
    const Matrix& lower = cholesky.matrixL().nestedExpression();
    for (std::uint32_t column = 0; column < kept.size(); ++column) {
      for (Matrix::InnerIterator entry(lower, column); entry; ++entry) {
        factor.rows_[entry.row()].columns.push_back(column);
        factor.rows_[entry.row()].values.push_back(entry.value());
      }
    }
    return factor;
  }
  return std::nullopt;
}

double SparseFactor::log_volume() const {
  double sum = 0;
  for (const Row& row : rows_) sum += std::log(row.width * row.inverse_root_of_pivot);
  return sum;
}

// A single axis reaches few rows, and the others are passed over.
void SparseFactor::add_combination(Values weights, MutableValues sum) const {
  Vector carried(size());
  for (std::size_t k = size(); k-- > 0;) {
    if (weights[k] == 0 && carried[k] == 0) continue;
    const Row& row = rows_[k];
    const double move = carried[k] + weights[k] * row.inverse_root_of_pivot;
    sum[row.coordinate] += row.width * move;
    for (std::size_t at = 0; at < row.columns.size(); ++at)
      carried[row.columns[at]] -= row.values[at] * move;
  }
}

void SparseFactor::project(Values vector, MutableValues products) const {
  for (std::size_t k = 0; k < size(); ++k) {
    const Row& row = rows_[k];
    double rest = row.width * vector[row.coordinate];
    for (std::size_t at = 0; at < row.columns.size(); ++at)
      rest -= row.values[at] * products[row.columns[at]];
    products[k] = rest;
  }
  for (std::size_t k = 0; k < size(); ++k) products[k] *= rows_[k].inverse_root_of_pivot;
}

}  // namespace mixwell::estimate
