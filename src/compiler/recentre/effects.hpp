#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/recentre/trace.hpp"

namespace mixwell::recentre {

// What a program says of one coordinate x, as nodes of a trace or as slots of a tape.
struct Effect {
  // Its prior, as nearly as a normal gives it, and the exact derivative of the prior's log.
  ir::Id location, precision, score;
  // The rest of the program seems to use it as slope * x + offset.
  ir::Id slope, offset;
};

// The coordinates of the parameter that some coordinate belongs to.
struct Extent {
  std::size_t first, size;
  // Whether the parameter is those coordinates rotated, as one that sums to zero is.
  bool is_rotation;
};

// One for each coordinate: empty unless its prior or its slope varies with the point. An effect may
// depend on itself.
std::vector<std::optional<Effect>> find_effects(Trace& trace, std::span<const Extent> extents);

}  // namespace mixwell::recentre
