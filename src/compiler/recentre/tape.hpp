#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/recentre/effects.hpp"

namespace mixwell::recentre {

// A place among a tape's values, or their adjoints. The first are the point's coordinates.
using Slot = ir::Id;

// The arithmetic that effects need, in an order in which each follows all that it depends on. So a
// map that sets them one by one is triangular.
struct Tape {
  struct Step {
    ir::Op op;
    ir::Type operand_type;
    Slot result, a, b, c;
  };
  // adjoints[operand] += adjoints[result] * values[partial]
  struct Edge {
    Slot result, operand, partial;
  };
  struct Link {
    Slot coordinate;
    Effect effect;
  };
  // The values that are set before a link, and that its observation may therefore use, are its
  // partners: these two, its siblings, and the shared ones.
  enum : std::uint8_t { own_offset, own_location, first_sibling };

  struct Span {
    std::size_t first = 0, last = 0;
    [[nodiscard]] std::size_t size() const { return last - first; }
  };
  // Some steps with their edges, and then links that need nothing of each other.
  struct Stage {
    Span steps, edges, links;
    // How many of the stages just before it have as many links, as slopes follow intercepts.
    std::size_t siblings = 0;
    // How many of `shared` are set before it.
    std::size_t shared = 0;

    [[nodiscard]] std::size_t partners() const { return first_sibling + siblings + shared; }
  };

  std::size_t dimension = 0;
  std::vector<Link> links;
  std::vector<Step> steps;
  std::vector<Edge> edges;
  std::vector<Stage> stages;
  Span partial_steps, score_steps;
  // NaN but for constants.
  std::vector<double> initial_values;
  // From here on, a slot for each link holds its slope times its coordinate.
  Slot first_scaled = 0;
  // What any later effect may be confounded with: coefficients, and the effects of small factors.
  std::vector<Slot> shared;

  [[nodiscard]] Slot partner(const Stage& stage, std::size_t link, std::size_t which) const {
    if (which == own_offset) return links[link].effect.offset;
    if (which == own_location) return links[link].effect.location;
    const std::size_t k = which - first_sibling;
    if (k < stage.siblings) return first_scaled + link - (k + 1) * stage.links.size();
    return shared[k - stage.siblings];
  }

  void run(Span span, double* values) const {
    for (std::size_t k = span.first; k < span.last; ++k) {
      values[steps[k].result] = evaluate(steps[k], values);
    }
  }

  void run_backward(Span span, const double* values, double* adjoints) const {
    for (std::size_t k = span.last; k-- > span.first;) {
      const Edge& edge = edges[k];
      // A value that was not used may have any partial, NaN included.
      const double adjoint = adjoints[edge.result];
      if (adjoint != 0) adjoints[edge.operand] += adjoint * values[edge.partial];
    }
  }

 private:
  static double evaluate(const Step& step, const double* values) {
    const double a = values[step.a];
    if (step.operand_type != ir::Type::Real) return evaluate_any(step, values);
    if (step.op == ir::Op::Mul) return a * values[step.b];
    if (step.op == ir::Op::Add) return a + values[step.b];
    if (step.op == ir::Op::Sub) return a - values[step.b];
    if (step.op == ir::Op::Div) return a / values[step.b];
    return evaluate_any(step, values);
  }
  static double evaluate_any(const Step& step, const double* values);
};

// Breaks each cycle by leaving out an effect's slope or offset, or else the effect.
Tape make_tape(Trace& trace, std::vector<std::optional<Effect>> effects,
               std::span<const Extent> extents);

}  // namespace mixwell::recentre
