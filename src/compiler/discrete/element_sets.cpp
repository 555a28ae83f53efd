#include "compiler/discrete/element_sets.hpp"

#include <algorithm>
#include <iterator>

namespace mixwell::discrete {

Elements ElementSets::members(Set set) const {
  if (set == empty) return {};
  return set < empty ? Elements{set} : *listed_[set - empty - 1];
}

ElementSets::Set ElementSets::join_listed(Set a, Set b) {
  const auto [join, is_new] =
      joins_.try_emplace(std::uint64_t{std::min(a, b)} << 32 | std::max(a, b), many);
  if (!is_new) return join->second;
  Elements both;
  std::ranges::set_union(members(a), members(b), std::back_inserter(both));
  if (both.size() > most_listed) return many;
  const auto [entry, is_unseen] =
      numbers_.try_emplace(std::move(both), static_cast<Set>(empty + 1 + listed_.size()));
  if (is_unseen) listed_.push_back(&entry->first);
  return join->second = entry->second;
}

}  // namespace mixwell::discrete
