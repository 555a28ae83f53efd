#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "compiler/ir/lanes.hpp"
#include "compiler/passes/footprint.hpp"
#include "compiler/passes/independence.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

constexpr double impossible = std::numeric_limits<double>::infinity();
// Setting up a loop's lanes and adding them up afterwards.
constexpr double entry_cost = 6;
// Of a buffer that each lane has for itself, when the lanes disagree on its size.
constexpr double most_ragged_elements = 256;
// The same beside a solver, whose work dwarfs the filling of such buffers.
constexpr double most_elements_beside_solver = 1 << 15;
// A solver's call in all of its lanes takes about as long as this many alone.
constexpr double calls_for_one_abreast = 2.5;

bool goes_abreast(const Node& node) {
  return node.op == Op::Call && search_of(node) != nullptr && search_of(node)->goes_abreast();
}

// Chooses, in each nest, the one level of loops whose lanes make it cheapest.
class Planner {
 public:
  Planner(const Function& function, const Context& context)
      : function_(function),
        usage_(function),
        shapes_(function),
        most_lanes_(context.lanes),
        cheap_vectors_(context.vectors_abreast) {}

  struct Plan {
    double cost = 0;
    std::vector<Id> loops;
  };

  Plan plan(RegionId region) {
    Plan total;
    const auto add = [&](const Plan& part, double runs) {
      total.cost += runs * part.cost;
      total.loops.insert(total.loops.end(), part.loops.begin(), part.loops.end());
    };
    for (const Id id : function_.in(region)) {
      const Node& node = function_[id];
      total.cost += goes_abreast(node) ? search_of(node)->least_work() : info(node.op).cost;
      if (node.op == Op::If) {
        add(plan(node.body), 0.5);
        add(plan(node.otherwise), 0.5);
      } else if (is_loop(node.op) && node.lanes == 1) {
        const Plan inside = plan(node.body);
        const double count = expected_count(function_, id);
        const double in_lanes = cost_with_lanes(id);
        if (in_lanes < count * inside.cost) {
          add({in_lanes, {id}}, 1);
        } else {
          add(inside, count);
        }
      }
    }
    return total;
  }

  // A long chain of dependent operations leaves the processor idle unless several vectors go
  // through it side by side. With narrow vectors, so does any loop.
  [[nodiscard]] int vectors_for(Id loop) const {
    if (has_solver(loop)) return 1;
    int chain = 0;
    int size = 0;
    function_.walk_inside(loop, [&](Id id) {
      const Node& node = function_[id];
      size += node.op == Op::Alloc || is_loop(node.op) ? 20 : 1;
      chain += is_pure(node.op) && info(node.op).cost >= info(Op::Exp).cost ? 1 : 0;
    });
    const Range count = function_[function_[loop][0]].range;
    const double rounds = expected_count(function_, loop) / most_lanes_;
    // Two rounds are better written out as one.
    if (count.low > most_lanes_ && count.high <= 2 * most_lanes_ && size + 20 * chain < 100)
      return 2;
    // Each vector more is that much more code to compile, and more waste in the last round.
    const int code = size + 20 * chain;
    if (code > 300 || rounds < 8) return 1;
    const int affordable = code > 150 || rounds < 24 ? 2 : 4;
    return chain > 0 ? affordable : std::min(affordable, cheap_vectors_);
  }

  [[nodiscard]] int lanes_for(Id loop) const {
    if (has_solver(loop)) return runtime::kAbreast;
    return function_[function_[loop][0]].range.high <= 4 ? std::min(most_lanes_, 4) : most_lanes_;
  }

 private:
  [[nodiscard]] bool has_solver(Id loop) const {
    return function_.any_inside(loop, [&](Id id) { return goes_abreast(function_[id]); });
  }

  // A backward sweep may need a copy of each array, in each lane.
  [[nodiscard]] bool has_small_arrays(const Node& call) const {
    return std::ranges::all_of(call_arrays(call), [&](const CallArray& array) {
      const auto most = [&](Id number) { return function_[number].range.high; };
      return function_[array.buffer].is_immutable_buffer() ||
             most(array.offset) + most(array.rows) * most(array.columns) <= most_ragged_;
    });
  }

  double cost_with_lanes(Id loop) {
    if (most_lanes_ == 1 || function_[loop].op != Op::For) return impossible;
    const bool solves = has_solver(loop);
    if (!has_independent_iterations(function_, usage_, loop) &&
        !(solves && do_iterations_keep_apart(function_, usage_, loop)))
      return impossible;
    most_ragged_ = solves ? most_elements_beside_solver : most_ragged_elements;
    const int lanes = lanes_for(loop);
    shapes_.enter(loop);
    const double body = cost_in_lanes(function_[loop].body, lanes);
    shapes_.leave(loop);
    return entry_cost + std::max(1.0, std::ceil(expected_count(function_, loop) / lanes)) * body;
  }

  [[nodiscard]] double cost_in_lanes(RegionId region, int lanes) const {
    double cost = 0;
    for (const Id id : function_.in(region)) cost += cost_of(function_[id], lanes);
    return cost;
  }

  [[nodiscard]] double cost_of(const Node& node, int lanes) const {
    const double plain = info(node.op).cost;
    switch (node.op) {
      case Op::Call:
        return goes_abreast(node) && has_small_arrays(node)
                   ? calls_for_one_abreast * search_of(node)->least_work()
                   : impossible;
      case Op::While:
      case Op::CallReverse:
      case Op::Reserve:
      case Op::Size:
        return impossible;
      case Op::If:
        return plain + cost_in_lanes(node.body, lanes) + cost_in_lanes(node.otherwise, lanes);
      case Op::For: {
        const double most = function_[node[0]].range.high;
        const double count = shapes_[node[0]] != Shape::Uniform && most < 1e9
                                 ? most
                                 : expected_count(function_, function_.regions[node.body].owner);
        return node.lanes > 1 ? impossible
                              : plain + std::max(count, 1.0) * cost_in_lanes(node.body, lanes);
      }
      case Op::Alloc:
        return shapes_[node[0]] != Shape::Uniform && function_[node[0]].range.high > most_ragged_
                   ? impossible
                   : plain;
      case Op::Load:
      case Op::Store:
      case Op::Accumulate: {
        const Shape index = shapes_[node[1]];
        const bool is_own = shapes_[node[0]] == Shape::Varying;
        // Only data can keep such a store to one iteration, and the emitter has no form for it.
        if (node.op == Op::Store && !is_own && index == Shape::Uniform) return impossible;
        const bool is_scattered = is_own ? index != Shape::Uniform : index == Shape::Varying;
        // What is not a table will probably have an adjoint to scatter as well.
        return is_scattered ? lanes * (function_[node[0]].op == Op::Table ? 1.5 : 3) : plain;
      }
      case Op::External:
      case Op::Mod:
        return plain * lanes;
      case Op::Div:
        return node.type == Type::Int ? plain * lanes : plain;
      default:
        return plain;
    }
  }

  const Function& function_;
  Usage usage_;
  LaneShapes shapes_;
  int most_lanes_;
  int cheap_vectors_;
  double most_ragged_ = most_ragged_elements;  // for the loop that is being weighed
};

}  // namespace

Function vectorise(const Function& function, const Context& context) {
  Planner planner(function, context);
  Function result = function;
  for (const Id loop : planner.plan(root).loops)
    result.nodes[loop].lanes = planner.lanes_for(loop) * planner.vectors_for(loop);
  return result;
}

}  // namespace mixwell::passes
