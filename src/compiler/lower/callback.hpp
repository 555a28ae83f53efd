#pragma once

// A user's function, compiled on its own so that a solver can call it.

#include "compiler/lower/lowering.hpp"
#include "compiler/lower/packing.hpp"
#include "compiler/runtime/solvers.hpp"

namespace mixwell::lower {

// Whether it is certain that no derivative flows into a tensor.
bool is_constant(ir::Builder& out, const Tensor& tensor);

// What the calling code hands over at run time of the function's further arguments, each a vector.
// Whatever is known before then is compiled in.
struct Captured {
  ir::CallArray parameters;  // the reals that may need a derivative
  ir::CallArray constants;   // other reals, and integers
  ir::CallArray sizes;       // the number of variables, then the sizes of the arguments
};

class CompiledCallback {
 public:
  // The function's first arguments are the solver's: single reals, and vectors of `variables`
  // elements. It returns one real or one such vector. Emits the code that fills `captured`.
  CompiledCallback(Lowering& caller, const lang::Function& function, Id variables,
                   std::span<const Value> further_arguments, Captured& captured);

  [[nodiscard]] bool prints() const { return prints_; }

  // One solve's use of the function. `captured` is the three arrays, in order.
  class Session {
   public:
    Session(const CompiledCallback& compiled, runtime::Machine& caller,
            const runtime::Array* captured);

    [[nodiscard]] runtime::Callback callback() { return {&call, this, parameters_}; }
    // How the last call ended. Passes its message, if any, to the caller.
    ir::Status finish();

   private:
    static bool call(void* session, const double* x, double* y, double* jacobian);

    const CompiledCallback& compiled_;
    runtime::Machine& caller_;
    std::span<const double> parameters_;
    const ir::Executable* executables_[2] = {};
    runtime::Machine* machines_[2] = {};
    double* arguments_[7] = {};
    double unused_sum_ = 0;
    ir::Status status_ = ir::Status::Done;
  };

 private:
  bool prints_;
  // The values alone, and with their Jacobian.
  Subroutine variants_[2];
};

}  // namespace mixwell::lower
