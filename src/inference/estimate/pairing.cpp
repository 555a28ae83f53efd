// Observations are sorted into classes, first by outcome and then by each column that two runs turn
// out to share. Programs name their data as they like, so a column is known by its values.

#include "inference/estimate/pairing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>

#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"

namespace mixwell::estimate {
namespace {

using numerics::Vector;
using Column = Observations::Column;

// Files hold numbers to 15 digits or so, and two programs round a function of them differently.
constexpr double rounding_tolerance = 1e-11;

bool is_same(double a, double b) {
  return a == b || (std::isnan(a) && std::isnan(b)) ||
         std::abs(a - b) <= rounding_tolerance * std::min(std::abs(a), std::abs(b));
}

bool are_same(Values a, Values b) { return std::ranges::equal(a, b, is_same); }

Order identity(std::size_t count) {
  Order order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order inverse(const Order& order) {
  Order result(order.size());
  for (std::size_t k = 0; k < order.size(); ++k) result[order[k]] = k;
  return result;
}

// Each run's observations, class after class. A class takes the same places in both.
class Classes {
 public:
  explicit Classes(std::size_t count)
      : first_(identity(count)), second_(first_), starts_{0, count} {}

  // Divides the classes by these values, unless the runs then disagree.
  bool refine(Values a, Values b) {
    Order first = sorted(first_, a);
    Order second = sorted(second_, b);
    std::vector<std::size_t> starts;
    for (std::size_t c = 0; c + 1 < starts_.size(); ++c) {
      for (std::size_t k = starts_[c]; k < starts_[c + 1]; ++k) {
        if (!is_same(a[first[k]], b[second[k]])) return false;
        if (k == starts_[c] || !is_same(a[first[k]], a[first[k - 1]])) starts.push_back(k);
      }
    }
    starts.push_back(first.size());
    std::tie(first_, second_, starts_) = std::tuple(first, second, starts);
    return true;
  }

  [[nodiscard]] bool are_single() const { return starts_.size() == first_.size() + 1; }

  // Equal for two columns that `refine` accepts, and quicker to compare.
  [[nodiscard]] double signature(Values values, bool is_first) const {
    double sum = 0;
    for (std::size_t c = 0; c + 1 < starts_.size(); ++c) {
      for (std::size_t k = starts_[c]; k < starts_[c + 1]; ++k) {
        const double value = values[(is_first ? first_ : second_)[k]];
        if (std::isfinite(value)) sum += std::abs(value) * std::sqrt(c + 1);
      }
    }
    return sum;
  }

  // If a program cannot tell the members of a class apart, any pairing of them is as good.
  [[nodiscard]] bool hide_nothing_from(const Observations& run, bool is_first) const {
    const Order& order = is_first ? first_ : second_;
    return std::ranges::all_of(run.columns, [&](const Column& column) {
      for (std::size_t c = 0; column.is_used && c + 1 < starts_.size(); ++c) {
        for (std::size_t k = starts_[c] + 1; k < starts_[c + 1]; ++k) {
          if (!is_same(column.values[order[k]], column.values[order[k - 1]])) return false;
        }
      }
      return true;
    });
  }

  // The members of a class are paired in the order of their rows.
  [[nodiscard]] Order second_as_first() const {
    const Vector rows(first_.size());
    Order order = sorted(second_, rows);
    reorder(order, inverse(sorted(first_, rows)));
    return order;
  }

 private:
  [[nodiscard]] Order sorted(Order order, Values values) const {
    const auto key = [&](std::size_t i) {
      return std::pair(std::isnan(values[i]) ? numerics::infinity : values[i], i);
    };
    for (std::size_t c = 0; c + 1 < starts_.size(); ++c)
      std::ranges::sort(std::span(order).subspan(starts_[c], starts_[c + 1] - starts_[c]), {}, key);
    return order;
  }

  Order first_, second_;
  std::vector<std::size_t> starts_;
};

// Such numbers may have been given afresh after sorting.
bool counts_rows(const Column& column) {
  return std::ranges::adjacent_find(column.values, [](double a, double b) { return b != a + 1; }) ==
         column.values.end();
}

// Two columns may agree by chance, so those that are likeliest to be the same come first.
void refine_by_columns(Classes& classes, const Observations& a, const Observations& b,
                       bool needs_names) {
  constexpr double signature_tolerance = 1e3 * rounding_tolerance;
  Vector signatures;
  for (const Column& column : b.columns)
    signatures.push_back(classes.signature(column.values, false));
  std::vector<std::tuple<int, const Column*, const Column*>> candidates;
  for (const Column& x : a.columns) {
    const double signature = classes.signature(x.values, true);
    for (std::size_t k = 0; k < b.columns.size(); ++k) {
      const Column& y = b.columns[k];
      if (std::abs(signature - signatures[k]) > signature_tolerance * signature ||
          (needs_names && x.name != y.name) || (counts_rows(x) && counts_rows(y)))
        continue;
      candidates.emplace_back((x.name == y.name ? 0 : 2) + (x.is_used || y.is_used ? 1 : 0), &x,
                              &y);
    }
  }
  std::ranges::sort(candidates);
  for (const auto& [doubt, x, y] : candidates) {
    if (!classes.are_single()) classes.refine(x->values, y->values);
  }
}

// Two runs, and the messages about them.
struct Couple {
  const Observations &a, &b;
  const std::string &a_name, &b_name;

  [[noreturn]] void refuse(const std::string& reason) const {
    throw InputError(fmt::format(
        "{} and {} were not fitted to the same observations, so they cannot be compared: {}",
        a_name, b_name, reason));
  }

  [[noreturn]] void doubt(const std::string& reason) const {
    throw InputError(fmt::format(
        "{} and {} cannot be shown to have the same observations. {}\nIf you know that they do, in "
        "the same order, use {}.",
        a_name, b_name, reason, spell::option("assume_paired")));
  }

  [[noreturn]] void refuse_values() const {
    if (a.subject == b.subject) refuse(fmt::format("the values of {} differ.", a.subject));
    refuse(
        fmt::format("one models {} and the other {}, whose values differ. Put the outcome itself "
                    "left of the ~. "
                    "For log(y), write y ~ lognormal(...), which has the Jacobian.",
                    a.subject, b.subject));
  }

  void require_counts(std::size_t in_a, std::size_t in_b) const {
    if (in_a != in_b) refuse(fmt::format("one has {} and the other {}.", in_a, in_b));
  }

  [[nodiscard]] bool has_numbers() const { return !a.numbers.empty() && !b.numbers.empty(); }
  [[nodiscard]] bool has_outcomes() const {
    return !a.outcomes.empty() && a.outcomes.size() == b.outcomes.size();
  }

  void require_same_numbers() const {
    if (has_numbers()) {
      require_counts(a.numbers.size(), b.numbers.size());
      if (!Classes(a.numbers.size()).refine(a.numbers, b.numbers)) refuse_values();
    } else if (a.data_hash.empty() || a.data_hash != b.data_hash) {
      doubt(a.numbers.empty() ? a_name + ": " + a.obstacle : b_name + ": " + b.obstacle);
    } else if (a.subject != b.subject && !a.subject.empty() && !b.subject.empty()) {
      doubt(fmt::format("One models {}, and the other {}.", a.subject, b.subject));
    }
  }

  [[nodiscard]] Classes classes() const {
    Classes found(a.outcomes.size());
    if (!found.refine(a.outcomes, b.outcomes)) refuse_values();
    if (!a.sides.empty() && !b.sides.empty() && !found.refine(a.sides, b.sides))
      refuse("one takes values as censored that the other takes as exact.");
    if (!a.weights.empty() && !b.weights.empty() && !found.refine(a.weights, b.weights))
      refuse("they give the observations different weights.");
    if (!found.are_single()) refine_by_columns(found, a, b, are_same(a.outcomes, b.outcomes));
    return found;
  }

  [[nodiscard]] bool are_settled(const Classes& found) const {
    return found.hide_nothing_from(a, true) || found.hide_nothing_from(b, false);
  }

  // What puts the observations of b in the order of a's.
  [[nodiscard]] Order pair(std::vector<std::string>& cautions) const {
    require_same_numbers();
    require_counts(a.count, b.count);
    if (!has_outcomes()) {
      if (has_numbers() && !are_same(a.numbers, b.numbers))
        doubt("Their data are in different orders, and not one row for each observation.");
      return identity(a.count);
    }
    const Classes found = classes();
    if (are_settled(found)) return found.second_as_first();
    if (!are_same(a.outcomes, b.outcomes)) {
      doubt(
          "Their rows are in different orders, and some with equal outcomes have no column in "
          "common that tells them apart. Fit both to the same file, or to tables with a column "
          "that names each row.");
    }
    if (std::ranges::is_sorted(a.outcomes) || std::ranges::is_sorted(a.outcomes, std::greater())) {
      cautions.push_back(fmt::format(
          "The data of {} and {} are sorted by outcome, and nothing that they share tells equal "
          "outcomes apart. Those are paired in the order of their rows.",
          a_name, b_name));
    }
    return found.second_as_first();
  }
};

}  // namespace

void reorder(Observations& observations, const Order& order) {
  if (observations.numbers.size() == observations.outcomes.size())
    reorder(observations.numbers, order);
  reorder(observations.outcomes, order);
  reorder(observations.sides, order);
  reorder(observations.weights, order);
  for (Column& column : observations.columns) reorder(column.values, order);
}

Pairing pair_observations(const std::vector<std::string>& names,
                          const std::vector<const Observations*>& runs) {
  Pairing pairing{std::vector<Order>(runs.size())};
  if (runs.size() < 2 || std::ranges::count(runs, nullptr) > 0) return pairing;
  // The run that knows most of its rows may link two that have nothing in common.
  Order turns = identity(runs.size());
  std::ranges::stable_sort(turns, std::greater(),
                           [&](std::size_t run) { return runs[run]->columns.size(); });
  Observations known = *runs[turns[0]];
  pairing.orders[turns[0]] = identity(known.count);
  for (const std::size_t run : std::span(turns).subspan(1)) {
    Observations next = *runs[run];
    pairing.orders[run] = Couple{known, next, names[turns[0]], names[run]}.pair(pairing.cautions);
    reorder(next, pairing.orders[run]);
    std::ranges::move(next.columns, std::back_inserter(known.columns));
  }
  const Order as_first = inverse(pairing.orders[0]);
  for (Order& order : pairing.orders) reorder(order, as_first);
  return pairing;
}

Pairing pair_by_position(const std::vector<std::string>& names,
                         const std::vector<const Observations*>& runs) {
  for (std::size_t run = 1; run < runs.size(); ++run)
    Couple{*runs[0], *runs[run], names[0], names[run]}.require_counts(runs[0]->count,
                                                                      runs[run]->count);
  return {std::vector<Order>(runs.size())};
}

void require_same_observations(const std::vector<std::string>& names,
                               const std::vector<const Observations*>& runs) {
  const auto first = std::ranges::find_if(runs, [](const auto* run) { return run != nullptr; });
  for (std::size_t run = first - runs.begin() + 1; run < runs.size(); ++run) {
    if (runs[run] == nullptr) continue;
    const Couple couple{**first, *runs[run], names[first - runs.begin()], names[run]};
    couple.require_same_numbers();
    if (!couple.has_outcomes()) continue;
    const Classes found = couple.classes();
    if (are_same(couple.a.outcomes, couple.b.outcomes) || couple.are_settled(found)) continue;
    // Two samples of a few distinct outcomes may have the same counts by chance.
    for (const Column& column : couple.a.columns) {
      const auto other = std::ranges::find(couple.b.columns, column.name, &Column::name);
      if (other == couple.b.columns.end() || Classes(found).refine(column.values, other->values))
        continue;
      couple.doubt(fmt::format("Equal outcomes go with different values of {}.", column.name));
    }
  }
}

}  // namespace mixwell::estimate
