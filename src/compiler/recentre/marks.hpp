#pragma once

#include <cstdint>

#include "compiler/ir/function.hpp"
#include "compiler/lower/loaded_program.hpp"

namespace mixwell::recentre {

// What a Record node stands for, as its key.
enum class Mark : std::uint8_t {
  // (variate, location, scale, score): a density, with the derivative of its log by the variate.
  Prior,
  // The same for the logit of the first operand.
  LogitPrior,
  // (value): an element of a variable, which may scale and shift a coordinate.
  Element,
  // (value): a coordinate times something that varies.
  Product,
  // (value, factor): something that may be an Element, and what it is then multiplied by.
  Rescaling,
};

// The log density, cut down to marks and what they need. It checks no index.
ir::Function mark_hierarchies(const lower::LoadedProgram& program);

}  // namespace mixwell::recentre
