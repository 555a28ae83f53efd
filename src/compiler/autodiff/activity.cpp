#include "compiler/autodiff/activity.hpp"

#include <algorithm>

#include "compiler/autodiff/reverse.hpp"
#include "compiler/ir/propagate.hpp"

namespace mixwell::autodiff {
namespace {

using namespace ir;

// The values and buffers from which a derivative flows through a node.
Ids sources_of(const Function& function, const Node& node) {
  Ids sources;
  switch (node.op) {
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Trunc:
      return {};
    case Op::Load:
      sources = {node[0]};
      break;
    case Op::Store:
    case Op::Accumulate:
      sources = {node[2]};
      break;
    case Op::Call:
      sources = buffers_read(node);
      break;
    case Op::WithPartials:
      for (std::size_t k = 1; k < node.operands.size(); k += 2) {
        if (function.real(node[k + 1]) != 0.0) sources.push_back(node[k]);
      }
      break;
    default:
      if (is_pure(node.op) && node.type == Type::Real) sources = node.operands;
  }
  sources.erase(std::remove_if(sources.begin(), sources.end(),
                               [&](Id id) { return function[id].type != Type::Real; }),
                sources.end());
  return sources;
}

}  // namespace

std::vector<bool> find_active(const Function& function, const Usage& usage) {
  const auto is_point = [&](Id id) { return function.is_argument(id, point_argument); };
  const auto is_result = [&](Id id) { return function.is_argument(id, result_argument); };
  const std::vector<bool> varies = propagate(function, usage, is_point, [&](Id id, Id user) {
    return std::ranges::count(sources_of(function, function[user]), id) > 0;
  });
  std::vector<bool> is_active = reach(function, is_result, [&](Id id, const auto& add) {
    for (const Id source : sources_of(function, function[id])) add(source);
    for (const Id writer : usage.writers(id)) add(writer);
    // An operation expects an adjoint for each of its outputs.
    for (const Id buffer : buffers_written(function[id])) add(buffer);
  });
  for (std::size_t id = 0; id < is_active.size(); ++id) is_active[id] = is_active[id] && varies[id];
  return is_active;
}

}  // namespace mixwell::autodiff
