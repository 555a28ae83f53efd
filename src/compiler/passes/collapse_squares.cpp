// A residual that is linear in the data, r = c1 a1 + c2 a2 + ..., has columns c and "atoms" a. Rows
// on which the atoms agree form a group, and the group's sum of squares needs only a triangular
// factor of its coefficients.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "compiler/passes/passes.hpp"
#include "compiler/passes/rows.hpp"
#include "compiler/passes/terms.hpp"
#include "compiler/passes/triangular_factor.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

constexpr std::size_t most_atoms = 128;
// Beyond this, writing out a whole triangle for each group makes too much code.
constexpr std::size_t most_written_out = 100;
constexpr double group_gather_cost = 12;
constexpr std::size_t block_rows = 4096;

// A product of values and reciprocals.
struct Product {
  double constant = 1;
  Ids factors{}, divisors{};

  Product& operator*=(const Product& other) {
    constant *= other.constant;
    factors.insert(factors.end(), other.factors.begin(), other.factors.end());
    divisors.insert(divisors.end(), other.divisors.begin(), other.divisors.end());
    return *this;
  }
};

// One coefficient column, times the sum of some atoms.
struct Component {
  Product columns;
  std::vector<Product> atoms;
};
using Form = std::vector<Component>;

// A term as `weight * scale * form^2`.
struct Quadratic {
  Product weight;  // of columns
  Product scale;
  Form form;
};

class Analyser {
 public:
  Analyser(const Function& function, const Usage& usage, Rows& rows)
      : in_(function), usage_(usage), rows_(rows) {}

  std::optional<Quadratic> quadratic_of(const Summand& term) {
    Quadratic quadratic{.scale = {term.constant}};
    Id root = none;
    for (const Id factor : term.factors) {
      if (root == none && in_[factor].op == Op::Square && has_data(in_[factor][0])) {
        root = in_[factor][0];
      } else {
        (rows_.is_column(factor) ? quadratic.weight : quadratic.scale).factors.push_back(factor);
      }
    }
    if (root == none || term.is_guarded) return std::nullopt;
    // A scale taken out first keeps the atoms apart from it, and an intercept exact.
    while ((in_[root].op == Op::Div || in_[root].op == Op::Mul) && !has_data(in_[root][1])) {
      Ids& side = in_[root].op == Op::Div ? quadratic.scale.divisors : quadratic.scale.factors;
      side.insert(side.end(), 2, in_[root][1]);
      root = in_[root][0];
    }
    quadratic.form = form_of(root);
    return quadratic;
  }

 private:
  // Whether data enters it linearly.
  bool has_data(Id id) {
    if (const auto known = has_data_.find(id); known != has_data_.end()) return known->second;
    const Node& node = in_[id];
    bool has = usage_.contains(rows_.nest(), id);
    if (has && !rows_.is_column(id)) {
      const bool is_linear =
          node.op == Op::Add || node.op == Op::Sub || node.op == Op::Mul || node.op == Op::Neg;
      has = (is_linear && (has_data(node[0]) || has_data(node.operands.back()))) ||
            (node.op == Op::Div && (has_data(node[0]) || rows_.is_column(node[1])));
    }
    return has_data_[id] = has;
  }

  static void add(Form& sum, Component component, double sign) {
    std::sort(component.columns.factors.begin(), component.columns.factors.end());
    for (Product& atom : component.atoms) atom.constant *= sign;
    const auto same = std::find_if(sum.begin(), sum.end(), [&](const Component& other) {
      return other.columns.factors == component.columns.factors &&
             other.columns.divisors == component.columns.divisors;
    });
    if (same == sum.end()) {
      sum.push_back(std::move(component));
    } else {
      same->atoms.insert(same->atoms.end(), component.atoms.begin(), component.atoms.end());
    }
  }

  static Form product_of(const Form& a, const Form& b) {
    Form product;
    for (const Component& left : a) {
      for (const Component& right : b) {
        Component both{left.columns, {}};
        both.columns *= right.columns;
        for (const Product& first : left.atoms) {
          for (const Product& second : right.atoms) both.atoms.push_back(Product(first) *= second);
        }
        add(product, std::move(both), 1);
      }
    }
    return product;
  }

  static std::size_t atoms_in(const Form& form) {
    return std::accumulate(
        form.begin(), form.end(), std::size_t{0},
        [](std::size_t count, const Component& part) { return count + part.atoms.size(); });
  }

