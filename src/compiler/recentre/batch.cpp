#include "compiler/recentre/batch.hpp"

#include <algorithm>

#include "compiler/recentre/vectors.hpp"

namespace mixwell::recentre {
namespace {

using runtime::Index, runtime::View;

// Measured, forward and backward together, in the operations that a compiled gradient is counted
// in.
constexpr double batch_cost = 3000;
constexpr double batch_column_cost = 110;
constexpr double batch_entry_cost = 18;
constexpr double shared_target_cost = 60;
constexpr double shared_product_cost = 1.5;
constexpr double own_product_cost = 8;
constexpr double listed_cost = 16;

Index index(std::size_t count) { return static_cast<Index>(count); }

}  // namespace

Batch::Batch(const Layout& layout, std::uint32_t first_column, std::uint32_t shared_rows)
    : first_column_(first_column),
      pivots_(layout.columns[first_column].pivot),
      members_(layout.columns[first_column].stride),
      own_(layout.columns[first_column].length - 1 - layout.sides - shared_rows),
      shared_(shared_rows),
      slots_(own_ + shared_ + layout.sides) {
  const auto target = [&](std::size_t i, std::size_t j, std::size_t member) {
    const auto [column, row] =
        std::minmax(layout.rows[start_of(i) + member], layout.rows[start_of(j) + member]);
    return layout.position(row, column);
  };
  std::vector<std::uint32_t> targets(members_);
  for (std::size_t j = 0; j < own_; ++j) {
    own_rows_.push_back(places_of({&layout.rows[start_of(j)], members_}));
    for (std::size_t i = j; i < slots_; ++i) {
      for (std::size_t member = 0; member < members_; ++member)
        targets[member] = target(i, j, member);
      own_targets_.push_back(places_of(targets));
    }
  }
  for (std::size_t j = own_; j < slots_; ++j) {
    shared_rows_.push_back(layout.rows[start_of(j)]);
    for (std::size_t i = j; i < slots_ && j < own_ + shared_; ++i)
      shared_targets_.push_back(target(i, j, 0));
  }
}

Batch::Places Batch::places_of(std::span<const std::uint32_t> indices) {
  const auto has_gap = [](std::uint32_t a, std::uint32_t b) { return b != a + 1; };
  if (std::ranges::adjacent_find(indices, has_gap) == indices.end()) return {indices[0], true};
  listed_.insert(listed_.end(), indices.begin(), indices.end());
  return {static_cast<std::uint32_t>(listed_.size() - indices.size()), false};
}

double Batch::operations() const {
  const auto count = [](std::size_t number) { return static_cast<double>(number); };
  return batch_cost + shared_target_cost * count(shared_targets_.size()) +
         listed_cost * count(listed_.size()) +
         count(members_) * (batch_column_cost + batch_entry_cost * count(slots_) +
                            shared_product_cost * count(shared_targets_.size()) +
                            own_product_cost * count(own_targets_.size()));
}

template <class Act>
void Batch::for_each(Places places, const Act& act) const {
  const std::size_t members = members_;
  const std::size_t first = places.first;
  if (places.is_run) {
    for (std::size_t member = 0; member < members; ++member) act(member, first + member);
  } else {
    const std::uint32_t* listed = &listed_[first];
    for (std::size_t member = 0; member < members; ++member) act(member, listed[member]);
  }
}

MIXWELL_VECTORISED void Batch::invert_pivots(double* values, double* inverses,
                                             bool is_positive) const {
  double* pivots = values + pivots_;
  for (std::size_t k = 0; k < members_ && is_positive; ++k)
    pivots[k] = pivots[k] > 0 ? pivots[k] : 1;
  for (std::size_t k = 0; k < members_; ++k) inverses[first_column_ + k] = 1 / pivots[k];
}

View Batch::multipliers(const double* values, const double* inverses) const {
  thread_local runtime::Scratch scratch;
  const View result = scratch.matrix(index(members_), index(slots_));
  for (std::size_t slot = 0; slot < slots_; ++slot)
    multiply({&result(0, index(slot)), members_}, values + start_of(slot),
             inverses + first_column_);
  return result;
}

MIXWELL_VECTORISED void Batch::subtract_own(const View& multipliers, double* values) const {
  const Places* target = own_targets_.data();
  for (std::size_t j = 0; j < own_; ++j) {
    const double* right = &multipliers(0, index(j));
    for (std::size_t i = j; i < slots_; ++i) {
      const double* left = values + start_of(i);
      for_each(*target++, [=](std::size_t k, std::size_t to) { values[to] -= left[k] * right[k]; });
    }
  }
}

void Batch::subtract_shared(const View& multipliers, double* values) const {
  // Narrow strips waste little above the diagonal.
  constexpr Index strip = 4;
  thread_local runtime::Scratch scratch;
  const View entries = runtime::column_major(values + start_of(0), index(members_), index(slots_));
  const std::uint32_t* target = shared_targets_.data();
  for (Index first = index(own_); first < index(own_ + shared_); first += strip) {
    const View sums =
        scratch.zeros(entries.columns - first, std::min(strip, index(own_ + shared_) - first));
    add_product(sums, 1, entries.some_columns(first, sums.rows).transposed(),
                multipliers.some_columns(first, sums.columns));
    for (Index j = 0; j < sums.columns; ++j) {
      for (Index i = j; i < sums.rows; ++i) values[*target++] -= sums(i, j);
    }
  }
}

void Batch::factorise(double* values, double* inverses, bool is_positive) const {
  invert_pivots(values, inverses, is_positive);
  if (own_ + shared_ == 0) return;
  const View over_pivots = multipliers(values, inverses);
  subtract_own(over_pivots, values);
  subtract_shared(over_pivots, values);
}

// A slot's pull is the sum, over all slots, of their multipliers times the adjoints of the
// products. This adds the terms that have an own slot, and then applies the pulls.
MIXWELL_VECTORISED void Batch::pull_back_own(const View& multipliers, const View& pulls,
                                             double* adjoints) const {
  const Places* target = own_targets_.data();
  for (Index j = 0; j < index(own_); ++j) {
    const double* right = &multipliers(0, j);
    double* on_right = &pulls(0, j);
    for_each(*target++,
             [=](std::size_t k, std::size_t to) { on_right[k] += 2 * adjoints[to] * right[k]; });
    for (Index i = j + 1; i < pulls.columns; ++i) {
      const double* left = &multipliers(0, i);
      double* on_left = &pulls(0, i);
      for_each(*target++, [=](std::size_t k, std::size_t to) {
        const double adjoint = adjoints[to];
        on_left[k] += adjoint * right[k];
        on_right[k] += adjoint * left[k];
      });
    }
  }
  double* by_pivots = adjoints + pivots_;
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    const double* pull = &pulls(0, index(slot));
    const double* multiplier = &multipliers(0, index(slot));
    double* by_entries = adjoints + start_of(slot);
    for (std::size_t k = 0; k < members_; ++k) {
      const double amount = pull[k];
      by_entries[k] -= amount;
      by_pivots[k] += amount * multiplier[k] / 2;
    }
  }
}

