#pragma once

// The nodes that have a property, found by spreading it from a few of them.

#include <vector>

#include "compiler/ir/usage.hpp"

namespace mixwell::ir {

// By node: whether it is a seed, or `spread(id, add)` adds it for some node that is reached.
template <class IsSeed, class Spread>
std::vector<bool> reach(const Function& function, const IsSeed& is_seed, const Spread& spread) {
  std::vector<bool> is_reached(function.nodes.size());
  std::vector<Id> pending;
  const auto add = [&](Id id) {
    if (id != none && !is_reached[id]) pending.push_back(id);
    is_reached[id] = id != none;
  };
  function.walk(root, [&](Id id) {
    if (is_seed(id)) add(id);
  });
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    spread(id, add);
  }
  return is_reached;
}

constexpr auto every_use = [](Id /*node*/, Id /*user*/) { return true; };
constexpr auto no_further = [](Id /*node*/, const auto& /*add*/) {};

// What the seeds reach forward: each buffer that a node writes, each user for which
// `flows(node, user)` holds, and whatever `spread` adds.
template <class IsSeed, class Flows, class Spread = decltype(no_further)>
std::vector<bool> propagate(const Function& function, const Usage& usage, const IsSeed& is_seed,
                            const Flows& flows, const Spread& spread = {}) {
  return reach(function, is_seed, [&](Id id, const auto& add) {
    for (const Id buffer : buffers_written(function[id])) add(buffer);
    for (const Id user : usage.users(id)) {
      if (flows(id, user)) add(user);
    }
    spread(id, add);
  });
}

}  // namespace mixwell::ir
