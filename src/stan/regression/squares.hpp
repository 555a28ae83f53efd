#pragma once

// The normal equations of a design. They square its condition, so they are kept in extended
// precision, which tells a column from the others down to the same 1e-7 as R's QR does.

#include <span>
#include <vector>

#include "base/extended.hpp"
#include "stan/design/matrix.hpp"

namespace mixwell::regress {

using base::Extended;
using Wide = std::vector<Extended>;

// X' W X, by rows. Strips may share columns. With no weights, each is 1.
std::vector<Wide> cross_products(std::span<const design::Strip* const> strips, std::size_t columns,
                                 std::span<const double> weights = {});

// A Cholesky factor of some of the columns, which grows by one at a time.
class GrowingFactor {
 public:
  explicit GrowingFactor(std::vector<Wide> products) : products_(std::move(products)) {}

  // Takes the column, unless those so far leave less than this share of its square.
  bool add(std::size_t column, double least_share);

  // These have an entry for every column, which is 0 for one that was not taken.
  [[nodiscard]] Wide solve(const Wide& right) const;
  // For each, the sum of the squares of what the others do not explain.
  [[nodiscard]] std::vector<double> residual_squares() const;

  [[nodiscard]] const Wide& products_with(std::size_t column) const { return products_[column]; }

 private:
  [[nodiscard]] Wide forward(const Wide& right) const;

  std::vector<Wide> products_;
  std::vector<std::size_t> taken_;
  std::vector<Wide> factor_;
};

}  // namespace mixwell::regress
