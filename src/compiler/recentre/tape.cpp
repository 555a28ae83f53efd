#include "compiler/recentre/tape.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "compiler/autodiff/partials.hpp"

namespace mixwell::recentre {
namespace {

using ir::Id, ir::Op;

// Of coefficients, and again of effects. These bound the time of a fit.
constexpr std::size_t most_shared = 64;
constexpr std::size_t most_siblings = 4;
constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

class Scheduler {
 public:
  Scheduler(Trace& trace, std::vector<std::optional<Effect>> effects,
            std::span<const Extent> extents)
      : trace_(trace), effects_(std::move(effects)), extents_(extents), origins_(extents.size()) {
    tape_.dimension = effects_.size();
    tape_.initial_values.resize(tape_.dimension, unknown);
  }

  Tape schedule() {
    place_effects();
    const std::size_t link_steps = sort_steps(0).last;
    add_stages();
    for (Tape::Stage& stage : tape_.stages) stage.edges = add_edges(stage.steps);
    tape_.partial_steps = sort_steps(link_steps);
    for (Tape::Link& link : tape_.links) link.effect.score = place(link.effect.score);
    tape_.score_steps = sort_steps(tape_.partial_steps.last);
    tape_.first_scaled = tape_.initial_values.size();
    tape_.initial_values.resize(tape_.first_scaled + tape_.links.size(), unknown);
    share_coefficients();
    add_partners();
    return std::move(tape_);
  }

 private:
  enum class State : std::uint8_t { Unseen, Open, Placed };
  struct Visit {
    Id id;
    std::size_t next = 0;
  };

  // Of a slot: its node, and the length of the longest path to it.
  struct Origin {
    Id id = ir::none;
    std::size_t level = 0;
  };

  std::optional<Effect>* effect_at(Id id) {
    const auto coordinate = trace_.coordinate_of(id);
    return coordinate && effects_[*coordinate] ? &effects_[*coordinate] : nullptr;
  }

  ir::Ids needs_of(Id id) {
    if (const auto* found = effect_at(id)) {
      const Effect& effect = **found;
      return {effect.location, effect.precision, effect.slope, effect.offset};
    }
    return graph_[id].op == Op::Load ? ir::Ids{} : graph_[id].operands;
  }

  // Small parameters come first, so that the many effects of a large one can allow for them.
  void place_effects() {
    std::vector<std::size_t> order(effects_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t k) { return extents_[k].size; });
    std::size_t highest = 0;
    for (const std::size_t k : order) {
      if (k == extents_[k].first) least_level_ = highest + 1;
      if (!effects_[k]) continue;
      place(trace_.node_of(k));
      highest = std::max(highest, origins_[k].level);
    }
  }

  // Depth first, with a stack of its own, since a random walk is as deep as it is long.
  Slot place(Id wanted) {
    states_.resize(graph_.function().nodes.size());
    slots_.resize(states_.size());
    enter(wanted);
    while (!path_.empty()) {
      const auto [id, next] = path_.back();
      const ir::Ids needs = needs_of(id);
      if (next >= needs.size()) {
        emit(id);
        states_[id] = State::Placed;
        path_.pop_back();
      } else if (states_[needs[next]] == State::Open) {
        break_cycle();
      } else if (!enter(needs[next])) {
        ++path_.back().next;
      }
    }
    return slots_[wanted];
  }

  bool enter(Id id) {
    if (states_[id] == State::Placed) return false;
    states_[id] = State::Open;
    path_.push_back({id});
    return true;
  }

  // The graph itself has no cycle, so the last effect on the path is part of this one.
  void break_cycle() {
    for (; effect_at(path_.back().id) == nullptr; path_.pop_back()) {
      states_[path_.back().id] = State::Unseen;
    }
    std::optional<Effect>& effect = *effect_at(path_.back().id);
    const std::size_t need = path_.back().next;
    effect->offset = zero_;
    if (need < 3) effect->slope = one_;
    if (need < 2 || !(varies(effect->location) || varies(effect->precision) || need == 3)) {
      effect.reset();
    }
  }

  [[nodiscard]] bool varies(Id id) const { return graph_[id].op != Op::Constant; }

  void emit(Id id) {
    const ir::Node& node = graph_[id];
    const auto coordinate = trace_.coordinate_of(id);
    const Slot slot = slots_[id] = coordinate.value_or(origins_.size());
    if (!coordinate) {
      origins_.push_back({id});
      tape_.initial_values.push_back(varies(id) ? unknown : std::bit_cast<double>(node.value()));
    }
    ir::Ids needs = needs_of(id);
    if (needs.empty()) return;
    for (Id& need : needs) {
      need = slots_[need];
      origins_[slot].level = std::max(origins_[slot].level, origins_[need].level + 1);
    }
    if (coordinate) {
      origins_[slot].level = std::max(origins_[slot].level, least_level_);
      const Id score = effects_[*coordinate]->score;
      tape_.links.push_back({slot, {needs[0], needs[1], score, needs[2], needs[3]}});
    } else {
      needs.resize(3, needs[0]);
      tape_.steps.push_back({node.op, graph_[node[0]].type, slot, needs[0], needs[1], needs[2]});
    }
  }

  // So that neighbours are alike, and do not wait for each other.
  Tape::Span sort_steps(std::size_t first) {
    std::ranges::sort(std::span(tape_.steps).subspan(first), {}, [&](const Tape::Step& step) {
      return std::tuple(origins_[step.result].level, step.op, step.result);
    });
    return {first, tape_.steps.size()};
  }

