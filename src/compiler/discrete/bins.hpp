#pragma once

// Terms that hold the same elements of a parameter are added up in the same bin. An element's
// conditional is then the sum of its bins, and one pass gives that of every element.

#include <map>
#include <optional>

#include "compiler/discrete/trace.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/passes/columns.hpp"

namespace mixwell::discrete {

// With n elements, the first n bins are for terms of one element, bin n is for terms of none, and
// the shared bins follow.
struct Bins {
  // A term's bin, by the index or the row of a loop around it; with no loop, its only bin.
  struct Address {
    ir::Id loop = ir::none;
    bool is_by_index = false;
    std::vector<std::uint32_t> bins{};  // or Trace::unreached
  };

  std::size_t elements = 0;
  std::vector<Elements> shared{};
  std::map<ir::Id, Address> addresses{};
  std::map<ir::Id, Trace::Loop> loops{};

  [[nodiscard]] std::size_t count() const { return elements + 1 + shared.size(); }
};

// Empty if the terms cannot be traced.
std::optional<Bins> find_bins(const ir::Function& dependent, int argument, std::size_t elements,
                              WideTerms wide = WideTerms::refused);

// Sorts the elements into few groups, in none of which two share a bin.
std::vector<Elements> independent_groups(const Bins& bins);

// For each element, the shared bins that hold it, counted from the first bin of all.
std::vector<Elements> shared_bins_by_element(const Bins& bins);

// The same function, with a result of one value for each bin.
ir::Function into_bins(const ir::Function& dependent, const Bins& bins);

// Copies a function, and knows the bin of each term as it comes to it.
class Binner : public ir::Rewriter {
 public:
  Binner(const ir::Function& source, const Bins& bins) : Rewriter(source), bins_(bins) {}

 protected:
  void visit(ir::Id id) override;
  virtual void visit_term(ir::Id term) = 0;
  ir::Id bin_of(ir::Id term);
  ir::Id read(const std::vector<std::uint32_t>& values, ir::Id row);

  const Bins& bins_;

 private:
  ir::Id row_of(ir::Id loop);

  passes::ColumnReader reader_{out};
};

}  // namespace mixwell::discrete
