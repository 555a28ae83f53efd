// Each row likes some sum of the coefficients to be large. They are separated if some direction
// raises one such sum and lowers none. Newton's method on the logistic loss of the sums either
// converges, or comes to take steps along such a direction; a step is then its own proof.

#include "stan/regression/separation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "mixwell/spelling.hpp"
#include "stan/regression/squares.hpp"

namespace mixwell::regress {
namespace {

using design::Strip;

// The rest of a step shrinks by a factor of e each time, to below `least_move` in about 15.
constexpr int most_steps = 40;
constexpr double least_move = 1e-6;
// A step moves the nearest separated sum by about 1.
constexpr double clear_move = 0.5;
// Each try costs a search.
constexpr std::size_t most_tries = 30;

// One role's predictor less another's, at a row; -1 stands for none. A cut goes the other way.
struct Wish {
  std::size_t row;
  std::int32_t up, down, cut = -1;
};

void add_ordinal_wishes(const Outcome& outcome, std::size_t row, const std::set<double>& seen,
                        std::vector<Wish>& wishes) {
  const auto rank =
      static_cast<std::int32_t>(std::distance(seen.begin(), seen.find(outcome.y->values[row])));
  if (rank > 0) wishes.push_back({row, 0, -1, rank - 1});
  if (rank + 1 < std::ssize(seen)) wishes.push_back({row, -1, 0, rank});
}

// Whether the row would be likelier with a far higher predictor, or with a far lower one. One
// that has a best value wishes for both.
std::pair<bool, bool> leanings_of(const Outcome& outcome, std::size_t row, bool is_hurdle) {
  const double y = outcome.y->values[row];
  if (is_hurdle) return {y == 0, y != 0};
  if (outcome.family.support == Support::binary) return {y == 1, y == 0};
  if (outcome.trials != nullptr) return {y > 0, y < outcome.trials->values[row]};
  const Censoring censoring = outcome.censoring_at(row);
  if (censoring == Censoring::right) return {true, false};
  const bool is_least =
      y == 0 && outcome.family.support != Support::real && censoring == Censoring::none;
  return {censoring != Censoring::left && !is_least, true};
}

// Empty if every row has a best value.
std::vector<Wish> wishes_of(const Outcome& outcome, bool is_hurdle) {
  const std::vector<double>& y = outcome.y->values;
  const Support support = outcome.family.support;
  const std::set<double> seen =
      support == Support::ordered ? std::set(y.begin(), y.end()) : std::set<double>();
  std::vector<Wish> wishes;
  bool has_leaning = outcome.family.has_categories();
  for (std::size_t row = 0; row < y.size(); ++row) {
    if (outcome.weights != nullptr && outcome.weights->values[row] == 0) continue;
    if (support == Support::ordered) {
      add_ordinal_wishes(outcome, row, seen, wishes);
    } else if (support == Support::unordered) {
      const auto own = static_cast<std::int32_t>(y[row]);
      for (std::int32_t other = 0; other < std::ssize(outcome.levels); ++other) {
        if (other != own) wishes.push_back({row, own - 1, other - 1});
      }
    } else {
      const auto [rises, falls] = leanings_of(outcome, row, is_hurdle);
      if (rises) wishes.push_back({row, 0, -1});
      if (falls) wishes.push_back({row, -1, 0});
      has_leaning |= rises != falls;
    }
  }
  return has_leaning ? wishes : std::vector<Wish>();
}

class Search {
 public:
  Search(const Predictor& predictor, std::vector<Wish> wishes, const GivenPriors& given)
      : predictor_(predictor),
        wishes_(std::move(wishes)),
        cuts_(predictor.roles[0].cuts.size()),
        columns_(predictor.roles.size() * predictor.columns + cuts_),
        is_free_(columns_, true) {
    for (const Block& block : predictor.blocks) {
      if (block.parts.empty() && cuts_ > 0) {
        add_cuts();
        continue;
      }
      add(block);
      for_each_column(block, [&](std::size_t column, std::size_t cell, const Role& role) {
        is_free_[column] = !given.has(Predictor::names_of(block, cell, role));
      });
    }
  }

  // The names of the coefficients of few terms that are separated, and the last of those terms.
  std::pair<Texts, const Block*> run() {
    std::optional<std::vector<double>> moves = direction();
    if (!moves) return {};
    std::size_t tries = 0;
    for (const Block& block : predictor_.blocks) {
      if (block.parts.empty() || names_moved(block, *moves).empty() || ++tries > most_tries)
        continue;
      const std::vector<bool> before = is_free_;
      for_each_column(block, [&](std::size_t column, auto&&...) { is_free_[column] = false; });
      if (auto without = direction()) {
        moves = std::move(without);
      } else {
        is_free_ = before;
      }
    }
    std::pair<Texts, const Block*> found;
    for (const Block& block : predictor_.blocks) {
      const Texts names = names_moved(block, *moves);
      if (names.empty()) continue;
      if (found.second != nullptr && found.second->parts.empty()) found.first.clear();
      found.first.insert(found.first.end(), names.begin(), names.end());
      found.second = &block;
    }
    return found;
  }

