#pragma once

// Whether a loop can run on a device, a row to a work item, and what it then takes and gives.

#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/partition.hpp"
#include "compiler/ir/usage.hpp"

namespace mixwell::device {

// A buffer of a row's own that is no longer than this lies in the item's private memory.
constexpr std::int64_t most_private_words = 32;

struct Outline {
  // How an access to an outer buffer is made.
  enum class Way : std::uint8_t {
    InPlace,  // it reads, or it writes elements that no other row touches
    Total,    // each item keeps its own sums of a few elements
    Scatter,  // it leaves terms, whose elements the data fix
  };
  struct Access {
    ir::Id node;
    ir::Id buffer;
    ir::Span elements;
    Way way = Way::InPlace;
  };

  ir::Id loop;
  std::int64_t rows;
  // From outside the loop.
  std::vector<ir::Id> scalars{}, tables{};
  std::vector<Access> accesses{};
  // Of the longer buffers that a row has for itself.
  std::int64_t scratch_words = 0;
  bool has_checks = false;
};

// Or else the reason why not, as a clause: "it prints".
std::variant<Outline, std::string> outline_of(const ir::Function& function, const ir::Usage& usage,
                                              ir::Id loop);

// The most that a count or a size can be, and at least 1.
std::int64_t bound_of(const ir::Function& function, ir::Id number);

// The loops around a node that lie inside `outer`, from the outermost in.
std::vector<ir::Id> loops_between(const ir::Function& function, ir::Id outer, ir::Id id);

// A scatter has a place for a term at each step that its inner loops might take.
std::int64_t terms_in_a_row(const ir::Function& function, ir::Id loop, ir::Id scatter);

// What the index of an access is computed from, in order; empty unless the data fix it.
std::vector<ir::Id> index_recipe(const ir::Function& function, const ir::Usage& usage, ir::Id loop,
                                 ir::Id access);

}  // namespace mixwell::device
