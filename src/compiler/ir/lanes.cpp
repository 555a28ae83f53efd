#include "compiler/ir/lanes.hpp"

#include <algorithm>

namespace mixwell::ir {

Id loop_with_lanes(const Function& function, Id id) {
  while (id != none && function[id].lanes == 1) id = function.parent(id);
  return id;
}

Shape LaneShapes::shape_of(const Node& node) const {
  if (node.op == Op::Alloc) return Shape::Varying;
  if (node.op == Op::For) return Shape::Uniform;
  if (node.op == Op::Pop) return pushed_.at(node.tag());
  const auto is_uniform = [&](Id id) { return shapes_[id] == Shape::Uniform; };
  if (std::all_of(node.operands.begin(), node.operands.end(), is_uniform)) return Shape::Uniform;
  if (node.op == Op::Add && (is_uniform(node[0]) || is_uniform(node[1]))) {
    return std::max(shapes_[node[0]], shapes_[node[1]]);
  }
  return Shape::Varying;
}

void LaneShapes::enter(Id loop) {
  shapes_[loop] = Shape::Consecutive;
  function_.walk_inside(loop, [&](Id id) {
    const Node& node = function_[id];
    shapes_[id] = shape_of(node);
    if (node.op == Op::Push) pushed_[node.tag()] = shapes_[node[0]];
  });
}

void LaneShapes::leave(Id loop) {
  shapes_[loop] = Shape::Uniform;
  function_.walk_inside(loop, [&](Id id) { shapes_[id] = Shape::Uniform; });
}

}  // namespace mixwell::ir