void Batch::pull_back(const double* values, const double* inverses, double* adjoints) const {
  if (own_ + shared_ == 0) return;
  thread_local runtime::Scratch for_pulls, for_sums;
  const View over_pivots = multipliers(values, inverses);
  const View pulls = for_pulls.zeros(index(members_), index(slots_));
  if (shared_ > 0) {
    const Index rest = index(slots_ - own_);
    const View by_sums = for_sums.zeros(rest, rest);
    const std::uint32_t* target = shared_targets_.data();
    for (Index j = 0; j < index(shared_); ++j) {
      by_sums(j, j) = 2 * adjoints[*target++];
      for (Index i = j + 1; i < rest; ++i) by_sums(i, j) = by_sums(j, i) = adjoints[*target++];
    }
    add_product(pulls.some_columns(index(own_), rest), 1,
                over_pivots.some_columns(index(own_), rest), by_sums);
  }
  pull_back_own(over_pivots, pulls, adjoints);
}

MIXWELL_VECTORISED void Batch::solve(const double* values, const double* inverses,
                                     double* solution) const {
  double* own = solution + first_column_;
  inverses += first_column_;
  for (std::size_t slot = 0; slot < own_; ++slot) {
    const double* entries = values + start_of(slot);
    for_each(own_rows_[slot], [=](std::size_t k, std::size_t row) {
      own[k] -= entries[k] * inverses[k] * solution[row];
    });
  }
  for (std::size_t slot = own_; slot < slots_; ++slot) {
    const double* entries = values + start_of(slot);
    const double known = solution[shared_rows_[slot - own_]];
    for (std::size_t k = 0; k < members_; ++k) own[k] -= entries[k] * inverses[k] * known;
  }
}

MIXWELL_VECTORISED void Batch::pull_back_solve(const double* values, const double* inverses,
                                               const double* solution, double* by_solution,
                                               double* adjoints) const {
  // They are the adjoints of the first right-hand side too.
  double* shares = adjoints + start_of(own_ + shared_);
  for (std::size_t k = 0; k < members_; ++k)
    shares[k] = by_solution[first_column_ + k] * inverses[first_column_ + k];
  for (std::size_t slot = 0; slot < own_; ++slot) {
    const double* entries = values + start_of(slot);
    double* by_entries = adjoints + start_of(slot);
    for_each(own_rows_[slot],
             [=](std::size_t k, std::size_t row) { by_solution[row] -= entries[k] * shares[k]; });
    for_each(own_rows_[slot],
             [=](std::size_t k, std::size_t row) { by_entries[k] = -shares[k] * solution[row]; });
  }
  for (std::size_t slot = own_; slot < own_ + shared_; ++slot) {
    const std::uint32_t row = shared_rows_[slot - own_];
    by_solution[row] -= numerics::simd::dot(values + start_of(slot), shares, members_);
    const double known = solution[row];
    double* by_entries = adjoints + start_of(slot);
    for (std::size_t k = 0; k < members_; ++k) by_entries[k] = -shares[k] * known;
  }
}

}  // namespace mixwell::recentre
