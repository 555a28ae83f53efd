#include "compiler/ir/function.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace mixwell::ir {
namespace {
constexpr std::size_t operands_per_array = 5;
}

Table::Table(Type element_type, Words elements)
    : type(element_type), values(std::move(elements)), is_constant(!values.empty()) {
  if (values.empty()) return;
  const auto [low, high] = std::minmax_element(
      values.begin(), values.end(), [](Word a, Word b) { return a.integer < b.integer; });
  is_constant = low->integer == high->integer;
  for (const Word word : values) {
    is_finite &= type == Type::Int || std::isfinite(word.real);
    has_zero |= type == Type::Int ? word.integer == 0 : word.real == 0;
  }
  range = {static_cast<double>(low->integer), static_cast<double>(high->integer)};
}

Word fill_value(Fill fill, Type type) {
  if (fill == Fill::Zero) return {.integer = 0};
  if (type == Type::Real) return {.real = std::numeric_limits<double>::quiet_NaN()};
  return {.integer = std::numeric_limits<std::int32_t>::min()};
}

std::vector<CallArray> call_arrays(const Node& call) {
  std::vector<CallArray> arrays;
  const std::size_t inputs =
      call.operands.size() / operands_per_array - call.get<runtime::Operation>().outputs();
  for (std::size_t at = 0; at < call.operands.size(); at += operands_per_array) {
    arrays.push_back({call[at], call[at + 1], call[at + 2], call[at + 3], call[at + 4],
                      arrays.size() >= inputs});
  }
  return arrays;
}

Ids call_operands(const std::vector<CallArray>& arrays) {
  Ids operands;
  for (const CallArray& array : arrays) {
    for (const Id id : {array.buffer, array.offset, array.rows, array.columns, array.adjoint}) {
      operands.push_back(id);
    }
  }
  return operands;
}

bool Function::is_inside(Id id, Id control) const {
  do {
    id = parent(id);
  } while (id != none && id != control);
  return id == control;
}

Id Function::ancestor_in(RegionId region, Id id) const {
  while (id != none && nodes[id].region != region) id = parent(id);
  return id;
}

std::optional<std::int64_t> Function::integer(Id id) const {
  const Node& node = nodes[id];
  if (node.op != Op::Constant || node.type == Type::Real) return std::nullopt;
  return node.value().integer;
}

std::optional<double> Function::real(Id id) const {
  const Node& node = nodes[id];
  if (node.op != Op::Constant || node.type != Type::Real) return std::nullopt;
  return node.value().real;
}

std::optional<std::int64_t> Function::buffer_size(Id buffer) const {
  const Node& node = nodes[buffer];
  if (node.op == Op::Table) return std::ssize(node.get<Table>().values);
  return integer(node[0]);
}

bool acts_on_machine(const Node& node) {
  return acts_on_machine(node.op) ||
         (node.op == Op::Call && node.get<runtime::Operation>().has_effects());
}

Ids buffers_read(const Node& node) {
  if (node.op == Op::Load || node.op == Op::Size || node.op == Op::While || node.op == Op::Export) {
    return {node[0]};
  }
  Ids buffers;
  if (!is_call(node.op)) return buffers;
  for (const CallArray& array : call_arrays(node)) {
    if (!array.is_output || node.op == Op::CallReverse) buffers.push_back(array.buffer);
    if (array.is_output && array.adjoint != none) buffers.push_back(array.adjoint);
  }
  return buffers;
}

Ids buffers_written(const Node& node) {
  if (node.op >= Op::Store && node.op <= Op::Reserve) return {node[0]};
  Ids buffers;
  if (!is_call(node.op)) return buffers;
  for (const CallArray& array : call_arrays(node)) {
    if (array.is_output && node.op == Op::Call) buffers.push_back(array.buffer);
    if (array.adjoint != none) buffers.push_back(array.adjoint);
  }
  return buffers;
}

}  // namespace mixwell::ir
