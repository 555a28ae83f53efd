// A swap of two labels moves several variables at once: means, scales, weights, both axes of a
// transition matrix. It leaves the neutral point, at the origin of the unconstrained space, where
// it is. So with all other variables neutral, the part of it that moves one variable can be tested
// alone, and a swap is grown from that part a variable at a time.

#include "inference/estimate/symmetries.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <set>
#include <span>

#include "base/copy_of.hpp"
#include "inference/estimate/sign_flips.hpp"
#include "mixwell/draws.hpp"
#include "mixwell/error.hpp"
#include "mixwell/interrupt.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell::estimate {
namespace {

using numerics::Rows, numerics::Vector;

// Along a longer axis, only runs of neighbours are tried.
constexpr std::size_t longest_axis_for_all_pairs = 12;
// Up to this many columns are also tried one by one, for a vector that holds means and scales
// alike.
constexpr std::size_t most_single_columns = 32;
// Evaluations for growing one swap, and for all the inexact ones.
constexpr int most_trials = 5000;
// An inexact swap that lowers a sample's log density by more than this leads to no mass.
constexpr double hopeless_fall = 30;

// Two places on an axis of some length; none if that is zero.
struct Labels {
  std::size_t length = 0, first = 0, second = 0;
};

// A swap of some of the variables. The others are still open.
struct Partial {
  Swap swap;
  std::vector<bool> is_settled;
};

// The sets of a variable's axes that all have the given length, as masks.
std::vector<unsigned> axes_of(const ColumnGroup& variable, std::size_t length) {
  std::vector<unsigned> masks{0};
  for (std::size_t axis = 0; axis < variable.dims.size(); ++axis) {
    for (std::size_t k = variable.dims[axis] == length ? masks.size() : 0; k-- > 0;)
      masks.push_back(masks[k] | 1U << axis);
  }
  masks.erase(masks.begin());
  return masks;
}

class SymmetrySearch {
 public:
  SymmetrySearch(DeclaredDensity& density, const Rows& samples, const Vector& neutral,
                 std::vector<ColumnGroup> variables, Symmetries& found)
      : density_(density),
        samples_(samples),
        neutral_(neutral),
        variables_(std::move(variables)),
        found_(found) {}

  void run() {
    seek_exact();
    seek_inexact();
  }

  void add_flips(std::vector<Swap> flips) {
    trials_left_ = most_trials;
    for (Swap& flip : flips) {
      if (keeps_samples(flip, 0)) {
        found_.sets.push_back({std::move(flip)});
        continue;
      }
      Partial partial{std::move(flip), {}};
      for (const ColumnGroup& variable : variables_) {
        partial.is_settled.push_back(
            std::ranges::any_of(partial.swap.mirrored, [&](const auto& entry) {
              return entry.first - variable.columns[0] < variable.columns.size();
            }));
      }
      // One parameter alone is seldom a factor, and there may be very many.
      if (partial.swap.mirrored.size() > 1) add_inexact(std::move(partial), {});
    }
  }

 private:
  void seek_exact() {
    const Partial start{{}, std::vector<bool>(variables_.size())};
    for (std::size_t v = 0; v < variables_.size(); ++v) {
      if (auto swap = grow_from(mirrored(start, v), {})) found_.sets.push_back({std::move(*swap)});
      const std::vector<std::size_t>& dims = variables_[v].dims;
      for (const std::size_t length : std::set(dims.begin(), dims.end())) {
        for (const unsigned axes : axes_of(variables_[v], length)) {
          add_sets(length, length <= longest_axis_for_all_pairs, [&](std::size_t i, std::size_t j) {
            return grow_from(relabelled(start, v, axes, {length, i, j}), {length, i, j});
          });
        }
      }
    }
    add_sets(variables_.size(), true, [&](std::size_t v, std::size_t w) {
      return variables_[v].dims == variables_[w].dims ? grow_from(exchanged(start, v, w), {})
                                                      : std::nullopt;
    });
  }

  void seek_inexact() {
    trials_left_ = most_trials;
    const Partial start{{}, std::vector<bool>(variables_.size())};
    for (std::size_t v = 0; v < variables_.size(); ++v) {
      const std::vector<std::size_t>& dims = variables_[v].dims;
      for (const std::size_t length : std::set(dims.begin(), dims.end())) {
        if (length > longest_axis_for_all_pairs) continue;
        const unsigned axes = axes_of(variables_[v], length).back();
        for (Labels labels{length}; ++labels.second < length;) {
          for (labels.first = 0; labels.first < labels.second; ++labels.first)
            add_inexact(relabelled(start, v, axes, labels), labels);
        }
      }
    }
    // The variables of two components are seldom declared far apart.
    for (std::size_t gap = 1; gap < variables_.size() && trials_left_ > 0; ++gap) {
      for (std::size_t v = 0; v + gap < variables_.size(); ++v) {
        if (variables_[v].dims == variables_[v + gap].dims)
          add_inexact(exchanged(start, v, v + gap), {});
      }
    }
  }

