#pragma once

#include <memory>
#include <span>
#include <unordered_map>

#include "compiler/ir/builder.hpp"

namespace mixwell::passes {

using Column = std::shared_ptr<const ir::Table>;

// A column, or a stretch of a larger table, which something else keeps alive.
struct ColumnView {
  ir::Type type;
  std::span<const ir::Word> values;
};
inline ColumnView view_of(const Column& column) { return {column->type, column->values}; }

Column make_column(ir::Type type, ir::Words values);

// This many rows can always be listed.
constexpr std::int64_t affordable_rows = 1 << 22;
// The longest column that a pass may make. A loop over all pairs of rows must not fill the memory.
double most_rows_for(const ir::Function& function);

// Emits the reading of values by row, in the cheapest form that they allow.
class ColumnReader {
 public:
  explicit ColumnReader(ir::Builder& out) : out_(out) {}

  // A constant, arithmetic on the row, or a load from a table that equal columns share.
  ir::Id read(ir::Type type, const Column& column, ir::Id row);

 private:
  ir::Builder& out_;
  std::unordered_multimap<std::size_t, Column> seen_;
};

// The step between one integer and the next, if it is always the same.
std::optional<std::int64_t> constant_step(ColumnView column);

}  // namespace mixwell::passes
