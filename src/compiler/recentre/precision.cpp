#include "compiler/recentre/precision.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "mixwell/interrupt.hpp"

namespace mixwell::recentre {
namespace {

using Entry = Surrogate::Entry;
using Product = Precision::Product;

// Rows past the effects and the sites that are columns, which follow them.
constexpr std::uint32_t right_side = Term::offset - 1;
constexpr std::uint32_t dense_row = Term::offset;

// Forward and backward together, as in panels.cpp. Neighbouring entries go in vectors.
constexpr double coefficient_cost = 18;
constexpr double neighbour_cost = 5;
constexpr double factor_product_cost = 90;
// The plan and each fit visit every pair of a site's terms, in some tens of nanoseconds. So many
// are always allowed, and beyond that one for every few operations that a step may take.
constexpr double free_visits = 1e7;
constexpr double operations_for_a_visit = 3;
// Each takes about 80 bytes, with its share of the factor.
constexpr double most_entries = 1e7;

// The mean of a factor times an effect, over the points of a fit.
class Means {
 public:
  explicit Means(const Parabolas& fit) : fit_(fit) {}

  double of(const Term& term) {
    const std::uint32_t number = numbers_({term.latent, term.factor});
    if (number == means_.size()) {
      double sum = 0;
      for (std::size_t k = 0; k < fit_.effects.size(); ++k)
        sum += fit_.factors[k][term.factor] * fit_.effects[k][term.latent];
      means_.push_back(sum / std::max(1.0, static_cast<double>(fit_.effects.size())));
    }
    return term.weight * means_[number];
  }

 private:
  const Parabolas& fit_;
  Interner<2> numbers_;
  std::vector<double> means_;
};

// Calls visit(product, row, column, value) for each summand of each entry. Only the values depend
// on the fit.
template <class Visit>
class Summands {
 public:
  Summands(const Surrogate& surrogate, Thinning thinning, const Parabolas& fit, Visit visit)
      : surrogate_(surrogate), thinning_(thinning), fit_(fit), means_(fit), visit_(visit) {}

  void run() {
    const double* curvature = fit_.curvatures.data();
    std::uint32_t next_column = surrogate_.latents();
    for (std::size_t k = 0; k < surrogate_.blocks.size(); ++k) {
      const Sites::Block& block = surrogate_.sites.blocks[k];
      const auto [weights, entry, covariate] = surrogate_.blocks[k];
      for (const Term& weight : surrogate_[weights]) {
        if (entry == Entry::summed) {
          add_summed(block, weight, covariate, curvature);
        } else {
          add_root(block.first, weight, *curvature,
                   entry == Entry::column ? next_column++ : dense_row);
        }
      }
      curvature += std::size_t{block.size} * block.size;
      if (k % 4096 == 0) check_stop();
    }
    if (!surrogate_.rotation) return;
    for (std::uint32_t k = surrogate_.coordinates.size(); k < surrogate_.latents(); ++k)
      visit_(Product{}, dense_row, k, 1);
  }

 private:
  [[nodiscard]] bool is_shifted() const { return thinning_.fill != Fill::complete; }
  [[nodiscard]] std::uint32_t part_of(const Term& term) const {
    return thinning_.is_diagonal
               ? term.latent
               : std::min(surrogate_.effect_groups[term.latent], thinning_.groups_apart);
  }

  // The block is -(root' effects - right side)² / 2.
  void add_root(std::uint32_t site, const Term& weight, double curvature, std::uint32_t row) {
    const double root = weight.weight * std::sqrt(std::abs(curvature));
    visit_({weight.factor}, right_side, row,
           curvature == 0 ? 0 : root * fit_.pulls[site] / curvature);
    if (row != dense_row) visit_(Product{}, row, row, -1);
    for (const Term& term : surrogate_[surrogate_.forms[site]]) {
      const Product product{weight.factor, term.factor};
      const double value = root * term.weight;
      if (term.latent == Term::offset) {
        visit_(product, right_side, row, -value);
        continue;
      }
      visit_(product, row, term.latent, value);
      if (is_shifted()) visit_(product, right_side, row, -value * fit_.centre[term.latent]);
    }
  }

