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
  // Otherwise a mask takes up a vector register.
  bool has_mask_registers = false;
};

const Processor& processor();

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

// The C library's version of a function of `arguments` vectors of doubles; null if it has none.
const void* vector_function(std::string_view name, std::size_t arguments, int lanes);

}  // namespace mixwell::base
