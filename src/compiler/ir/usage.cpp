#include "compiler/ir/usage.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "compiler/ir/linear.hpp"

namespace mixwell::ir {
namespace {

// Of an integer that is an entry of a table plus a constant, as the length of a ragged row is.
std::optional<double> mean_in_table(const Function& function, Id id) {
  constexpr std::size_t most_looks = 1024;
  const Linear form(function, id);
  if (form.terms.size() != 1 || form.terms[0].factor != 1) return std::nullopt;
  const Node& load = function[form.terms[0].id];
  if (load.op != Op::Load || function[load[0]].op != Op::Table) return std::nullopt;
  const Words& entries = function[load[0]].get<Table>().values;
  if (entries.empty()) return std::nullopt;
  const std::size_t looks = std::min(entries.size(), most_looks);
  double total = 0;
  for (std::size_t k = 0; k < looks; ++k) {
    const Word entry = entries[k * entries.size() / looks];
    total += static_cast<double>(entry.integer);
  }
  return static_cast<double>(form.constant) + total / static_cast<double>(looks);
}

}  // namespace

Usage::Usage(const Function& function) : function_(function), facts_(function.nodes.size()) {
  int next = 1;
  number(root, next);
  facts_[none].end = next;
}

void Usage::number(RegionId region, int& next) {
  for (const Id id : function_.in(region)) {
    const Node& node = function_[id];
    facts_[id].position = next++;
    for (const Id operand : node.operands) facts_[operand].users.push_back(id);
    for (const Id buffer : buffers_written(node)) facts_[buffer].writers.push_back(id);
    for (const Id buffer : buffers_read(node)) facts_[buffer].readers.push_back(id);
    if (is_control(node.op)) number(node.body, next);
    if (node.op == Op::If) number(node.otherwise, next);
    facts_[id].end = next - 1;
  }
}

bool Usage::is_written_between(Id buffer, int first, int last) const {
  const auto next = std::partition_point(writers(buffer).begin(), writers(buffer).end(),
                                         [&](Id id) { return position(id) < first; });
  return next != writers(buffer).end() && position(*next) <= last;
}

std::set<Id> Usage::taken_from_outside(std::span<const Id> nodes) const {
  std::set<Id> taken;
  const auto take = [&](Id operand) {
    if (operand != none && position(operand) < position(nodes.front())) taken.insert(operand);
  };
  const auto visit = [&](Id id) {
    const Node& node = function_[id];
    for (const Id operand : node.operands) take(operand);
    if (node.op == Op::Size && function_[node[0]].op != Op::Table) take(function_[node[0]][0]);
  };
  for (const Id id : nodes) {
    visit(id);
    function_.walk_inside(id, visit);
  }
  return taken;
}

std::set<Id> Usage::outputs_of(Id control) const {
  std::set<Id> outputs;
  function_.walk_inside(control, [&](Id id) {
    for (const Id buffer : buffers_written(function_[id])) {
      if (!contains(control, buffer)) outputs.insert(buffer);
    }
  });
  return outputs;
}

bool Usage::is_only_accumulated_in(Id buffer, Id control) const {
  const auto first_after = [&](int place) {
    return std::partition_point(users(buffer).begin(), users(buffer).end(),
                                [&](Id id) { return position(id) <= place; });
  };
  return std::all_of(first_after(position(control)), first_after(end(control)),
                     [&](Id id) { return function_[id].op == Op::Accumulate; });
}

bool Usage::is_final_at(Id buffer, Id id) const {
  int first = position(id) + 1;
  for (Id around = function_.parent(id); around != none && !contains(around, buffer);
       around = function_.parent(around)) {
    if (is_loop(function_[around].op)) first = position(around);
  }
  return !is_written_between(buffer, first, std::numeric_limits<int>::max());
}

bool Usage::is_reserved(Id buffer) const {
  return std::any_of(writers(buffer).begin(), writers(buffer).end(),
                     [&](Id id) { return function_[id].op == Op::Reserve; });
}

double expected_count(const Function& function, Id loop) {
  constexpr double guess = 16;
  const Node& node = function[loop];
  if (node.op == Op::While) return guess;
  const Range range = function[node[0]].range;
  if (range.high > 1e9 && range.low < range.high) return guess;
  const double middle = (std::max(range.low, 0.0) + std::max(range.high, 0.0)) / 2;
  return std::max(mean_in_table(function, node[0]).value_or(middle), 0.0);
}

double expected_runs(const Function& function, Id id) {
  double runs = 1;
  for (Id around = function.parent(id); around != none; around = function.parent(around)) {
    if (is_loop(function[around].op)) runs *= expected_count(function, around);
  }
  return runs;
}

double expected_cost(const Function& function, RegionId region) {
  double cost = 0;
  for (const Id id : function.in(region)) {
    const Node& node = function[id];
    cost += info(node.op).cost;
    if (is_loop(node.op)) cost += expected_count(function, id) * expected_cost(function, node.body);
    if (node.op == Op::If) {
      cost += std::max(expected_cost(function, node.body), expected_cost(function, node.otherwise));
    }
  }
  return cost;
}

double most_steps(const Function& function, RegionId region, double limit) {
  const auto in = [&](RegionId inner) { return most_steps(function, inner, limit); };
  double steps = 1;
  for (const Id id : function.in(region)) {
    const Node& node = function[id];
    if (node.op == Op::While || is_call(node.op)) return limit;
    if (node.op == Op::For) steps += std::max(0.0, function[node[0]].range.high) * in(node.body);
    if (node.op == Op::If) steps += in(node.body) + in(node.otherwise) - 2;
  }
  return std::min(steps, limit);
}

}  // namespace mixwell::ir