  void add_summed(const Sites::Block& block, const Term& weight, std::uint32_t covariate,
                  const double* curvature) {
    for (std::uint32_t s = 0; s < block.size; ++s) {
      const std::span<const Term> left = surrogate_[surrogate_.forms[block.first + s]];
      pulls_.assign(left.size(), fit_.pulls[block.first + s]);
      for (std::uint32_t t = 0; t < block.size && block.shape != Sites::Shape::linear; ++t) {
        if (block.shape == Sites::Shape::product && s == t) continue;
        add_pairs(weight, left, surrogate_[surrogate_.forms[block.first + t]],
                  curvature[s * block.size + t]);
      }
      for (std::size_t k = 0; k < left.size() && left[k].latent != Term::offset; ++k) {
        const auto [latent, factor, size] = left[k];
        visit_({weight.factor, factor}, right_side, latent, weight.weight * size * pulls_[k]);
        if (covariate == 0) continue;
        visit_({weight.factor, factor, covariate}, right_side, latent,
               weight.weight * size * fit_.couplings[block.first + s]);
      }
    }
  }

  // Terms are in order of their effects, so those of one part are together, and offsets come last.
  void add_pairs(const Term& weight, std::span<const Term> left, std::span<const Term> right,
                 double curvature) {
    const auto offsets = std::ranges::find(right, Term::offset, &Term::latent);
    const bool is_split = thinning_.is_diagonal || thinning_.groups_apart > 0;
    double whole_mean = 0;
    for (auto v = right.begin(); is_split && v != offsets; ++v) whole_mean += means_.of(*v);
    for (std::size_t k = 0; k < left.size() && left[k].latent != Term::offset; ++k) {
      const Term& u = left[k];
      const double scale = weight.weight * u.weight * curvature;
      for (const Term& v : std::span(offsets, right.end()))
        visit_({weight.factor, u.factor, v.factor}, right_side, u.latent, -scale * v.weight);
      std::span<const Term> partners(right.begin(), offsets);
      if (thinning_.is_diagonal)
        partners = std::ranges::equal_range(partners, u.latent, {}, &Term::latent);
      double others_mean = whole_mean;
      for (const Term& v : partners) {
        if (part_of(v) != part_of(u)) continue;
        if (is_split) others_mean -= means_.of(v);
        const Product product{weight.factor, u.factor, v.factor};
        if (v.latent <= u.latent) visit_(product, u.latent, v.latent, scale * v.weight);
        if (is_shifted())
          visit_(product, right_side, u.latent, -scale * v.weight * fit_.centre[v.latent]);
      }
      pulls_[k] -= curvature * others_mean;
    }
  }