  Form form_of(Id id) {
    if (const auto known = forms_.find(id); known != forms_.end()) return known->second;
    return forms_[id] = expand(id);
  }

  Form expand(Id id) {
    const Node& node = in_[id];
    Form opaque{{{}, {{1, {id}}}}};
    if (!has_data(id)) return opaque;
    if (rows_.is_column(id)) return {{{1, {id}}, {{}}}};
    Form left = node.op == Op::Neg ? Form{} : form_of(node[0]);
    if (node.op == Op::Div) {
      const Product reciprocal{1, {}, {node[1]}};
      return product_of(left, {rows_.is_column(node[1]) ? Component{reciprocal, {{}}}
                                                        : Component{{}, {reciprocal}}});
    }
    const Form right = form_of(node.operands.back());
    if (node.op == Op::Mul)
      return atoms_in(left) * atoms_in(right) > most_atoms ? opaque : product_of(left, right);
    for (const Component& component : right) add(left, component, node.op == Op::Add ? 1 : -1);
    return atoms_in(left) > most_atoms ? opaque : left;
  }

  const Function& in_;
  const Usage& usage_;
  Rows& rows_;
  std::map<Id, bool> has_data_;
  std::map<Id, Form> forms_;
};

// The new rows: each stands for an old one's atoms, and adds one or more squares.
struct Layout {
  std::vector<std::size_t> origins;
  std::vector<std::vector<WeightedRow>> squares;
};

class SquareCollapser : public RowRewriter {
 public:
  using RowRewriter::RowRewriter;

 private:
  static std::vector<double> values_of(Rows& rows, const Product& product,
                                       std::span<const std::size_t> members) {
    std::vector<double> values(members.size(), 1);
    for (const Id id : product.factors) {
      const std::span column = rows.column(id).values;
      for (std::size_t k = 0; k < values.size(); ++k) values[k] *= column[members[k]].real;
    }
    for (const Id id : product.divisors) {
      const std::span column = rows.column(id).values;
      for (std::size_t k = 0; k < values.size(); ++k) values[k] /= column[members[k]].real;
    }
    return values;
  }

  // Sums of squares of values up to this cannot overflow.
  static bool is_tame(double x) { return std::abs(x) < 1e70; }

  // A block at a time, so that the data is never copied whole. Raises `largest`, of each column.
  static std::optional<std::vector<WeightedRow>> condense_group(
      Rows& rows, const Quadratic& quadratic, std::span<const std::size_t> members,
      std::vector<double>& largest) {
    std::vector<WeightedRow> condensed;
    for (std::size_t first = 0; first < members.size(); first += block_rows) {
      const std::span block = members.subspan(first, std::min(block_rows, members.size() - first));
      const std::vector<double> weights = values_of(rows, quadratic.weight, block);
      if (!std::ranges::all_of(weights, [](double x) { return x >= 0 && is_tame(x); }))
        return std::nullopt;
      std::vector<std::vector<double>> columns;
      for (std::size_t k = 0; k < quadratic.form.size(); ++k) {
        const auto& values =
            columns.emplace_back(values_of(rows, quadratic.form[k].columns, block));
        if (!std::ranges::all_of(values, is_tame)) return std::nullopt;
        for (const double value : values) largest[k] = std::max(largest[k], std::abs(value));
      }
      condense(std::move(columns), weights, condensed);
    }
    return condensed;
  }

