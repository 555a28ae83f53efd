#include "compiler/ir/rewriter.hpp"

#include <algorithm>
#include <utility>

#include "compiler/ir/decisions.hpp"

namespace mixwell::ir {

Function Rewriter::rewrite() {
  visit_region(root);
  return out.finish();
}

void Rewriter::visit_region(RegionId region) {
  for (const Id id : in.in(region)) {
    if (in[id].line != 0) out.line = in[id].line;
    visit(id);
  }
}

Ids Rewriter::mapped(Ids ids) const {
  for (Id& id : ids) id = mapped(id);
  return ids;
}

Id Rewriter::mapped(const Linear& form) {
  Linear copied;
  copied.constant = form.constant;
  for (const auto& [term, factor] : form.terms) copied.add(out.function(), mapped(term), factor);
  return out.linear(copied);
}

bool Rewriter::may_repeat_inside(Id control) const {
  return forbidden_ == nullptr ||
         std::ranges::none_of(*forbidden_, [&](Id id) { return in.is_inside(id, control); });
}

std::set<Id> Rewriter::repeated_in(const Function& result) {
  std::vector<bool> is_live(result.nodes.size());
  result.walk(root, [&](Id id) { is_live[id] = true; });
  std::vector<Id> first_copy(in.nodes.size(), none);
  std::set<Id> repeated;
  for (const auto& [id, copy] : real_copies_) {
    if (!is_live[copy] || result[copy].op == Op::Constant) continue;
    if (first_copy[id] == none) first_copy[id] = copy;
    if (first_copy[id] != copy) repeated.insert(id);
  }
  if (repeated.empty()) return repeated;
  const Usage usage(in);
  const std::vector<bool> is_decisive = find_decisive(in, usage);
  std::erase_if(repeated,
                [&](Id id) { return !is_decisive[id] || !rounds_by_place(in, usage, id); });
  return repeated;
}

Id Rewriter::copy_with(Id id, const Ids& operands) {
  const Id copy = out.copy(in[id], operands);
  if (forbidden_ != nullptr && !is_for_other_iterations && in[id].type == Type::Real)
    real_copies_.emplace_back(id, copy);
  return copy;
}

void Rewriter::copy_access(Id id, Id buffer, Id index) {
  Ids operands = mapped_operands(id);
  operands[0] = buffer;
  operands[1] = index;
  map(id, out.copy(in[id], operands));
}

Id Rewriter::open_copy(Id control) {
  Node node = in[control];
  node.operands = mapped_operands(control);
  return copies_[control] = out.open(std::move(node));
}

void Rewriter::copy(Id id) {
  const Node& node = in[id];
  if (!is_control(node.op)) {
    map(id, copy_with(id, mapped_operands(id)));
    return;
  }
  const Id operand = mapped(node[0]);
  if (node.op == Op::For && out[operand].range.high <= 0) return;
  if (const auto known = out.function().integer(operand); known && node.op == Op::If) {
    visit_region(*known != 0 ? node.body : node.otherwise);
    return;
  }
  open_copy(id);
  visit_region(node.body);
  if (node.op == Op::If) {
    out.open_otherwise();
    visit_region(node.otherwise);
  }
  out.close();
}

}  // namespace mixwell::ir