  const Surrogate& surrogate_;
  Thinning thinning_;
  const Parabolas& fit_;
  Means means_;
  Visit visit_;
  std::vector<double> pulls_;
};

double count_visits(const Surrogate& surrogate, Thinning thinning) {
  double visits = 0;
  for (std::size_t k = 0; k < surrogate.blocks.size(); ++k) {
    const Sites::Block& block = surrogate.sites.blocks[k];
    double terms = 0;
    double offsets = 0;
    for (const Form form : std::span(surrogate.forms).subspan(block.first, block.size)) {
      terms += form.size;
      offsets +=
          static_cast<double>(std::ranges::count(surrogate[form], Term::offset, &Term::latent));
    }
    const bool has_pairs =
        block.shape != Sites::Shape::linear && surrogate.blocks[k].entry == Entry::summed;
    const double partners = !has_pairs ? 1 : thinning.is_diagonal ? 1 + offsets : terms / 2;
    visits += surrogate.blocks[k].weight.size * terms * partners;
  }
  return visits;
}

Product in_order(Product product) {
  auto& [a, b, c] = product;
  if (a > b) std::swap(a, b);
  if (b > c) std::swap(b, c);
  if (a > b) std::swap(a, b);
  return product;
}

}  // namespace

std::optional<Precision> Precision::plan(const Surrogate& surrogate, Thinning thinning,
                                         double most_operations) {
  if (count_visits(surrogate, thinning) > free_visits + most_operations / operations_for_a_visit)
    return std::nullopt;
  Precision made;
  made.thinning = thinning;
  const auto note = [&](Product product, std::uint32_t row, std::uint32_t column, double) {
    made.entries_({made.products(in_order(product)), row, column});
    if (made.entries_.size() > std::min(most_entries, most_operations / neighbour_cost))
      throw OutOfProportion{};
  };
  try {
    Summands(surrogate, thinning, flat_parabolas(surrogate), note).run();
  } catch (const OutOfProportion&) {
    return std::nullopt;
  }
  const std::uint32_t latents = surrogate.latents();
  for (std::uint32_t k = 0; k < latents; ++k) {
    for (const std::uint32_t row : {k, right_side}) made.entries_({made.products({}), row, k});
  }
  made.first_effect = std::ranges::count(surrogate.blocks, Entry::column, &Surrogate::Block::entry);
  const std::uint32_t size = latents + made.first_effect;
  // Sites that are columns come first, and the effects in their own order unless there are none.
  std::vector<std::uint32_t> columns(size);
  for (std::uint32_t k = 0; k < size; ++k) columns[k] = (k + made.first_effect) % size;
  const auto pattern = [&] {
    Pattern found(size);
    for (std::uint32_t k = 0; k < made.entries_.size(); ++k) {
      const auto [product, row, column] = made.entries_[k];
      made.has_dense_row = made.has_dense_row || row == dense_row;
      if (row >= size || row == column) continue;
      const auto [first, second] = std::minmax(columns[row], columns[column]);
      found[first].push_back(second);
    }
    for (std::vector<std::uint32_t>& rows : found) {
      std::ranges::sort(rows);
      rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    }
    return found;
  };
  if (made.first_effect == 0) {
    const std::vector<std::uint32_t> order = sparse_order(pattern());
    for (std::uint32_t k = 0; k < size; ++k) columns[order[k]] = k;
  }
  Pattern ordered = pattern();
  auto elimination = Elimination::plan(
      std::move(ordered), {made.has_dense_row ? 2U : 1U, made.first_effect, thinning.fill},
      most_operations);
  if (!elimination) return std::nullopt;
  made.elimination = std::move(*elimination);
  for (std::uint32_t& column : columns) column = made.elimination.number_of(column);
  made.sort_coefficients(columns);
  made.columns.assign(columns.begin(), columns.begin() + latents);
  if (surrogate.rotation)
    made.held = std::ranges::min(std::span(made.columns).subspan(surrogate.coordinates.size()));
  if (made.operations() > most_operations) return std::nullopt;
  return made;
}

void Precision::sort_coefficients(std::span<const std::uint32_t> numbers) {
  std::vector<std::array<std::uint32_t, 3>> sorted;
  for (std::uint32_t k = 0; k < entries_.size(); ++k) {
    const auto [product, row, column] = entries_[k];
    std::uint32_t position = elimination.entries();
    if (column != dense_row) {
      const std::uint32_t other =
          row < right_side ? numbers[row] : elimination.columns() + (row - right_side);
      position =
          elimination.position(std::max(other, numbers[column]), std::min(other, numbers[column]));
    }
    sorted.push_back({product, position, k});
  }
  std::ranges::sort(sorted);
  places_.resize(sorted.size());
  for (const auto& [product, position, entry] : sorted) {
    starts.resize(product + 1, positions.size());
    places_[entry] = positions.size();
    positions.push_back(position);
  }
  starts.push_back(positions.size());
}

std::vector<double> Precision::coefficients(const Surrogate& surrogate,
                                            const Parabolas& fit) const {
  std::vector<double> sums(positions.size());
  const auto add = [&](Product product, std::uint32_t row, std::uint32_t column, double value) {
    if (value == 0) return;
    sums[places_[entries_.number_of({products.number_of(in_order(product)), row, column})]] +=
        value;
  };
  Summands(surrogate, thinning, fit, add).run();
  return sums;
}

void Precision::add_prior(std::uint32_t latent, double mean, double variance,
                          MutableValues sums) const {
  const std::uint32_t constant = products.number_of({});
  sums[places_[entries_.number_of({constant, latent, latent})]] += 1 / variance;
  sums[places_[entries_.number_of({constant, right_side, latent})]] += mean / variance;
}

double Precision::operations() const {
  double total = elimination.operations() + factor_product_cost * products.size();
  for (std::size_t k = 0; k < positions.size(); ++k)
    total += k > 0 && positions[k] == positions[k - 1] + 1 ? neighbour_cost : coefficient_cost;
  return total;
}

}  // namespace mixwell::recentre
