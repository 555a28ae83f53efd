#include "compiler/passes/columns.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

namespace mixwell::passes {
namespace {

using namespace ir;

std::string_view bytes_of(const Table& table) {
  return {reinterpret_cast<const char*>(table.values.data()), table.values.size() * sizeof(Word)};
}

}  // namespace

Column make_column(Type type, Words values) {
  return std::make_shared<const Table>(type == Type::Real ? Type::Real : Type::Int,
                                       std::move(values));
}

double most_rows_for(const Function& function) {
  std::int64_t most = affordable_rows;
  for (const Id id : function.in(root)) {
    if (function[id].op == Op::Table) most = std::max(most, *function.buffer_size(id));
  }
  return static_cast<double>(most);
}

std::optional<std::int64_t> constant_step(ColumnView column) {
  const std::span values = column.values;
  if (column.type != Type::Int || values.size() < 2) return std::nullopt;
  const std::int64_t step = values[1].integer - values[0].integer;
  for (std::size_t row = 2; row < values.size(); ++row) {
    if (values[row].integer - values[row - 1].integer != step) return std::nullopt;
  }
  return step;
}

Id ColumnReader::read(Type type, const Column& column, Id row) {
  if (column->is_constant) return out_.constant(type, column->values[0]);
  if (const auto step = constant_step(view_of(column)); step && type == Type::Int) {
    return out_.add(out_.mul(row, out_.integer(*step)), out_.integer(column->values[0].integer));
  }
  // Indices that differ by a constant then share one table.
  if (type == Type::Int && column->range.low != 0 && std::abs(column->range.low) < 0x1p53) {
    const auto lowest = static_cast<std::int64_t>(column->range.low);
    Words shifted = column->values;
    for (Word& word : shifted) word.integer -= lowest;
    return out_.add(read(type, make_column(type, std::move(shifted)), row), out_.integer(lowest));
  }
  const std::size_t hash = std::hash<std::string_view>()(bytes_of(*column));
  auto [match, last] = seen_.equal_range(hash);
  while (match != last &&
         (match->second->type != column->type || bytes_of(*match->second) != bytes_of(*column))) {
    ++match;
  }
  if (match == last) match = seen_.emplace(hash, column);
  const Id value = out_.load(out_.table(match->second), row);
  return type == Type::Bool ? out_.as_bool(value) : value;
}

}  // namespace mixwell::passes
