#include "mixwell/hessian.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>
#include <utility>

#include "mixwell/error.hpp"
#include "mixwell/interrupt.hpp"
#include "numerics/vectors.hpp"

namespace mixwell {

using namespace numerics;

namespace {

using Indices = std::vector<std::uint32_t>;

// A difference moves no coordinate further than this, for its size, nor by more than so many
// standard deviations. At fourth order, that balances rounding against the terms left out.
constexpr double longest_move = 1e-3;
constexpr double most_deviations = 2e-2;
constexpr int most_shortenings = 12;

void require_size(std::string_view name, std::size_t size, std::size_t wanted) {
  if (size != wanted)
    throw InputError(fmt::format("the {} has {} elements, but needs {}", name, size, wanted));
}

// The direct method of Powell and Toint (1979). No two columns of a group share a row, but for the
// rows of earlier groups, which symmetry has already given. So the fullest columns go first.
std::vector<Indices> colour(const HessianPattern& pattern) {
  Indices waiting(pattern.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  std::ranges::stable_sort(waiting, std::greater(),
                           [&](std::uint32_t column) { return pattern[column].size(); });
  std::vector<Indices> groups;
  std::vector<bool> is_known(pattern.size());
  while (!waiting.empty()) {
    Indices& group = groups.emplace_back();
    Indices passed_over;
    std::vector<bool> is_taken(pattern.size());
    for (const std::uint32_t column : waiting) {
      const bool clashes =
          std::ranges::any_of(pattern[column], [&](std::uint32_t row) { return is_taken[row]; });
      (clashes ? passed_over : group).push_back(column);
      if (clashes) continue;
      for (const std::uint32_t row : pattern[column]) is_taken[row] = !is_known[row];
    }
    for (const std::uint32_t column : group) is_known[column] = true;
    waiting = std::move(passed_over);
  }
  return groups;
}

}  // namespace

Hessian::Hessian(const Target& target)
    : part_(dynamic_cast<const SecondDerivatives*>(&target)),
      workspace_(target.workspace()),
      point_(target.dimension()),
      gradient_(target.dimension(), not_a_number) {
  if (!target.has_gradient()) throw InputError("a Hessian needs a target that has a gradient");
  if (part_ != nullptr) product_ = part_->hessian_product();
  is_exact_ = product_ != nullptr;
}

double Hessian::move_to(Values point) {
  require_size("point", point.size(), point_.size());
  std::ranges::copy(point, point_.begin());
  is_finite_ = false;
  const double log_density = workspace_->log_density_gradient(point_, gradient_);
  is_finite_ = std::isfinite(log_density);
  is_exact_ = product_ != nullptr;
  return log_density;
}

void Hessian::multiply(Values direction, MutableValues product) {
  require_size("direction", direction.size(), point_.size());
  require_size("product", product.size(), point_.size());
  check_stop();
  if (!is_finite_) {
    std::ranges::fill(product, not_a_number);
  } else if (!product_ || !product_(point_, direction, product) ||
             !std::ranges::all_of(product, [](double x) { return std::isfinite(x); })) {
    is_exact_ = false;
    multiply_by_differences(direction, product);
  }
}

bool Hessian::difference(Values direction, double step, MutableValues product) {
  Vector below(point_.size());
  const double sum = workspace_->log_density_gradient(moved(point_, step, direction), product) +
                     workspace_->log_density_gradient(moved(point_, -step, direction), below);
  add_scaled(product, -1, below);
  scale(product, 0.5 / step);
  return std::isfinite(sum);
}

void Hessian::multiply_by_differences(Values direction, MutableValues product) {
  double reach = 0;
  for (std::size_t i = 0; i < point_.size(); ++i)
    reach = std::max(reach, std::abs(direction[i]) / (1 + std::abs(point_[i])));
  if (std::ranges::all_of(direction, [](double x) { return x == 0; })) {
    std::ranges::fill(product, 0);
    return;
  }
  Vector wide(point_.size());
  double step = longest_move / reach;
  for (int attempt = 0; attempt < most_shortenings; ++attempt) {
    const bool is_defined = difference(direction, step, wide);
    const double deviations = step * std::sqrt(std::abs(dot(direction, wide)));
    if (is_defined && deviations <= most_deviations && difference(direction, step / 2, product)) {
      scale(product, 4.0 / 3);
      add_scaled(product, -1.0 / 3, wide);
      return;
    }
    const double wanted = is_defined ? most_deviations / deviations / 2 : 0;
    step *= wanted > 1e-2 ? std::min(wanted, 0.5) : 1e-2;
  }
  std::ranges::fill(product, not_a_number);
}

void Hessian::fill(MutableValues matrix) {
  const std::size_t size = point_.size();
  require_size("matrix", matrix.size(), size * size);
  Vector direction(size);
  for (std::size_t i = 0; i < size; ++i) {
    direction[i] = 1;
    multiply(direction, matrix.subspan(i * size, size));
    direction[i] = 0;
    for (std::size_t j = 0; j < i; ++j) {
      matrix[i * size + j] = matrix[j * size + i] =
          std::midpoint(matrix[i * size + j], matrix[j * size + i]);
    }
  }
}

const HessianPattern* Hessian::pattern() const {
  return part_ == nullptr ? nullptr : part_->hessian_pattern();
}

std::size_t Hessian::colours() {
  if (const HessianPattern* known = pattern(); known != nullptr && groups_.empty())
    groups_ = colour(*known);
  return groups_.size();
}

HessianEntries Hessian::entries() {
  if (colours() == 0) return {};
  const HessianPattern& columns = *pattern();
  HessianEntries found;
  for (const Indices& row : columns) found.emplace_back(row.size());
  std::vector<bool> is_known(columns.size());
  Vector product(columns.size());
  for (const Indices& group : groups_) {
    Vector direction(columns.size());
    for (const std::uint32_t i : group) direction[i] = 1;
    multiply(direction, product);
    for (const std::uint32_t i : group) {
      for (std::size_t k = 0; k < columns[i].size(); ++k) {
        const std::uint32_t j = columns[i][k];
        if (is_known[j]) continue;
        const auto mirror = std::ranges::lower_bound(columns[j], i) - columns[j].begin();
        found[i][k] = found[j][mirror] = product[j];
      }
      is_known[i] = true;
    }
  }
  return found;
}

}  // namespace mixwell
