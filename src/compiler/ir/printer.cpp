#include <fmt/core.h>

#include <string>

#include "compiler/ir/partition.hpp"

namespace mixwell::ir {
namespace {

class Printer {
 public:
  explicit Printer(const Function& function) : function_(function) {}

  [[nodiscard]] std::string region(RegionId region, int depth) const {
    std::string text;
    for (const Id id : function_.in(region)) {
      if (function_[id].op != Op::Constant) text += line(id, depth);
    }
    return text;
  }

 private:
  [[nodiscard]] std::string name(Id id) const {
    if (id == none) return "_";
    if (const auto value = function_.integer(id)) return std::to_string(*value);
    if (const auto value = function_.real(id)) return fmt::format("{:#}", *value);
    return fmt::format("{}{}", is_buffer(function_[id].op) ? '@' : '%', id);
  }

  static std::string attributes(const Partition& partition) {
    return fmt::format(".parts{}", partition.parts) +
           (partition.is_streamed ? fmt::format(".tiles{}", partition.tiles) : "") +
           (partition.products.empty() ? ""
                                       : fmt::format(".products{}", partition.products.size()));
  }

  static std::string attributes(const Node& node) {
    switch (node.op) {
      case Op::Table:
        return fmt::format("[{}]", node.get<Table>().values.size());
      case Op::Alloc:
        return node.fill == Fill::Nothing ? "" : node.fill == Fill::Zero ? ".zero" : ".undefined";
      case Op::External:
        return fmt::format(".{}", node.get<runtime::ScalarFunction>().name);
      case Op::Draw:
        return fmt::format(".{}", node.get<runtime::RandomFunction>().name);
      case Op::Call:
      case Op::CallReverse:
        return "." + node.get<runtime::Operation>().name();
      case Op::Write:
        return node.has_payload() ? " \"" + node.get<std::string>() + '"' : "";
      case Op::Check:
        return node.status() == Status::Fatal ? ".fatal" : "";
      case Op::For:
        return (node.has_payload() ? attributes(*partition_of(node)) : "") +
               (node.lanes > 1 ? fmt::format(".lanes{}", node.lanes) : "") +
               (node.is_descending ? ".descending" : "");
      case Op::Argument:
        return fmt::format(".{}", node.position());
      case Op::Push:
      case Op::Pop:
        return fmt::format(".{}", node.tag());
      case Op::Record:
      case Op::Export:
        return fmt::format(".{}", node.key());
      default:
        return "";
    }
  }

  [[nodiscard]] std::string line(Id id, int depth) const {
    const Node& node = function_[id];
    const std::string indent(2 * static_cast<std::size_t>(depth), ' ');
    std::string text = indent + (node.type == Type::None ? "" : name(id) + " = ");
    text += std::string(info(node.op).name) + attributes(node);
    for (const Id operand : node.operands) text += " " + name(operand);
    if (!is_control(node.op)) return text + "\n";
    text += " {\n" + region(node.body, depth + 1);
    if (node.op == Op::If && !function_.in(node.otherwise).empty()) {
      text += indent + "} else {\n" + region(node.otherwise, depth + 1);
    }
    return text + indent + "}\n";
  }

  const Function& function_;
};

}  // namespace

std::string to_string(const Function& function) { return Printer(function).region(root, 0); }

}  // namespace mixwell::ir
