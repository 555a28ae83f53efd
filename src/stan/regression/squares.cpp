#include "stan/regression/squares.hpp"

#include <cmath>
#include <numeric>

namespace mixwell::regress {
namespace {

void add_products(const design::Strip& a, const design::Strip& b, std::span<const double> weights,
                  std::vector<Wide>& products) {
  const std::size_t rows = a.cells.size();
  // A run of rows with the same cells is summed in a register.
  for (std::size_t row = 0; row < rows;) {
    const std::int32_t i = a.cells[row];
    const std::int32_t j = b.cells[row];
    Extended sum = 0;
    for (; row < rows && a.cells[row] == i && b.cells[row] == j; ++row) {
      sum += static_cast<Extended>(a.values[row]) * b.values[row] *
             (weights.empty() ? 1 : weights[row]);
    }
    if (i < 0 || j < 0) continue;
    products[a.first + i][b.first + j] += sum;
    if (&a != &b) products[b.first + j][a.first + i] += sum;
  }
}

}  // namespace

std::vector<Wide> cross_products(std::span<const design::Strip* const> strips, std::size_t columns,
                                 std::span<const double> weights) {
  std::vector<Wide> products(columns, Wide(columns));
  for (std::size_t a = 0; a < strips.size(); ++a) {
    for (std::size_t b = 0; b <= a; ++b) add_products(*strips[a], *strips[b], weights, products);
  }
  return products;
}

Wide GrowingFactor::forward(const Wide& right) const {
  Wide x;
  for (std::size_t k = 0; k < taken_.size(); ++k) {
    const Extended known = std::inner_product(x.begin(), x.end(), factor_[k].begin(), Extended());
    x.push_back((right[taken_[k]] - known) / factor_[k][k]);
  }
  return x;
}

bool GrowingFactor::add(std::size_t column, double least_share) {
  Wide row = forward(products_[column]);
  const Extended square = products_[column][column];
  const Extended left =
      square - std::inner_product(row.begin(), row.end(), row.begin(), Extended());
  if (!(left > least_share * square)) return false;
  using std::sqrt;
  row.push_back(sqrt(left));
  factor_.push_back(std::move(row));
  taken_.push_back(column);
  return true;
}

Wide GrowingFactor::solve(const Wide& right) const {
  Wide x = forward(right);
  Wide solution(products_.size());
  for (std::size_t k = taken_.size(); k-- > 0;) {
    const Extended entry = solution[taken_[k]] = x[k] / factor_[k][k];
    for (std::size_t j = 0; j < k; ++j) x[j] -= factor_[k][j] * entry;
  }
  return solution;
}

std::vector<double> GrowingFactor::residual_squares() const {
  std::vector<double> squares(products_.size());
  for (const std::size_t column : taken_) {
    Wide unit(products_.size());
    unit[column] = 1;
    const Wide x = forward(unit);
    squares[column] =
        static_cast<double>(1 / std::inner_product(x.begin(), x.end(), x.begin(), Extended()));
  }
  return squares;
}

}  // namespace mixwell::regress