  // Lets the swap take in each further variable that raises the density at a sample's image.
  void add_inexact(Partial partial, const Labels& labels) {
    const auto height_after = [&](const Swap& swap) {
      --trials_left_;
      Vector parameters = base::copy_of(samples_[0]);
      swap.apply(parameters);
      return density_(parameters);
    };
    if (trials_left_ <= 0) return;
    double best = height_after(partial.swap);
    for (bool has_grown = std::isfinite(best); has_grown && trials_left_ > 0;) {
      has_grown = false;
      const Partial before = partial;
      for (std::size_t v = 0; v < variables_.size(); ++v) {
        if (before.is_settled[v]) continue;
        for (Partial& move : moves_of(before, v, labels)) {
          const double height = height_after(move.swap);
          if (!(height > best + 1e-6)) continue;
          best = height;
          partial = std::move(move);
          has_grown = true;
        }
      }
    }
    if (best > height_after({}) - hopeless_fall) found_.inexact.push_back(std::move(partial.swap));
  }

  // Sorts things into sets, by which of them can be swapped.
  void add_sets(std::size_t count, bool tries_all_pairs,
                const std::function<std::optional<Swap>(std::size_t, std::size_t)>& swap_of) {
    std::vector<bool> is_taken(count);
    // A mixture may begin with a component or two that are unlike the rest.
    int failures_left = 3;
    for (std::size_t i = 0; i < count && failures_left > 0; ++i) {
      Exchangeable set;
      for (std::size_t j = i + 1; j < count && !is_taken[i]; ++j) {
        if (auto swap = is_taken[j] ? std::nullopt : swap_of(i, j)) {
          is_taken[j] = true;
          set.push_back(std::move(*swap));
        } else if (!tries_all_pairs) {
          --failures_left;
          break;
        }
      }
      if (!set.empty()) found_.sets.push_back(std::move(set));
    }
  }

  static Partial unmoved(Partial partial, std::size_t v) {
    partial.is_settled[v] = true;
    return partial;
  }

  [[nodiscard]] Partial mirrored(Partial partial, std::size_t v) const {
    for (const std::size_t column : variables_[v].columns)
      partial.swap.mirrored.emplace_back(column, neutral_[column]);
    return unmoved(std::move(partial), v);
  }

  [[nodiscard]] Partial exchanged(Partial partial, std::size_t v, std::size_t w) const {
    for (std::size_t k = 0; k < variables_[v].columns.size(); ++k)
      partial.swap.exchanged.emplace_back(variables_[v].columns[k], variables_[w].columns[k]);
    return unmoved(unmoved(std::move(partial), v), w);
  }

  [[nodiscard]] Partial relabelled(Partial partial, std::size_t v, unsigned axes,
                                   const Labels& labels) const {
    const ColumnGroup& variable = variables_[v];
    for (std::size_t from = 0; from < variable.columns.size(); ++from) {
      std::size_t to = 0;
      for (std::size_t axis = variable.dims.size(), stride = 1; axis-- > 0;
           stride *= variable.dims[axis]) {
        const std::size_t index = from / stride % variable.dims[axis];
        const bool moves =
            (axes >> axis & 1) != 0 && (index == labels.first || index == labels.second);
        to += stride * (moves ? labels.first + labels.second - index : index);
      }
      if (from < to)
        partial.swap.exchanged.emplace_back(variable.columns[from], variable.columns[to]);
    }
    return unmoved(std::move(partial), v);
  }

  bool keeps_density(const Swap& swap, Vector parameters) {
    --trials_left_;
    const double before = density_(parameters);
    swap.apply(parameters);
    const double after = density_(parameters);
    return before == after ||
           std::abs(before - after) < 1e-6 + 1e-11 * std::min(std::abs(before), std::abs(after));
  }

  bool holds(const Partial& partial) {
    Vector parameters = neutral_;
    for (std::size_t v = 0; v < variables_.size(); ++v) {
      if (!partial.is_settled[v]) continue;
      for (const std::size_t column : variables_[v].columns)
        parameters[column] = samples_[0][column];
    }
    return keeps_density(partial.swap, std::move(parameters));
  }

