#include "stan/regression/predictor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "base/printable.hpp"
#include "mixwell/spelling.hpp"
#include "stan/design/quantities.hpp"
#include "stan/regression/smooth.hpp"
#include "stan/regression/squares.hpp"
#include "stan/tables/cells.hpp"

namespace mixwell::regress {
namespace {

using design::Frame;
using design::Node;
using design::Part;

// A column is collinear if the others leave less than 1e-7 of its length.
constexpr double least_share = 1e-14;
// A correlation matrix has half their square.
constexpr std::size_t most_correlated = 30;
// Each is a statement of the program, and a level of its longest sum.
constexpr std::size_t most_terms = 500;

bool has_places(const Part& part) { return part.quantity == nullptr && part.coding.width() > 1; }

GrowingFactor factor_for(const std::vector<Block>& blocks, std::size_t columns) {
  std::vector<const design::Strip*> strips;
  strips.reserve(blocks.size());
  for (const Block& block : blocks) strips.push_back(&block);
  return GrowingFactor(cross_products(strips, columns));
}

[[noreturn]] void refuse_collinear(const std::vector<Block>& blocks, const GrowingFactor& factor,
                                   const Block& block, std::size_t cell,
                                   const std::string& remedy) {
  // A smaller part in the combination is rounding.
  constexpr double least_part = 1e-6;
  const std::string name = tables::in_quotes(block.names[cell]);
  const auto length_of = [&](std::size_t k) {
    return std::sqrt(static_cast<double>(factor.products_with(k)[k]));
  };
  const std::size_t column = block.first + cell;
  if (length_of(column) == 0) {
    fail(*block.node,
         fmt::format("{} is 0 in every row, so the data say nothing of its coefficient", name),
         (block.has_factors() ? "No row has those levels together. " : "") + remedy);
  }
  const Wide weights = factor.solve(factor.products_with(column));
  Texts others;
  for (const Block& other : blocks) {
    for (std::size_t k = 0; k < other.names.size(); ++k) {
      const std::size_t place = other.first + k;
      if (std::abs(static_cast<double>(weights[place])) * length_of(place) >
          least_part * length_of(column))
        others.push_back(other.names[k]);
    }
  }
  fail(*block.node,
       others == Texts{"Intercept"}
           ? name + " is the same in every row, so it cannot be told from the intercept"
           : fmt::format("{} is collinear with {}, so the data cannot tell their effects apart",
                         name, design::listing(others)),
       remedy);
}

std::vector<double> spreads_in(const GrowingFactor& factor, std::size_t rows) {
  std::vector<double> spreads = factor.residual_squares();
  for (double& spread : spreads) spread = std::sqrt(spread / static_cast<double>(rows));
  return spreads;
}

// Whether the blocks span the same columns wherever the number has its zero: each product with it
// is also there without it.
bool is_free_of_origin(const std::vector<Block>& blocks, const design::Quantity* number) {
  using Variables = std::set<const void*>;
  std::set<Variables> products;
  for (const Block& block : blocks) {
    Variables variables;
    for (const Part& part : block.parts) {
      part.quantity != nullptr ? variables.insert(part.quantity)
                               : variables.insert(part.coding.factor);
    }
    products.insert(variables);
    // A factor with all of its levels holds an intercept.
    if (variables.size() == 1 && block.has_factors() && !block.parts[0].coding.has_reference)
      products.emplace();
  }
  return std::ranges::all_of(products, [&](Variables rest) {
    rest.erase(number);
    return products.contains(rest);
  });
}

// A round value near its mean, if its zero is far from its values.
std::optional<double> far_middle_of(const design::Quantity& number) {
  // In standard deviations. From here on, an intercept and a slope typically correlate
  // beyond 0.95.
  constexpr double far = 3;
  // The origin has no digit below that of the standard deviation.
  constexpr double coarseness = 100;
  const double mean = design::mean_of(number.values);
  const double sd = design::sd_of(number.values);
  const auto [least, most] = std::ranges::minmax(number.values);
  if (least == most || std::abs(mean) <= far * sd || (least <= 0 && most >= 0)) return {};
  return design::rounded_within(mean, coarseness * sd);
}

// In the year 0, the groups' intercepts and slopes have a correlation so near -1 that neither the
// prior nor a sampler finds it. Correlated effects are the same model from any origin, so such a
// number is measured from its middle, and the names of the other effects say so.
void move_far_origins(Frame& frame, std::vector<Block>& blocks) {
  std::map<const design::Quantity*, const design::Quantity*> moved;
  std::vector<std::pair<const design::Quantity*, std::string>> origins;
  for (const Block& block : blocks) {
    for (const Part& part : block.parts) {
      const design::Quantity* number = part.quantity;
      if (number == nullptr || !moved.emplace(number, number).second) continue;
      const std::optional<double> origin = far_middle_of(*number);
      if (!origin || !is_free_of_origin(blocks, number)) continue;
      moved[number] = &measured_from(frame, *number, *origin, number->shown);
      origins.emplace_back(number, fmt::format(" at {} = {}", number->shown, *origin));
    }
  }
  for (Block& block : blocks) {
    std::vector<Part> parts = block.parts;
    for (Part& part : parts) {
      if (part.quantity != nullptr) part.quantity = moved[part.quantity];
    }
    Block shifted = block_of(frame, std::move(parts), *block.node);
    for (const auto& [number, place] : origins) {
      if (std::ranges::count(block.parts, number, &Part::quantity) > 0) continue;
      for (std::string& name : shifted.names) name += place;
    }
    block = std::move(shifted);
  }
}

// These origins are part of the model, so only the user can move them.
void note_far_origins(Frame& frame, const std::vector<Block>& blocks) {
  for (const Block& block : blocks) {
    for (const Part& part : block.parts) {
      const auto middle = part.quantity != nullptr ? far_middle_of(*part.quantity) : std::nullopt;
      if (!middle) continue;
      frame.notes.insert(base::printable(fmt::format(
          "{0} is far from 0, and the grouped term measures it from there. Its slopes then mostly "
          "shift each group's level, so their sd can be near 0 however much the groups' trends "
          "differ. In that term, subtract {1} from {0} within I( ).",
          part.quantity->shown, *middle)));
    }
  }
}

std::vector<Grouped::Effect> effects_of(Frame& frame, const Node& side, bool is_correlated) {
  const design::Terms terms = design::terms_of(side);
  for (const auto* kind : {&terms.offsets, &terms.smooths, &terms.grouped}) {
    if (!kind->empty()) fail(*kind->front(), "this cannot vary by group");
  }
  std::vector<Block> blocks = blocks_of(frame, terms, side);
  if (blocks.empty()) fail(side, "nothing is left to vary by group");
  if (is_correlated) move_far_origins(frame, blocks);
  note_far_origins(frame, blocks);
  GrowingFactor factor = factor_for(blocks, lay_out(blocks));
  std::vector<Grouped::Effect> effects;
  for (const Block& block : blocks) {
    const std::string places = places_of(frame, block);
    for (std::size_t cell = 0; cell < block.names.size(); ++cell) {
      if (!factor.add(block.first + cell, least_share))
        refuse_collinear(blocks, factor, block, cell, "Leave it out of the brackets.");
      Texts columns = numbers_of(frame, block);
      if (!places.empty()) {
        columns.push_back(frame.blocks.derive(
            frame.blocks.vector_type(), "is_" + block.names[cell],
            fmt::format("{}[n] == {}", places, cell + (skips_rows(block) ? 2 : 1))));
      }
      effects.push_back({block.names[cell], fmt::to_string(fmt::join(columns, " .* ")), 0});
    }
  }
  const std::vector<double> spreads = spreads_in(factor, frame.rows());
  for (std::size_t k = 0; k < effects.size(); ++k) effects[k].spread = spreads[k];
  return effects;
}

// Its levels are the combinations that occur.
Grouped grouping_of(Frame& frame, const design::Term& term) {
  Texts columns;
  Texts listed;
  std::vector<std::size_t> codes(frame.rows());
  std::size_t levels = 0;
  for (const Node* variable : term) {
    const design::Factor factor = frame.labels_in(*variable);
    columns.push_back(factor.shown);
    // A label such as NA counts only if it is listed.
    if (std::ranges::any_of(factor.levels, tables::is_missing)) listed = factor.levels;
    std::map<std::pair<std::size_t, std::int32_t>, std::size_t> pairs;
    for (std::size_t row = 0; row < codes.size(); ++row)
      codes[row] = pairs.try_emplace({codes[row], factor.codes[row]}, pairs.size()).first->second;
    levels = pairs.size();
  }
  const std::string shown = fmt::to_string(fmt::join(columns, ":"));
  if (levels < 2)
    fail(*term.back(), shown + " has only one level, so nothing can vary over its levels");
  if (!listed.empty() && columns.size() > 1)
    fail(*term.back(), "a label of this could also mark a missing value", "Rename that label.");
  const auto [name, size] = frame.blocks.read_groups(columns, listed);
  return {shown, name, size, levels, {}, term.back()};
}

void add_groups(Frame& frame, const Node& bar, Predictor& predictor) {
  const bool is_correlated = bar.text == "|";
  const std::vector<Grouped::Effect> effects = effects_of(frame, bar.operands[0], is_correlated);
  const design::Terms groupings = design::terms_of(bar.operands[1]);
  if (groupings.plain.empty() || !groupings.grouped.empty() || !groupings.smooths.empty() ||
      !groupings.offsets.empty())
    fail(bar.operands[1], "expected columns of labels, as in g, a:b or a/b");
  if (is_correlated && effects.size() > most_correlated) {
    fail(bar, fmt::format("over {} effects would be correlated", most_correlated),
         "Write || for independent ones; or, for a factor f, (1 | g / f).");
  }
  for (const design::Term& term : groupings.plain) {
    Grouped group = grouping_of(frame, term);
    for (const Grouped::Effect& effect : effects) {
      if (!is_correlated || &effect == effects.data()) predictor.groups.push_back(group);
      predictor.groups.back().effects.push_back(effect);
    }
  }
}

}  // namespace

Texts Predictor::names_of(const Block& block, std::size_t cell, const Role& role) {
  Texts own{block.names[cell]};
  own.insert(own.end(), block.titles.begin(), block.titles.end());
  if (!block.parts.empty()) own.emplace_back("coefficients");
  Texts names;
  for (const std::string& name : own) {
    names.push_back(role.prefix + name);
    if (role.is_category) names.push_back(name);
  }
  return names;
}

double Predictor::offset_at(std::size_t row) const {
  double sum = 0;
  for (const design::Quantity* offset : offsets) sum += offset->values[row];
  return sum;
}

Predictor predictor_of(Draft& draft, const design::Terms& terms, const Node& side) {
  Frame& frame = draft.frame;
  Predictor predictor{.blocks = blocks_of(frame, terms, side),
                      .has_intercept = terms.has_intercept};
  add_smooths(draft, terms, predictor);
  predictor.columns = lay_out(predictor.blocks);
  for (const Node* offset : terms.offsets)
    predictor.offsets.push_back(&quantity_of(frame, *arguments_of(*offset, {"x"})[0]));
  for (const Node* bar : terms.grouped) add_groups(frame, *bar, predictor);
  const std::size_t count =
      predictor.blocks.size() + predictor.groups.size() + predictor.smooths.size();
  if (count == 0) fail(side, "this leaves nothing to estimate");
  if (count > most_terms) {
    fail(side, fmt::format("this has over {} terms", most_terms),
         "So many predictors are better as a matrix in a program of your own.");
  }
  return predictor;
}

void measure(Predictor& predictor, const GivenPriors& given) {
  if (predictor.blocks.empty()) return;
  GrowingFactor factor = factor_for(predictor.blocks, predictor.columns);
  for (const bool takes_given : {false, true}) {
    for (const Block& block : predictor.blocks) {
      for (std::size_t cell = 0; cell < block.names.size(); ++cell) {
        const bool is_given = std::ranges::all_of(predictor.roles, [&](const Role& role) {
          return given.has(Predictor::names_of(block, cell, role));
        });
        if (is_given != takes_given || factor.add(block.first + cell, least_share) || is_given)
          continue;
        const Role& role = predictor.roles[0];
        const std::string example = (role.is_category ? "" : role.prefix) + block.names[cell];
        refuse_collinear(predictor.blocks, factor, block, cell,
                         fmt::format("Leave a term out; or settle it with a prior, as in {}.",
                                     spell::option("prior", example + " ~ normal(0, 1)")));
      }
    }
  }
  predictor.spreads = spreads_in(factor, predictor.blocks[0].cells.size());
}

Texts numbers_of(Frame& frame, const Block& block) {
  Texts names;
  for (const Part& part : block.parts) {
    if (part.quantity != nullptr) {
      names.push_back(part.quantity->name);
    } else if (!has_places(part)) {
      const design::Factor& factor = *part.coding.factor;
      names.push_back(frame.blocks.derive(frame.blocks.vector_type(),
                                          factor.name + '_' + factor.levels[1],
                                          factor.name + "[n] == 2"));
    }
  }
  return names;
}

bool skips_rows(const Block& block) {
  return std::ranges::any_of(
      block.parts, [](const Part& part) { return has_places(part) && part.coding.has_reference; });
}

std::string places_of(Frame& frame, const Block& block) {
  Texts names;
  Texts tests;
  Texts steps;
  std::size_t stride = 1;
  for (const Part& part : block.parts) {
    if (!has_places(part)) continue;
    const std::string& name = names.emplace_back(part.coding.factor->name);
    if (part.coding.has_reference) tests.push_back(name + "[n] > 1");
    steps.push_back(fmt::format("{}({}[n] - {})", stride == 1 ? "" : fmt::format("{} * ", stride),
                                name, part.coding.has_reference ? 2 : 1));
    stride *= part.coding.width();
  }
  if (names.size() < 2) return names.empty() ? "" : names[0];
  const std::string sum = fmt::to_string(fmt::join(steps, " + "));
  return frame.blocks.derive(
      frame.blocks.int_type(), fmt::to_string(fmt::join(names, "_")),
      tests.empty() ? "1 + " + sum : fmt::format("{} ? 2 + {} : 1", fmt::join(tests, " && "), sum));
}

}  // namespace mixwell::regress
