#pragma once

// Two copies of one expression may round differently: one is fused into a multiply-add, or runs in
// lanes, or is added up in another order. A value on which a decision rests is therefore computed
// once, and whoever needs it again gets it from memory or from the tape.

#include <vector>

#include "compiler/ir/usage.hpp"

namespace mixwell::ir {

constexpr bool rounds_to_whole(Op op) {
  return op == Op::ToInt || (op >= Op::Floor && op <= Op::Trunc);
}

// By node: whether its last bit may decide a branch, a winner, an index or a count.
std::vector<bool> find_decisive(const Function& function, const Usage& usage);

// Whether two copies with the same operands may differ. A buffer stands for the sums made in it.
bool rounds_by_place(const Function& function, const Usage& usage, Id id);

}  // namespace mixwell::ir
