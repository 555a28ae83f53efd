#include "compiler/recentre/effects.hpp"

#include <functional>
#include <tuple>
#include <unordered_map>

namespace mixwell::recentre {
namespace {

using ir::Id, ir::Op;

// How many sums and products deep a coordinate is looked for.
constexpr int deepest = 7;

// slope * x + offset
struct Line {
  std::size_t coordinate;
  Id slope, offset;
};

class Finder {
 public:
  Finder(Trace& trace, std::span<const Extent> extents)
      : trace_(trace), extents_(extents), found_(extents.size()) {}

  void add_prior(Id variate, Id location, Id scale, Id score) {
    if (graph_[variate].op == Op::Exp) return add_positive_prior(variate, location, scale, score);
    const std::optional<Line> line = line_in(variate, [](std::size_t) { return true; });
    if (!line) return;
    const auto [coordinate, slope, offset] = *line;
    if (extents_[coordinate].is_rotation) return add_rotated_prior(extents_[coordinate], scale);
    // A fixed prior on a sum, such as a soft constraint, is for the metric to deal with.
    if (varies(offset) && !varies(slope) && !varies(scale)) return;
    const Id inverse_scale = slope == scale ? one_ : graph_.div(slope, scale);
    Effect effect{location == offset ? zero_ : graph_.div(graph_.sub(location, offset), slope),
                  graph_.apply(Op::Square, {inverse_scale}), graph_.mul(score, slope), one_, zero_};
    // As with a declared multiplier; but `(x - mu) / s ~ std_normal()` only standardises.
    if (varies(slope) && varies(scale)) {
      effect.slope = slope;
      effect.offset = offset;
    }
    // Of several priors, a funnel's counts, and then one that is not of a sum.
    const int rank = (varies(scale) || varies(slope) ? 2 : 0) + (varies(offset) ? 0 : 1);
    if (!found_[coordinate].effect || rank > found_[coordinate].rank) {
      found_[coordinate] = {effect, rank};
    }
  }

  void add_element(Id value) {
    const std::optional<Line> line = line_in(value, [&](std::size_t k) { return is_standard(k); });
    if (!line || !is_scale(line->slope)) return;
    if (extents_[line->coordinate].is_rotation) return add_product(value);
    Effect& effect = *found_[line->coordinate].effect;
    effect.slope = line->slope;
    effect.offset = line->offset;
    elements_[value] = line->coordinate;
  }

  void add_rescaling(Id value, Id factor) {
    const auto element = elements_.find(value);
    if (element != elements_.end() && is_scale(factor)) add_factor(element->second, factor);
  }

  void add_product(Id value) {
    const std::optional<Line> line = line_in(value, [&](std::size_t k) { return is_standard(k); });
    if (!line || !is_scale(line->slope)) return;
    add_factor(holder_of(line->coordinate), line->slope);
  }

  std::vector<std::optional<Effect>> finish() {
    std::vector<std::optional<Effect>> effects;
    for (std::size_t k = 0; k < found_.size(); ++k) {
      std::optional<Effect>& effect = found_[k].effect;
      const Id factor = found_[holder_of(k)].factor;
      if (factor != ir::none) {
        effect->slope = graph_.mul(effect->slope, factor);
        if (effect->offset != zero_) effect->offset = graph_.mul(effect->offset, factor);
      }
      const bool matters = effect && (varies(effect->location) || varies(effect->precision) ||
                                      varies(effect->slope));
      effects.push_back(matters ? effect : std::nullopt);
    }
    return effects;
  }

 private:
  struct Found {
    std::optional<Effect> effect;
    int rank = 0;
    // What products multiply it by; one, if they differ.
    Id factor = ir::none;
  };
  using Filter = std::function<bool(std::size_t coordinate)>;

  [[nodiscard]] bool varies(Id id) const { return graph_[id].op != Op::Constant; }

  // The coordinates of a rotation are scaled all together, so the first stands for them.
  [[nodiscard]] std::size_t holder_of(std::size_t coordinate) const {
    return extents_[coordinate].is_rotation ? extents_[coordinate].first : coordinate;
  }

  void add_factor(std::size_t coordinate, Id factor) {
    Id& known = found_[coordinate].factor;
    known =
        known == ir::none || known == without_constants(factor) ? without_constants(factor) : one_;
  }

  // A normal that is cut off at zero gives the log a mode and a curvature that are smooth in both
  // of its parameters.
  void add_positive_prior(Id variate, Id location, Id scale, Id score) {
    const Id half = graph_.div(location, graph_.add(scale, scale));
    const Id log_ratio = location == zero_ ? zero_ : graph_.apply(Op::Asinh, {half});
    const Id precision =
        graph_.add(graph_.apply(Op::Exp, {graph_.add(log_ratio, log_ratio)}), one_);
    const Id log_variate = graph_[variate][0];
    add_prior(log_variate, graph_.add(graph_.apply(Op::Log, {scale}), log_ratio),
              graph_.div(one_, graph_.apply(Op::Sqrt, {precision})),
              graph_.add(graph_.mul(score, variate), one_));
  }

