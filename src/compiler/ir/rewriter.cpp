#include "compiler/ir/rewriter.hpp"

#include <utility>

namespace mixwell::ir {

Function Rewriter::rewrite() {
  visit_region(root);
  return out.finish();
}

void Rewriter::visit_region(RegionId region) {
  for (const Id id : in.in(region)) visit(id);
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
    map(id, out.copy(node, mapped_operands(id)));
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
