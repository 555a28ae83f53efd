#pragma once

#include <memory>

#include "compiler/ir/function.hpp"

namespace mixwell::ir {

// A function that is ready to run, on any number of threads, each with a machine of its own.
class Executable {
 public:
  virtual ~Executable() = default;

  // `arguments` holds the address of each Argument, by position.
  virtual Status run(runtime::Machine& machine, double* const* arguments) const = 0;
};

// What to do about an access outside a buffer. A whole program checks its indices first, but code
// that runs speculatively at load does not.
enum class OutOfBounds : std::uint8_t { IsABug, IsIgnored };

// The reference meaning of the IR.
std::unique_ptr<Executable> interpret(Function function,
                                      OutOfBounds out_of_bounds = OutOfBounds::IsABug);

}  // namespace mixwell::ir
