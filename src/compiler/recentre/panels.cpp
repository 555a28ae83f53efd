#include "compiler/recentre/panels.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <span>

#include "numerics/simd.hpp"

namespace mixwell::recentre {
namespace {

namespace simd = numerics::simd;
using simd::at, simd::lanes, simd::Pack;
using Pair = Panels::Pair;
using Update = Panels::Update;

// So many columns of one pattern update the rest together, with their multipliers in registers.
constexpr std::uint32_t panel_width = 4;

// Measured, forward and backward together, in the operations that a compiled gradient is counted
// in.
constexpr double column_cost = 300;
constexpr double entry_cost = 30;
constexpr double update_cost = 60;
constexpr double panel_product_cost = 2.5;
constexpr double pair_cost = 8;
// In a shorter run, vectors mostly wait for the stores of the update before.
constexpr std::uint32_t shortest_run = 12;

// One update's view of its panel.
template <std::uint32_t Columns>
struct Panel {
  Panel(const Update& update, const std::uint32_t* starts, const double* inverses,
        const double* values) {
#pragma GCC unroll 4
    for (std::uint32_t p = 0; p < Columns; ++p) {
      offsets[p] = p == 0 ? 0 : starts[p] - starts[0] - p;
      multipliers[p] = values[update.right + offsets[p]] * inverses[p];
    }
  }

