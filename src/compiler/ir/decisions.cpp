#include "compiler/ir/decisions.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/ir/propagate.hpp"

namespace mixwell::ir {
namespace {

bool is_winner(const Node& node) {
  return node.type == Type::Real && (node.op == Op::Min || node.op == Op::Max);
}

// A check that merely rejects the point has nothing to agree with.
bool is_steered(const Node& user) {
  return user.op == Op::Check ? user.status() == Status::Fatal : user.type != Type::Bool;
}

// Whether a comparison only asks for NaN or infinity.
bool classifies(const Function& function, const Node& node) {
  const auto is_special = [&](Id id) { return !std::isfinite(function.real(id).value_or(0)); };
  return node.type == Type::Bool && node.operands.size() == 2 &&
         (node[0] == node[1] || is_special(node[0]) || is_special(node[1]));
}

}  // namespace

// An addition does not, since it is fused only with a product that nothing else uses.
bool rounds_by_place(const Function& function, const Usage& usage, Id id) {
  const Op op = function[id].op;
  const auto adds = [&](Id writer) { return function[writer].op == Op::Accumulate; };
  return function[id].type == Type::Real &&
         (op == Op::Mul || op == Op::Div || op == Op::Scale ||
          (op >= Op::Square && op <= Op::LogAddExp && !rounds_to_whole(op)) ||
          std::ranges::any_of(usage.writers(id), adds));
}

std::vector<bool> find_decisive(const Function& function, const Usage& usage) {
  const auto decides = [&](Id id) {
    const Node& node = function[id];
    if (node.type == Type::Bool)
      return std::ranges::any_of(usage.users(id),
                                 [&](Id user) { return is_steered(function[user]); });
    return rounds_to_whole(node.op) || is_winner(node);
  };
  return reach(function, decides, [&](Id id, const auto& add) {
    const Node& node = function[id];
    if (classifies(function, node)) return;
    if (node.op == Op::WithPartials) return add(node[0]);
    std::ranges::for_each(usage.writers(id), add);
    for (const Id operand : node.operands) {
      if (function[operand].type != Type::Int) add(operand);
    }
  });
}

}  // namespace mixwell::ir
