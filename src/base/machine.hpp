#pragma once

// The one description of the machine that this process runs on. No other file asks the processor or
// the system what it has.

#include <cstddef>
#include <string>
#include <string_view>

namespace mixwell::base {

struct Processor {
  // Processors of one name give the same draws.
  std::string_view name;
  // How many doubles fill its widest useful vector.
  int lanes = 2;
  // How many vectors it takes to keep it busy in a loop of cheap operations.
  int vectors_abreast = 1;
  bool has_fused_multiply_add = false;
  // Whether it can load and store some lanes of a vector, and leave the others' memory alone.
  bool has_masked_access = false;
  // Otherwise a mask takes up a vector register.
  bool has_mask_registers = false;
};

// Its vectors are narrow, but it has 32 of them, and works on as many as four at once.
inline constexpr Processor neon{
    .name = "AArch64", .lanes = 2, .vectors_abreast = 4, .has_fused_multiply_add = true};

const Processor& processor();

// For tests, to reach the code for a processor with no more to offer than this one. No other thread
// may be running.
void assume_processor(const Processor& assumed);

// The processor and the maths library, which together decide how numbers round.
std::string arithmetic();

// Those that this process may keep busy.
std::size_t available_cores();

// The host, and the cores of it that this process may use: equal for two that compete for them.
std::string placement();

// The bytes that this process could still fill: the least that the machine, its container and its
// own limit allow. Linux grants more than that, and kills the process when it is used.
double memory_at_hand();

// The bytes of this thread's stack that are still free.
std::size_t stack_at_hand();

}  // namespace mixwell::base
