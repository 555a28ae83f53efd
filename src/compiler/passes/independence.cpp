#include "compiler/passes/independence.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "compiler/ir/linear.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

// Whether two accesses can reach one element from different iterations.
bool may_collide(const Function& function, const Usage& usage, Id loop, Id first, Id second) {
  const Linear a(function, function[first][1]);
  const Linear b(function, function[second][1]);
  const std::int64_t stride = std::abs(a.factor_of(loop));
  std::int64_t period = 0;
  if (__builtin_mul_overflow(stride, function.integer(function[loop][0]).value_or(0), &period))
    return true;

  // The difference of the two indices: `whole` is all of it, and `rest` leaves out the loop's own
  // index and any multiples of the span that it covers.
  Linear outer;
  Range whole{};
  Range rest{};
  for (const auto& [form, sign] : {std::pair(&a, 1), std::pair(&b, -1)}) {
    outer.constant += sign * form->constant;
    for (const auto& [id, factor] : form->terms) {
      if (id != loop && !usage.contains(loop, id)) {
        outer.add_term(id, sign * factor);
        continue;
      }
      const auto scale = static_cast<double>(sign * factor);
      const auto [low, high] =
          std::minmax({scale * function[id].range.low, scale * function[id].range.high});
      whole = {whole.low + low, whole.high + high};
      if (id != loop && (period == 0 || factor % period != 0))
        rest = {rest.low + low, rest.high + high};
    }
  }
  const Range offset = outer.range(function);
  if (whole.low + offset.low > 0 || whole.high + offset.high < 0) return false;
  if (stride == 0 || a.factor_of(loop) != b.factor_of(loop) || !outer.terms.empty()) return true;
  double shift = offset.low;
  if (period > 0) {
    const auto span = static_cast<double>(period);
    shift -= span * std::round((shift + (rest.low + rest.high) / 2) / span);
  }
  return std::max(-(rest.low + shift), rest.high + shift) >= static_cast<double>(stride);
}

bool is_independent_on(const Function& function, const Usage& usage, Id loop, Id buffer) {
  if (usage.is_only_accumulated_in(buffer, loop)) return true;
  Ids accesses;
  for (const Id user : usage.users(buffer)) {
    if (usage.contains(loop, user)) accesses.push_back(user);
  }
  return are_independent(function, usage, loop, accesses);
}

}  // namespace

bool are_independent(const Function& function, const Usage& usage, Id loop, const Ids& accesses) {
  if (!std::ranges::all_of(accesses, [&](Id id) { return is_access(function[id].op); }))
    return false;
  for (const Id write : accesses) {
    if (function[write].op == Op::Load) continue;
    for (const Id other : accesses) {
      if (may_collide(function, usage, loop, write, other)) return false;
    }
  }
  return true;
}

bool has_independent_iterations(const Function& function, const Usage& usage, Id loop) {
  const auto is_ordered = [&](Id id) { return acts_on_machine(function[id]); };
  if (function[loop].op != Op::For || function.any_inside(loop, is_ordered)) return false;
  return std::ranges::all_of(usage.outputs_of(loop), [&](Id buffer) {
    return is_independent_on(function, usage, loop, buffer);
  });
}

}  // namespace mixwell::passes
