#pragma once

// Where the elements of a variable of known size stand in the flat vectors that users see.

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/lower/lowering.hpp"
#include "mixwell/data.hpp"

namespace mixwell::lower {

using Dims = std::vector<std::int64_t>;

// A variable with the sizes of each of its tensors.
struct SizedVariable {
  const lang::Variable* variable;
  std::vector<Dims> dims;
};

enum class Order : std::uint8_t {
  Unconstrained,  // last array index fastest, then matrices column by column
  Columns,        // first index fastest
};

std::int64_t element_count(const SizedVariable& sized);

// The variable as it lies in a real buffer from `offset`.
Value view_in(ir::Builder& out, Id buffer, std::int64_t offset, const SizedVariable& sized,
              Order order);

// Appends `a.1.2`, `t:1` and `z.real`.
void add_column_names(const SizedVariable& sized, std::vector<std::string>& names,
                      Order order = Order::Columns);

bool is_given(const lang::Variable& variable, const Data& data);

// Throws InputError if the variable is missing, has other sizes, or should be an integer. If it
// `consumes` large values, it gives back their memory, and they are lost.
std::vector<KnownTensor> read_variable(const SizedVariable& sized, const Data& data,
                                       bool consumes = false);

}  // namespace mixwell::lower