  // One for each level of each parameter.
  void add_stages() {
    const auto key_of = [&](const Tape::Link& link) {
      return std::pair(origins_[link.coordinate].level, extents_[link.coordinate].first);
    };
    std::vector<Tape::Link>& links = tape_.links;
    std::ranges::sort(links, {},
                      [&](const auto& link) { return std::pair(key_of(link), link.coordinate); });
    Tape::Span steps;
    for (std::size_t first = 0, last = 0; first < links.size(); first = last) {
      const auto key = key_of(links[first]);
      while (last < links.size() && key_of(links[last]) == key) ++last;
      steps.first = steps.last;
      while (steps.last < tape_.steps.size() &&
             origins_[tape_.steps[steps.last].result].level < key.first) {
        ++steps.last;
      }
      tape_.stages.push_back({.steps = steps, .links = {first, last}});
    }
  }

  // None where nothing flows back.
  Id partial(Id id, std::size_t k) {
    const ir::Node node = graph_[id];
    if (node.type != ir::Type::Real || graph_[node[k]].type != ir::Type::Real || !varies(node[k])) {
      return ir::none;
    }
    const auto indicator = [&](Id holds, bool is_wanted) {
      return is_wanted ? graph_.select(holds, one_, zero_) : graph_.select(holds, zero_, one_);
    };
    if (node.op == Op::Select) return indicator(node[0], k == 1);
    if (node.op == Op::Min || node.op == Op::Max) {
      return indicator(graph_.equal(id, node[0]), k == 0);
    }
    if (node.op == Op::WithPartials && k % 2 == 0) return ir::none;
    if (node.op >= Op::Floor && node.op <= Op::Trunc) return ir::none;
    // The builder's nodes move as it grows, so the table of partials reads a copy of this one.
    ir::Function copy;
    ir::Ids originals{ir::none};
    for (const Id operand : node.operands) {
      copy.nodes.push_back(graph_[operand]);
      originals.push_back(operand);
    }
    ir::Node& last = copy.nodes.emplace_back(node);
    for (Id at = 0; at < last.operands.size(); ++at) last.operands[at] = at + 1;
    originals.push_back(id);
    return autodiff::partial(graph_, copy, originals.size() - 1, k,
                             [&](Id copied) { return originals[copied]; });
  }

  Tape::Span add_edges(Tape::Span steps) {
    const std::size_t first = tape_.edges.size();
    for (std::size_t step = steps.first; step < steps.last; ++step) {
      const Id id = origins_[tape_.steps[step].result].id;
      for (std::size_t k = 0; k < graph_[id].operands.size(); ++k) {
        const Id factor = partial(id, k);
        if (factor == ir::none) continue;
        const Slot slot = place(factor);
        tape_.edges.push_back({slots_[id], slots_[graph_[id][k]], slot});
      }
    }
    return {first, tape_.edges.size()};
  }

  // Those that no link sets, and that do not look like the log of a scale.
  void share_coefficients() {
    std::vector<bool> is_transformed(tape_.dimension);
    for (const ir::Node& node : graph_.function().nodes) {
      if (node.op != Op::Exp && node.op != Op::InvLogit && node.op != Op::WithPartials) continue;
      for (const Id operand : node.operands) {
        if (const auto k = trace_.coordinate_of(operand)) is_transformed[*k] = true;
      }
    }
    for (Slot k = 0; k < tape_.dimension && tape_.shared.size() < most_shared; ++k) {
      if (!effects_[k] && !is_transformed[k]) tape_.shared.push_back(k);
    }
  }

  void add_partners() {
    const std::size_t limit = tape_.shared.size() + most_shared;
    const Tape::Stage* previous = nullptr;
    for (Tape::Stage& stage : tape_.stages) {
      const std::size_t size = stage.links.size();
      if (previous != nullptr && previous->links.size() == size && size > 1) {
        stage.siblings = std::min(previous->siblings + 1, most_siblings);
      }
      previous = &stage;
      stage.shared = tape_.shared.size();
      for (std::size_t k = stage.links.first; k < stage.links.last; ++k) {
        if (size > 1 && stage.shared + size <= limit)
          tape_.shared.push_back(tape_.first_scaled + k);
      }
    }
  }

  Trace& trace_;
  ir::Builder& graph_ = trace_.graph;
  std::vector<std::optional<Effect>> effects_;
  std::span<const Extent> extents_;
  std::vector<Origin> origins_;
  Id zero_ = graph_.real(0);
  Id one_ = graph_.real(1);
  std::vector<State> states_;
  std::vector<Slot> slots_;
  std::vector<Visit> path_;
  std::size_t least_level_ = 0;  // of the next link
  Tape tape_;
};

}  // namespace

double Tape::evaluate_any(const Step& step, const double* values) {
  const auto word = [&](Slot slot) { return std::bit_cast<ir::Word>(values[slot]); };
  return std::bit_cast<double>(
      ir::evaluate(step.op, step.operand_type, word(step.a), word(step.b), word(step.c)));
}

Tape make_tape(Trace& trace, std::vector<std::optional<Effect>> effects,
               std::span<const Extent> extents) {
  return Scheduler(trace, std::move(effects), extents).schedule();
}

}  // namespace mixwell::recentre
