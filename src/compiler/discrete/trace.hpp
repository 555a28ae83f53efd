#pragma once

#include <cstdint>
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

// A term that holds many elements either leaves no trace at all, or is traced as holding none.
enum class WideTerms : std::uint8_t { refused, set_apart };

// Runs a function with the data known and the parameters unknown, taking both ways wherever a
// parameter decides.
std::optional<Trace> trace(const ir::Function& function, int argument, std::size_t elements,
                           WideTerms wide = WideTerms::refused);

}  // namespace mixwell::discrete