 private:
  void for_each_column(const Block& block, const auto& visit) const {
    for (std::size_t role = 0; role < predictor_.roles.size(); ++role) {
      for (std::size_t cell = 0; cell < block.names.size(); ++cell)
        visit(role * predictor_.columns + block.first + cell, cell, predictor_.roles[role]);
    }
  }

  [[nodiscard]] Texts names_moved(const Block& block, const std::vector<double>& moves) const {
    constexpr double noticeable = 1e-3;
    Texts names;
    for_each_column(block, [&](std::size_t column, std::size_t cell, const Role& role) {
      if (moves[column] > noticeable) names.push_back(role.prefix + block.names[cell]);
    });
    return names;
  }

  void add_cuts() {
    Strip& strip = strips_.emplace_back(Strip{.first = columns_ - cuts_});
    for (const Wish& wish : wishes_) {
      strip.cells.push_back(wish.cut);
      strip.values.push_back(wish.up < 0 ? 1 : -1);
    }
  }

  // With one role, a wish has one side, and one strip holds them all.
  void add(const Block& block) {
    const auto stride = static_cast<std::int32_t>(predictor_.columns);
    for (std::size_t side = 0; side < std::min<std::size_t>(2, predictor_.roles.size()); ++side) {
      Strip& strip = strips_.emplace_back(Strip{.first = block.first});
      for (const Wish& wish : wishes_) {
        const bool is_up = predictor_.roles.size() == 1 ? wish.up == 0 : side == 0;
        const std::int32_t role = is_up ? wish.up : wish.down;
        const std::int32_t cell = block.cells[wish.row];
        strip.cells.push_back(role < 0 || cell < 0 ? -1 : role * stride + cell);
        strip.values.push_back(is_up ? block.values[wish.row] : -block.values[wish.row]);
      }
    }
  }

  // Calls `visit` with the wish, the column and the entry.
  void for_each_entry(const auto& visit) const {
    for (const Strip& strip : strips_) {
      for (std::size_t k = 0; k < wishes_.size(); ++k) {
        if (strip.cells[k] >= 0) visit(k, strip.first + strip.cells[k], strip.values[k]);
      }
    }
  }

  [[nodiscard]] Wide step_from(const std::vector<double>& sums) const {
    constexpr double least_share = 1e-17;
    std::vector<double> pulls(sums.size());
    std::vector<double> curvatures(sums.size());
    for (std::size_t k = 0; k < sums.size(); ++k) {
      pulls[k] = 1 / (1 + std::exp(sums[k]));
      curvatures[k] = pulls[k] * (1 - pulls[k]);
    }
    Wide slope(columns_);
    for_each_entry(
        [&](std::size_t k, std::size_t column, Extended x) { slope[column] += pulls[k] * x; });
    std::vector<const Strip*> strips;
    strips.reserve(strips_.size());
    for (const Strip& strip : strips_) strips.push_back(&strip);
    GrowingFactor factor(cross_products(strips, columns_, curvatures));
    for (std::size_t column = 0; column < columns_; ++column) {
      if (is_free_[column]) factor.add(column, least_share);
    }
    return factor.solve(slope);
  }

  // If they are separated: for each column, the most that the direction moves a sum through it.
  [[nodiscard]] std::optional<std::vector<double>> direction() const {
    std::vector<double> sums(wishes_.size());
    for (int count = 0; count < most_steps; ++count) {
      const Wide step = step_from(sums);
      Wide changes(wishes_.size());
      std::vector<double> moves(columns_);
      for_each_entry([&](std::size_t k, std::size_t column, double x) {
        changes[k] += step[column] * x;
        moves[column] = std::max(moves[column], std::abs(static_cast<double>(step[column]) * x));
      });
      const auto [least, most] = std::ranges::minmax(changes);
      if (least > -least_move && most > clear_move) return moves;
      // It has converged, since a step that is this short is followed by shorter ones.
      if (!(std::max(most, -least) > clear_move / 10)) return {};
      for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += static_cast<double>(changes[k]);
    }
    return {};
  }

  const Predictor& predictor_;
  std::vector<Wish> wishes_;
  std::size_t cuts_, columns_;
  std::vector<bool> is_free_;
  std::vector<Strip> strips_;
};

}  // namespace

void refuse_separation(const Predictor& predictor, const Outcome& outcome, bool is_hurdle,
                       const GivenPriors& given) {
  std::vector<Wish> wishes = wishes_of(outcome, is_hurdle);
  if (wishes.empty() || predictor.blocks.empty()) return;
  const auto [names, block] = Search(predictor, std::move(wishes), given).run();
  if (block == nullptr) return;
  const Role& role = predictor.roles[0];
  const std::string title = (role.is_category ? "" : role.prefix) + block->titles[0];
  const double size = design::sd_of(block->values);
  const std::string example =
      fmt::format("{} ~ normal(0, {})", title,
                  design::literal(design::rounded(2.5 / (size > 0 ? size : 1), 2)));
  fail(
      *block->node,
      fmt::format(
          "separation: {} predicts {} perfectly in some rows, so the data put no limit on {}",
          title, outcome.y->shown, design::listing(names)),
      fmt::format("The answer would be the prior's, so choose one, as in {}; or merge rare levels, "
                  "or leave the term out.",
                  spell::option("prior", example)));
}

}  // namespace mixwell::regress