  // How far each column lies from the first, for the same row.
  std::array<std::size_t, Columns> offsets;
  std::array<double, Columns> multipliers;
};

template <std::uint32_t Columns>
void subtract(const Update& update, const Pair* pairs, const std::uint32_t* starts,
              const double* inverses, double* values) {
  const Panel<Columns> panel(update, starts, inverses, values);
  const auto subtract_one = [&](std::size_t target, std::size_t left) {
    double rest = values[target];
#pragma GCC unroll 4
    for (std::uint32_t p = 0; p < Columns; ++p)
      rest -= panel.multipliers[p] * values[panel.offsets[p] + left];
    values[target] = rest;
  };
  const std::size_t target = update.first.target;
  const std::size_t left = update.first.left;
  if (!update.is_run) {
    for (const Pair& pair : std::span(pairs + target, update.length))
      subtract_one(pair.target, pair.left);
    return;
  }
  std::size_t i = 0;
  for (; i + lanes <= update.length; i += lanes) {
    Pack rest = at(values + target + i);
#pragma GCC unroll 4
    for (std::uint32_t p = 0; p < Columns; ++p)
      rest -= panel.multipliers[p] * at(values + panel.offsets[p] + left + i);
    at(values + target + i) = rest;
  }
  for (; i < update.length; ++i) subtract_one(target + i, left + i);
}

template <std::uint32_t Columns>
void subtract_backward(const Update& update, const Pair* pairs, const std::uint32_t* starts,
                       const double* inverses, const double* values, double* adjoints) {
  const Panel<Columns> panel(update, starts, inverses, values);
  std::array<double, Columns> sums{};
  const auto pull_one = [&](std::size_t target, std::size_t left) {
    const double adjoint = adjoints[target];
#pragma GCC unroll 4
    for (std::uint32_t p = 0; p < Columns; ++p) {
      sums[p] += adjoint * values[panel.offsets[p] + left];
      adjoints[panel.offsets[p] + left] -= panel.multipliers[p] * adjoint;
    }
  };
  const std::size_t target = update.first.target;
  const std::size_t left = update.first.left;
  if (update.is_run) {
    Pack packs[Columns]{};  // NOLINT(modernize-avoid-c-arrays): a template would drop the alignment
    std::size_t i = 0;
    for (; i + lanes <= update.length; i += lanes) {
      const Pack adjoint = at(adjoints + target + i);
#pragma GCC unroll 4
      for (std::uint32_t p = 0; p < Columns; ++p) {
        packs[p] += adjoint * at(values + panel.offsets[p] + left + i);
        at(adjoints + panel.offsets[p] + left + i) -= panel.multipliers[p] * adjoint;
      }
    }
#pragma GCC unroll 4
    for (std::uint32_t p = 0; p < Columns; ++p) sums[p] = simd::sum(packs[p]);
    for (; i < update.length; ++i) pull_one(target + i, left + i);
  } else {
    for (const Pair& pair : std::span(pairs + target, update.length))
      pull_one(pair.target, pair.left);
  }
#pragma GCC unroll 4
  for (std::uint32_t p = 0; p < Columns; ++p) {
    const double by_right = sums[p] * inverses[p];
    adjoints[update.right + panel.offsets[p]] -= by_right;
    adjoints[starts[p]] += by_right * panel.multipliers[p];
  }
}

template <class Act>
void with_width(std::uint32_t columns, const Act& act) {
  static_assert(panel_width == 4);
  if (columns == 1) return act(std::integral_constant<std::uint32_t, 1>());
  if (columns == 4) return act(std::integral_constant<std::uint32_t, 4>());
  if (columns == 2) return act(std::integral_constant<std::uint32_t, 2>());
  act(std::integral_constant<std::uint32_t, 3>());
}

MIXWELL_VECTORISED void eliminate(std::span<const std::uint32_t> starts, const Update* updates,
                                  const Pair* pairs, const std::uint32_t* first_updates,
                                  std::uint32_t first_positive, double* values, double* inverses) {
  for (std::uint32_t column = 0; column < starts.size(); ++column) {
    double& pivot = values[starts[column]];
    if (!(pivot > 0) && column >= first_positive) [[unlikely]]
      pivot = 1;
    inverses[column] = 1 / pivot;
    for (std::uint32_t k = first_updates[column]; k < first_updates[column + 1]; ++k) {
      with_width(updates[k].columns, [&](auto width) {
        const std::uint32_t first = column + 1 - width;
        subtract<width()>(updates[k], pairs, &starts[first], inverses + first, values);
      });
    }
  }
}

MIXWELL_VECTORISED void eliminate_backward(std::span<const std::uint32_t> starts,
                                           const Update* updates, const Pair* pairs,
                                           const std::uint32_t* first_updates, const double* values,
                                           const double* inverses, double* adjoints) {
  for (std::uint32_t column = starts.size(); column-- > 0;) {
    for (std::uint32_t k = first_updates[column + 1]; k-- > first_updates[column];) {
      with_width(updates[k].columns, [&](auto width) {
        const std::uint32_t first = column + 1 - width;
        subtract_backward<width()>(updates[k], pairs, &starts[first], inverses + first, values,
                                   adjoints);
      });
    }
  }
}

}  // namespace

void amalgamate(Pattern& pattern, std::uint32_t first_column) {
  constexpr std::size_t shortest = 6;
  // Of entries, after to before. Long columns gain most, as their updates are mostly in pieces.
  const auto most_growth = [](std::size_t length) { return length < 24 ? 1.4 : 2.2; };
  std::vector<std::uint32_t> rows, merged;
  const auto try_panel = [&](std::uint32_t first, std::uint32_t width) {
    const std::uint32_t last = first + width - 1;
    if (last >= pattern.size() || pattern[first].size() < shortest) return false;
    rows.clear();
    std::size_t entries = 0;
    for (std::uint32_t column = first; column <= last; ++column) {
      entries += pattern[column].size();
      merged.clear();
      std::set_union(std::ranges::upper_bound(pattern[column], last), pattern[column].end(),
                     rows.begin(), rows.end(), std::back_inserter(merged));
      rows.swap(merged);
    }
    const std::size_t padded = width * rows.size() + width * (width - 1) / 2;
    if (rows.empty() ||
        static_cast<double>(padded) > most_growth(entries / width) * static_cast<double>(entries) ||
        !std::ranges::includes(pattern[rows[0]], std::span(rows).subspan(1))) {
      return false;
    }
    for (std::uint32_t column = last + 1; column-- > first; rows.insert(rows.begin(), column))
      pattern[column] = rows;
    return true;
  };
  for (std::uint32_t first = first_column, width = 0; first < pattern.size(); first += width) {
    for (width = panel_width; width > 1 && !try_panel(first, width);) --width;
  }
}

Panels::Panels(const Layout& layout, std::uint32_t first_column, double most_operations)
    : first_column_(first_column) {
  const std::uint32_t size = layout.columns.size();
  const auto rows_of = [&](std::uint32_t column) {
    const Layout::Column& place = layout.columns[column];
    return std::span(layout.rows).subspan(place.pivot + 1, place.length - 1 - layout.sides);
  };
  for (std::uint32_t column = first_column; column < size; ++column) {
    starts_.push_back(layout.columns[column].pivot);
    operations_ += column_cost + entry_cost * layout.columns[column].length;
  }
  starts_.push_back(layout.rows.size());
  for (std::uint32_t first = first_column, last = first; last < size; ++last) {
    const std::span<const std::uint32_t> rows = rows_of(last);
    const bool has_twin = last + 1 - first < panel_width && !rows.empty() && rows[0] == last + 1 &&
                          std::ranges::equal(rows.subspan(1), rows_of(last + 1));
    const std::uint32_t below = layout.columns[first].pivot + last + 1 - first;
    const std::uint32_t targets = has_twin ? 1 : rows.size();
    for (std::uint32_t k = 0; k < targets; ++k) add_updates(layout, first, last, below + k);
    first_updates_.push_back(updates_.size());
    if (operations_ > most_operations) return;
    if (!has_twin) first = last + 1;
  }
}

// Those from some columns to the one that the entry `source` of the first of them names.
void Panels::add_updates(const Layout& layout, std::uint32_t first, std::uint32_t last,
                         std::uint32_t source) {
  const std::vector<std::uint32_t>& rows = layout.rows;
  const Layout::Column& column = layout.columns[rows[source]];
  const auto width = static_cast<std::uint16_t>(last + 1 - first);
  const std::uint32_t first_pair = pairs_.size();
  std::uint32_t run = 0;
  // The latest pairs are neighbours, and are better off as a run if there are enough.
  const auto end_run = [&] {
    if (run >= shortest_run) {
      updates_.push_back({pairs_[pairs_.size() - run], source, run, width, true});
      operations_ += (update_cost + panel_product_cost * run) * width;
      pairs_.resize(pairs_.size() - run);
    }
    run = 0;
  };
  auto target = rows.begin() + column.pivot;
  const auto end = target + column.length;
  for (std::uint32_t left = source; left < starts_[first + 1 - first_column_]; ++left) {
    if (*target != rows[left]) target = std::lower_bound(target, end, rows[left]);
    if (*target != rows[left]) continue;
    const std::uint32_t place = target++ - rows.begin();
    if (run > 0 && (pairs_.back().target + 1 != place || pairs_.back().left + 1 != left)) end_run();
    pairs_.push_back({place, left});
    ++run;
  }
  end_run();
  const std::uint32_t scattered = pairs_.size() - first_pair;
  if (scattered == 0) return;
  updates_.push_back({{first_pair, 0}, source, scattered, width, false});
  operations_ += (update_cost + 2 * pair_cost * scattered) * (1 + width) / 2;
}

void Panels::factorise(double* values, double* inverses, std::uint32_t first_positive) const {
  eliminate(std::span(starts_).first(count()), updates_.data(), pairs_.data(),
            first_updates_.data(), from_first(first_positive), values, inverses + first_column_);
}

void Panels::pull_back(const double* values, const double* inverses, double* adjoints) const {
  eliminate_backward(std::span(starts_).first(count()), updates_.data(), pairs_.data(),
                     first_updates_.data(), values, inverses + first_column_, adjoints);
}

void Panels::solve(const Layout& layout, const Factor& factor, double* solution) const {
  const std::uint32_t* rows = layout.rows.data();
  const double* values = factor.values;
  for (std::uint32_t j = count(); j-- > from_first(factor.first_solved);) {
    const std::uint32_t first = starts_[j] + 1;
    // Downward, since the nearest entries of the solution are the last to be ready.
    double sum = 0;
    double other_sum = 0;
    std::uint32_t k = starts_[j + 1];
    for (; k >= first + lanes; k -= 2) {
      sum += values[k - 1] * solution[rows[k - 1]];
      other_sum += values[k - 2] * solution[rows[k - 2]];
    }
    for (sum += other_sum; k-- > first;) sum += values[k] * solution[rows[k]];
    solution[first_column_ + j] -= sum * factor.inverses[first_column_ + j];
  }
}

void Panels::pull_back_solve(const Layout& layout, const Factor& factor, const double* solution,
                             double* by_solution, double* adjoints) const {
  const std::uint32_t* rows = layout.rows.data();
  for (std::uint32_t j = from_first(factor.first_solved); j < count(); ++j) {
    const double share = by_solution[first_column_ + j] * factor.inverses[first_column_ + j];
    const std::uint32_t side = starts_[j + 1] - layout.sides;
    for (std::uint32_t k = starts_[j] + 1; k < side; ++k) {
      by_solution[rows[k]] -= factor.values[k] * share;
      adjoints[k] = -share * solution[rows[k]];
    }
    adjoints[side] = share;
  }
}

}  // namespace mixwell::recentre
