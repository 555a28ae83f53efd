#include "compiler/passes/slice.hpp"

#include <vector>

namespace mixwell::passes {

using namespace ir;

std::set<Id> slice_of(const Function& function, const Usage& usage, Id control, const Ids& wanted,
                      const std::function<bool(Id)>& is_given) {
  std::set<Id> slice;
  std::vector<Id> pending(wanted.begin(), wanted.end());
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    if ((id != control && !usage.contains(control, id)) || !slice.insert(id).second) continue;
    if (id == control || (is_given && is_given(id))) continue;
    pending.push_back(function.parent(id));
    pending.insert(pending.end(), function[id].operands.begin(), function[id].operands.end());
    pending.insert(pending.end(), usage.writers(id).begin(), usage.writers(id).end());
  }
  return slice;
}

}  // namespace mixwell::passes
