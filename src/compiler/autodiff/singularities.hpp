#pragma once

// Data can hold a value still whatever the parameters are: zero times a parameter is always zero,
// and its logarithm always minus infinity. The density may be smooth all the same, while the chain
// rule meets zero times infinity. This finds where it can, so that only those products are guarded.

#include <cstdint>
#include <vector>

#include "compiler/ir/usage.hpp"

namespace mixwell::autodiff {

class Singularities {
 public:
  Singularities(const ir::Function& function, const ir::Usage& usage);

  // Whether data can make the derivative of a node by one operand infinite or NaN.
  [[nodiscard]] bool is_singular(ir::Id id, std::size_t operand) const;

 private:
  // A set of the kinds of value that a node, or an element of a buffer, may have.
  using Kinds = std::uint8_t;

  [[nodiscard]] Kinds kinds_of(const ir::Node& node) const;
  [[nodiscard]] Kinds kinds_of_function(const ir::Node& node) const;

  const ir::Function& function_;
  std::vector<Kinds> kinds_;
  std::vector<ir::Id> certain_terms_;  // by slot
};

}  // namespace mixwell::autodiff
