#pragma once

#include <map>
#include <optional>

#include "compiler/discrete/element_sets.hpp"
#include "compiler/ir/function.hpp"

namespace mixwell::discrete {

// Which elements of a parameter each term holds, each time that it is reached.
struct Trace {
  static constexpr ElementSets::Set unreached = ElementSets::many;

  // A loop around terms, whose counts the data fix, as they do for all loops around it. Its rows
  // are all of its iterations in one call. Outside any such loop there is one row.
  struct Loop {
    ir::Id outer = ir::none;
    std::vector<std::uint32_t> first_rows{};  // by row of the outer loop
    std::vector<std::uint32_t> outer_rows{};  // by row
  };
  struct TracedTerm {
    ir::Id loop = ir::none;
    std::vector<ElementSets::Set> sets{};  // by row of its loop; later rows are unreached
  };

  ElementSets sets;
  std::map<ir::Id, Loop> loops{};
  std::map<ir::Id, TracedTerm> terms{};
};

// Runs a function with the data known and the parameters unknown, taking both ways wherever a
// parameter decides. Empty if some term holds many elements.
std::optional<Trace> trace(const ir::Function& function, int argument, std::size_t elements);

}  // namespace mixwell::discrete
