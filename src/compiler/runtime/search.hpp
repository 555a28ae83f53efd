#pragma once

#include "compiler/runtime/machine.hpp"

namespace mixwell::runtime {

// An operation that calls a user's function again and again, and so is costly however small its
// arrays are.
class Search : public Operation {
 public:
  using Operation::Operation;

  [[nodiscard]] virtual bool prints() const = 0;
  // Of a forward call, roughly, in additions.
  [[nodiscard]] virtual double least_work() const = 0;
};

}  // namespace mixwell::runtime
