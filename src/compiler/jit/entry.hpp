#pragma once

// How compiled code is called.

#include <cstdint>

#include "compiler/ir/partition.hpp"

namespace mixwell::jit {

using Entry = ir::Status (*)(runtime::Machine*, runtime::Block*, const void* arguments);

// The machine's blocks that compiled code expects.
struct MemoryPlan {
  static constexpr int tape = 0;
  static constexpr int fixed = 1;
  // The first cache line is spare: inactive lanes write to it.
  std::int64_t fixed_words = 8;
  std::int64_t blocks = 2;

  // For a machine that has no blocks yet. Throws std::bad_alloc.
  void provide(runtime::Machine& machine) const;
};

// A split loop's body is a function of its own, and these are its arguments, a word each.
struct PartArguments {
  enum Field : std::uint8_t { kBegin, kEnd, kCaptures, kSums, kTapeUsed, kFetchFrom, kFetchPace };
  static constexpr int pace_bits = 16;

  ir::Span iterations;
  const ir::Word* captures;  // the values and buffers that the loop takes from outside
  double* const* sums;       // for each of the partition's, where the buffer would begin
  std::int64_t tape_used;    // before and after
  // Meanwhile a tile fetches the data of later iterations: from this one on, and so many for each
  // of its own, in fixed point.
  std::int64_t fetch_from, fetch_pace;
};

// What the code around a split loop hands over, a word each.
struct SplitCall {
  const ir::Partition* partition;
  Entry body;
  MemoryPlan memory;
  std::int64_t count;
  const ir::Word* captures;
  double* const* sums;  // and after them, those of the plots, and the products' adjoints
};

// Runs the parts on this thread's worker group, and on any ranks that are in lockstep with it. If
// several fail, the failure is that of the first. A streamed loop waits for the cohort's other
// chains, and each of them has a status of its own.
ir::Status run_split_loop(const SplitCall& call, runtime::Machine& machine);

}  // namespace mixwell::jit