  // The condensed rows of each group, in the order of their keys; nothing if the data forbids it.
  static std::optional<Layout> condense_groups(Rows& rows, const Quadratic& quadratic,
                                               const Ids& keys, const Rows::Groups& groups) {
    Layout layout{groups.first_row, {}};
    for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
      sort_by(rows.column(*key), layout.origins);
    }
    const std::vector<std::vector<std::size_t>> members = groups.members();
    std::vector<double> largest(quadratic.form.size());
    for (const std::size_t origin : layout.origins) {
      auto condensed = condense_group(rows, quadratic, members[groups.of_row[origin]], largest);
      if (!condensed) return std::nullopt;
      layout.squares.push_back(std::move(*condensed));
    }
    const auto may_underflow = [](double x) { return x > 0 && !is_tame(1 / x); };
    if (std::ranges::any_of(largest, may_underflow)) return std::nullopt;
    return layout;
  }

  static Layout one_square_to_a_row(const Layout& wide) {
    Layout tall;
    for (std::size_t group = 0; group < wide.origins.size(); ++group) {
      for (const WeightedRow& row : wide.squares[group]) {
        if (row.weight == 0) continue;
        tall.origins.push_back(wide.origins[group]);
        tall.squares.push_back({row});
      }
    }
    return tall;
  }

  // The coefficients that are not zero in every row.
  static std::size_t width_of(const Layout& layout) {
    std::size_t width = 0;
    for (std::size_t square = 0; !layout.squares.empty() && square < layout.squares[0].size();
         ++square) {
      for (std::size_t k = 0; k < layout.squares[0][0].coefficients.size(); ++k) {
        const auto is_used = [&](const auto& row) { return row[square].coefficients[k] != 0; };
        width += std::any_of(layout.squares.begin(), layout.squares.end(), is_used) ? 1 : 0;
      }
    }
    return width;
  }

  Id emit(const Product& product) {
    Id value = out.real(product.constant);
    for (const Id factor : product.factors) value = out.mul(mapped(factor), value);
    for (const Id divisor : product.divisors)
      value = out.mul(value, out.div(out.real(1), mapped(divisor)));
    return value;
  }

  Id emit_squares(const Quadratic& quadratic, const Layout& layout, Id row) {
    const auto read = [&](const auto& field) {
      Words values;
      for (const std::vector<WeightedRow>& squares : layout.squares)
        values.push_back({field(squares)});
      return reader.read(Type::Real, make_column(Type::Real, std::move(values)), row);
    };
    Id total = out.real(0);
    for (std::size_t square = 0; square < layout.squares[0].size(); ++square) {
      Id residual = out.real(0);
      for (std::size_t k = 0; k < quadratic.form.size(); ++k) {
        const Id coefficient =
            read([&](const auto& squares) { return squares[square].coefficients[k]; });
        if (out.function().real(coefficient) == 0.0) continue;
        Id atoms = out.real(0);
        for (const Product& atom : quadratic.form[k].atoms) atoms = out.add(atoms, emit(atom));
        residual = out.add(residual, out.mul(atoms, coefficient));
      }
      // Where a triangle's row has weight zero, so have its coefficients.
      const Id weight =
          square > 0 ? out.real(1) : read([](const auto& squares) { return squares[0].weight; });
      total = out.add(total, out.mul(out.apply(Op::Square, {residual}), weight));
    }
    return out.mul(total, emit(quadratic.scale));
  }

  bool collapse(Rows& rows, Id sum, const Quadratic& quadratic) {
    Ids wanted;
    const auto want = [&](const Product& product) {
      wanted.insert(wanted.end(), product.factors.begin(), product.factors.end());
      wanted.insert(wanted.end(), product.divisors.begin(), product.divisors.end());
    };
    want(quadratic.scale);
    for (const Component& component : quadratic.form)
      std::for_each(component.atoms.begin(), component.atoms.end(), want);
    const std::set<Id> slice = rows.slice(wanted);
    const Ids keys = rows.columns_in(slice);
    const Rows::Groups groups = rows.group_by(keys);
    if (2 * groups.first_row.size() > rows.size()) return false;
    const std::optional<Layout> wide = condense_groups(rows, quadratic, keys, groups);
    if (!wide) return false;

    const Layout tall = one_square_to_a_row(*wide);
    const auto cost = [&](std::size_t height, std::size_t width) {
      return static_cast<double>(height) *
             (static_cast<double>(width) + group_gather_cost * static_cast<double>(keys.size()));
    };
    const double wide_cost = cost(wide->origins.size(), width_of(*wide));
    const double tall_cost = cost(tall.origins.size(), quadratic.form.size());
    const bool is_wide = width_of(*wide) <= most_written_out && wide_cost <= tall_cost;
    if ((is_wide ? wide_cost : tall_cost) > 0.7 * cost(rows.size(), quadratic.form.size()))
      return false;
    const Layout& layout = is_wide ? *wide : tall;
    out.loop(out.integer(std::ssize(layout.origins)), [&](Id row) {
      copy_row(rows, slice, layout.origins, row);
      out.accumulate(mapped(sum), emit_squares(quadratic, layout, row));
    });
    return true;
  }

  void rewrite_rows(Rows& rows) override {
    Analyser analyser(in, usage, rows);
    extract_terms(rows, [&](Id sum, const Summand& term) {
      const std::optional<Quadratic> quadratic = analyser.quadratic_of(term);
      return quadratic && collapse(rows, sum, *quadratic);
    });
  }
};

}  // namespace

Function collapse_squares(const Function& function, const Context& /*context*/) {
  return Rewriter::deciding_once<SquareCollapser>(function);
}

}  // namespace mixwell::passes