  // Independent normals stay so when they are rotated.
  void add_rotated_prior(const Extent& extent, Id scale) {
    if (found_[extent.first].effect) return;
    const Id precision = graph_.apply(Op::Square, {graph_.div(one_, scale)});
    for (std::size_t k = extent.first; k < extent.first + extent.size; ++k) {
      const Id score = graph_.neg(graph_.mul(precision, trace_.node_of(k)));
      found_[k].effect = {zero_, precision, score, one_, zero_};
    }
  }

  // Whether its prior has a fixed scale, and nothing has been found to scale it.
  [[nodiscard]] bool is_standard(std::size_t coordinate) const {
    const std::optional<Effect>& effect = found_[coordinate].effect;
    return effect && !varies(effect->precision) && !varies(effect->slope);
  }

  [[nodiscard]] Id without_constants(Id id) const {
    const ir::Node& node = graph_[id];
    const bool is_multiple =
        node.op == Op::Neg || ((node.op == Op::Mul || node.op == Op::Div) && !varies(node[1]));
    return is_multiple ? without_constants(node[0]) : id;
  }

  // A slope that is itself a coordinate may change sign, and is a coefficient.
  [[nodiscard]] bool is_scale(Id slope) const {
    return varies(slope) && graph_[without_constants(slope)].op != Op::Load;
  }

  // Of the coordinates in which a value is affine, the last of the largest parameter: effects are
  // many, and follow what they depend on.
  std::optional<std::size_t> choose(Id id, const Filter& is_allowed, int depth) const {
    if (const auto coordinate = trace_.coordinate_of(id)) {
      return is_allowed(*coordinate) ? coordinate : std::nullopt;
    }
    const ir::Node& node = graph_[id];
    const bool follows_both = node.op == Op::Add || node.op == Op::Sub || node.op == Op::Mul;
    if (depth == 0 || (!follows_both && node.op != Op::Neg && node.op != Op::Div)) return {};
    const auto first = choose(node[0], is_allowed, depth - 1);
    const auto second = follows_both ? choose(node[1], is_allowed, depth - 1) : std::nullopt;
    if (!first || !second) return first ? first : second;
    return std::tie(extents_[*first].size, *first) > std::tie(extents_[*second].size, *second)
               ? first
               : second;
  }

  Line split(Id id, std::size_t coordinate, int depth) {
    const ir::Node node = graph_[id];
    if (node.op == Op::Load) return {coordinate, one_, zero_};
    const auto is_it = [&](std::size_t k) { return k == coordinate; };
    const std::size_t side = choose(node[0], is_it, depth - 1) ? 0 : 1;
    Line line = split(node[side], coordinate, depth - 1);
    const auto apply_to = [&](Id part) {
      ir::Ids operands = node.operands;
      operands[side] = part;
      return graph_.apply(node.op, operands);
    };
    const bool is_sum = node.op == Op::Add || node.op == Op::Sub;
    if (is_sum || line.offset != zero_) line.offset = apply_to(line.offset);
    if (!is_sum) line.slope = apply_to(line.slope);
    if (node.op == Op::Sub && side == 1) line.slope = graph_.neg(line.slope);
    return line;
  }

  std::optional<Line> line_in(Id id, const Filter& is_allowed) {
    const std::optional<std::size_t> coordinate = choose(id, is_allowed, deepest);
    return coordinate ? std::optional(split(id, *coordinate, deepest)) : std::nullopt;
  }

  Trace& trace_;
  ir::Builder& graph_ = trace_.graph;
  std::span<const Extent> extents_;
  std::vector<Found> found_;
  // The coordinate that each element of a variable was found to scale.
  std::unordered_map<Id, std::size_t> elements_;
  Id zero_ = graph_.real(0);
  Id one_ = graph_.real(1);
};

}  // namespace

std::vector<std::optional<Effect>> find_effects(Trace& trace, std::span<const Extent> extents) {
  Finder finder(trace, extents);
  for (const auto& [mark, operands] : trace.entries) {
    if (mark == Mark::Prior) finder.add_prior(operands[0], operands[1], operands[2], operands[3]);
    if (mark == Mark::LogitPrior && trace.graph[operands[0]].op == Op::InvLogit) {
      finder.add_prior(trace.graph[operands[0]][0], operands[1], operands[2], operands[3]);
    }
  }
  for (const auto& [mark, operands] : trace.entries) {
    if (mark == Mark::Element) finder.add_element(operands[0]);
  }
  for (const auto& [mark, operands] : trace.entries) {
    if (mark == Mark::Product) finder.add_product(operands[0]);
    if (mark == Mark::Rescaling) finder.add_rescaling(operands[0], operands[1]);
  }
  return finder.finish();
}

}  // namespace mixwell::recentre