  std::optional<Swap> grow_from(const Partial& seed, const Labels& labels) {
    trials_left_ = most_trials;
    std::optional<Swap> swap = grow(seed, labels);
    found_.are_all &= trials_left_ > 0;
    return swap && keeps_samples(*swap, 1) ? swap : std::nullopt;
  }

  bool keeps_samples(const Swap& swap, std::size_t first) {
    for (std::size_t k = first; k < samples_.size(); ++k) {
      if (!keeps_density(swap, base::copy_of(samples_[k]))) return false;
    }
    return true;
  }

  // The ways in which a swap can go on to move one more variable.
  [[nodiscard]] std::vector<Partial> moves_of(const Partial& partial, std::size_t v,
                                              const Labels& labels) const {
    std::vector<Partial> moves;
    for (const unsigned axes : axes_of(variables_[v], labels.length))
      moves.push_back(relabelled(partial, v, axes, labels));
    for (std::size_t w = 0; w < variables_.size(); ++w) {
      if (w != v && !partial.is_settled[w] && variables_[w].dims == variables_[v].dims)
        moves.push_back(exchanged(partial, v, w));
    }
    moves.push_back(mirrored(partial, v));
    return moves;
  }

  std::optional<Swap> grow(const Partial& partial, const Labels& labels) {
    if (trials_left_ <= 0 || !holds(partial)) return std::nullopt;
    // The first open variable that cannot stay as it is along with those before it.
    std::size_t v = 0;
    for (Partial rest = partial; v < variables_.size(); ++v) {
      if (!partial.is_settled[v] && !holds(rest = unmoved(std::move(rest), v))) break;
    }
    if (v == variables_.size()) return partial.swap;
    if (auto swap = grow(unmoved(partial, v), labels)) return swap;
    for (const Partial& choice : moves_of(partial, v, labels)) {
      if (auto swap = grow(choice, labels)) return swap;
    }
    return std::nullopt;
  }

  DeclaredDensity& density_;
  const Rows& samples_;
  const Vector& neutral_;
  std::vector<ColumnGroup> variables_;
  Symmetries& found_;
  int trials_left_ = 0;
};

// Each variable as its elements, unless a constraint ties them together.
std::vector<ColumnGroup> taken_apart(const std::vector<ColumnGroup>& variables,
                                     DeclaredDensity& density, const Vector& neutral,
                                     Values sample) {
  std::vector<ColumnGroup> parts;
  for (const ColumnGroup& variable : variables) {
    const bool is_free = std::ranges::all_of(variable.columns, [&](std::size_t column) {
      Vector parameters = neutral;
      parameters[column] = sample[column];
      return std::isfinite(density(parameters));
    });
    if (!is_free) parts.push_back(variable);
    for (const std::size_t column : is_free ? variable.columns : std::vector<std::size_t>{})
      parts.push_back({.columns = {column}});
  }
  return parts;
}

}  // namespace

double DeclaredDensity::operator()(Values parameters) {
  check_stop();
  try {
    const double value = declared_log_density(*workspace_, parameters, point_);
    return std::isfinite(value) ? value : -numerics::infinity;
  } catch (const InputError&) {
    return -numerics::infinity;  // a fault, at a point that no chain would reach
  }
}

void Swap::apply(MutableValues parameters) const {
  for (const auto& [a, b] : exchanged) std::swap(parameters[a], parameters[b]);
  for (const auto& [column, centre] : mirrored)
    parameters[column] = 2 * centre - parameters[column];
}

Symmetries find_symmetries(const Target& target, const Rows& samples) {
  DeclaredDensity density(target);
  Vector neutral(samples.width());
  // A unit vector, or a division by a parameter, has no density at the origin itself.
  for (const double coordinate : {0.0, 0.1}) {
    target.workspace()->declared_scale().to_declared(Vector(target.dimension(), coordinate),
                                                     neutral);
    if (std::isfinite(density(neutral))) break;
  }
  const auto names = std::span(target.column_names()).first(samples.width());
  const std::vector<ColumnGroup> variables = group_columns({names.begin(), names.end()});
  Symmetries found;
  SymmetrySearch whole(density, samples, neutral, variables, found);
  // Single factors come first, since a swap that flips them all is then no further one.
  whole.add_flips(find_sign_flips(target, samples[0]));
  whole.run();
  if (names.size() > most_single_columns) return found;
  std::vector<ColumnGroup> parts = taken_apart(variables, density, neutral, samples[0]);
  if (parts.size() > variables.size())
    SymmetrySearch(density, samples, neutral, std::move(parts), found).run();
  return found;
}

}  // namespace mixwell::estimate
