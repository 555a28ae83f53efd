#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/builder.hpp"
#include "compiler/recentre/marks.hpp"

namespace mixwell::recentre {

// A marked function, written out over its data.
struct Trace {
  struct Entry {
    Mark mark;
    ir::Ids operands;
  };

  // Holds only constants, pure operations and loads of the point's coordinates.
  ir::Builder graph;
  ir::Id point = ir::none;
  std::vector<Entry> entries;

  ir::Id node_of(std::size_t coordinate) {
    return graph.load(point, graph.integer(static_cast<std::int64_t>(coordinate)));
  }
  [[nodiscard]] std::optional<std::size_t> coordinate_of(ir::Id id) const {
    if (graph[id].op != ir::Op::Load) return std::nullopt;
    return *graph.function().integer(graph[id][1]);
  }
};

// Leaves out each mark that depends on a solver, a large kernel, or a loop or index that varies
// with the point; and all later marks once the trace has grown out of proportion.
Trace trace(const ir::Function& marked, std::int64_t dimension);

}  // namespace mixwell::recentre
