#include "inference/samplers/rounds.hpp"

#include <utility>
#include <vector>

#include "base/cohort.hpp"
#include "mixwell/side_by_side.hpp"
#include "mixwell/target_parts.hpp"
#include "mixwell/threads.hpp"

namespace mixwell::samplers {

bool is_pooled(const Target& target) {
  const auto* density = dynamic_cast<const Density*>(&target);
  return density != nullptr && density->pool();
}

void evaluate_in(const Density::Pool& pool, std::span<Density::Call> calls) {
  using Calls = std::span<Density::Call>;
  if (calls.empty()) return;
  base::meet(&pool, calls, [&](std::span<Calls* const> round) {
    if (round.size() == 1) return pool(*round[0]);
    std::vector<Density::Call> all;
    for (const Calls* some : round) all.insert(all.end(), some->begin(), some->end());
    pool(all);
    auto next = all.begin();
    for (const Calls* some : round) {
      for (Density::Call& call : *some) call = std::move(*next++);
    }
  });
}

}  // namespace mixwell::samplers

void mixwell::side_by_side(const Target& target, std::size_t count, std::size_t threads,
                           const std::function<void(std::size_t)>& task) {
  if (samplers::is_pooled(target))
    return base::run_cohort(count, count, base::Patience::Endless, task);
  if (count > 1 && target.compilation().shares_passes())
    return base::run_cohort(count, threads, base::Patience::Brief, task);
  parallel_for(count, threads, task);
}
