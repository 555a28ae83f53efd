#include <fmt/core.h>

#include <stdexcept>
#include <vector>

#include "compiler/ir/function.hpp"

namespace mixwell::ir {
namespace {

class Verifier {
 public:
  Verifier(const Function& function, std::string_view stage)
      : function_(function), stage_(stage), is_visible_(function.nodes.size()) {}

  void check_region(RegionId region) {
    for (const Id id : function_.in(region)) {
      const Node& node = function_[id];
      expect(node.region == region, id, "is in the wrong region");
      for (const Id operand : node.operands) {
        expect(is_visible_[operand] || (operand == none && is_call(node.op)), id,
               "has an operand out of scope");
      }
      expect(is_well_typed(node), id, "has an operand of the wrong type");
      for (const Id buffer : buffers_written(node)) {
        expect(!function_[buffer].is_immutable_buffer(), id, "writes an immutable buffer");
      }
      is_visible_[id] = true;
      if (is_control(node.op)) check_region(node.body);
      if (node.op == Op::If) check_region(node.otherwise);
      is_visible_[id] = !is_control(node.op);
    }
    for (const Id id : function_.in(region)) is_visible_[id] = false;
  }

 private:
  void expect(bool holds, Id id, std::string_view problem) const {
    if (holds) return;
    throw std::logic_error(
        fmt::format("after {}: {} %{} {}", stage_, info(function_[id].op).name, id, problem));
  }

  [[nodiscard]] bool is(Id id, Type type) const {
    return !is_buffer(function_[id].op) && function_[id].type == type;
  }

  [[nodiscard]] bool is_well_typed(const Node& node) const {
    switch (node.op) {
      case Op::Load:
      case Op::Reserve:
        return is_buffer(function_[node[0]].op) && is(node[1], Type::Int);
      case Op::Store:
      case Op::Accumulate:
      case Op::AccumulateLog:
        return is_buffer(function_[node[0]].op) && is(node[1], Type::Int) &&
               is(node[2], function_[node[0]].type);
      case Op::Alloc:
      case Op::For:
      case Op::ToReal:
        return is(node[0], Type::Int);
      case Op::If:
      case Op::Check:
        return is(node[0], Type::Bool);
      case Op::ToInt:
        return is(node[0], Type::Real);
      case Op::Select:
        return is(node[0], Type::Bool) && is(node[1], node.type) && is(node[2], node.type);
      case Op::Less:
      case Op::LessEqual:
      case Op::Equal:
        return is(node[1], function_[node[0]].type);
      default:
        break;
    }
    if (!is_pure(node.op)) return true;
    for (const Id operand : node.operands) {
      if (!is(operand, node.type)) return false;
    }
    return true;
  }

  const Function& function_;
  std::string_view stage_;
  std::vector<bool> is_visible_;
};

}  // namespace

void verify(const Function& function, std::string_view stage) {
  Verifier(function, stage).check_region(root);
}

}  // namespace mixwell::ir
