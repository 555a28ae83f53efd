#pragma once

// Every pass is a function from IR to IR that keeps its meaning, but for the rounding of sums and
// products and for which of two failing checks is met first. None computes twice a value on which
// a decision rests.

#include "compiler/ir/function.hpp"

namespace mixwell::passes {

// What a pass may assume of the machine and of the function.
struct Context {
  int lanes = 1;
  // Its reals vary smoothly, so that an error in their last bit cannot move a `floor`.
  bool is_density = false;
  // Its large loops are to run on a device, which wants each as one flat list of rows.
  bool is_for_device = false;
  // For a loop of cheap operations.
  int vectors_abreast = 1;
};

// Forwards stored values to their loads, and moves unchanging loads and checks out of loops.
ir::Function forward_stores(const ir::Function& function, const Context& context);

// As forward_stores, while writing out short loops. Requires no tape and no lanes.
ir::Function unroll(const ir::Function& function, const Context& context);

// Moves a buffer into the loop that uses it, if no iteration reads what an earlier one wrote.
ir::Function privatise(const ir::Function& function, const Context& context);

// Shrinks a buffer to the part that one iteration uses, if each uses its own.
ir::Function contract_buffers(const ir::Function& function, const Context& context);

// Makes one loop of two whose indices only ever form one flat position.
ir::Function coalesce_loops(const ir::Function& function, const Context& context);

// Makes separate buffers of the columns or stretches of one that are always reached separately.
ir::Function split_buffers(const ir::Function& function, const Context& context);

// Moves inner loops, branches and kernels out of a loop whose iterations do not change them.
ir::Function hoist_loops(const ir::Function& function, const Context& context);

// Runs everything that depends on data alone, and leaves constants and tables in its place.
ir::Function stage(const ir::Function& function, const Context& context);

// Computes an element where it is read, if a loop fills its buffer for one reader.
ir::Function fuse(const ir::Function& function, const Context& context);

// Takes the log of an exp or a logistic function, or of its distance from a bound, straight from
// the argument, through products, branches and buffers. It is then exact where the value has
// rounded.
ir::Function exact_logs(const ir::Function& function, const Context& context);

// Adds the terms of inner sums straight to the outer sum, and takes out of each loop those that
// depend on it through data alone.
ir::Function split_sums(const ir::Function& function, const Context& context);

// Gives each kind of row a loop of its own, when the data picks among a few branches or lengths.
ir::Function specialise_rows(const ir::Function& function, const Context& context);

// Replaces a sum of squares over many rows by one over the rows of a triangular factor.
ir::Function collapse_squares(const ir::Function& function, const Context& context);

// Gives a loop of its own, over distinct values alone, to a costly term that reads few columns.
ir::Function merge_terms(const ir::Function& function, const Context& context);

// Flattens a nest of loops that only adds up, merges its equal rows into weights, and orders the
// rest so that their indices are fixed or consecutive.
ir::Function merge_rows(const ir::Function& function, const Context& context);

// Computes a costly function of a few indexed values once for each, ahead of the loop.
ir::Function tabulate_gathers(const ir::Function& function, const Context& context);

// Keeps what a recurrence stored in its last few steps in slots, rather than reading it back.
ir::Function carry_lags(const ir::Function& function, const Context& context);

// Takes the exps and logs off the serial path of a recurrence through log_sum_exp.
ir::Function defer_logs(const ir::Function& function, const Context& context);

// Moves the work before and after a loop's serial core into loops that can have lanes.
ir::Function split_recurrences(const ir::Function& function, const Context& context);

// Gives lanes to the loop of each nest that gains most.
ir::Function vectorise(const ir::Function& function, const Context& context);

// Rewrites costly operations so that they share their work with their derivatives.
ir::Function expand_math(const ir::Function& function, const Context& context);

// Turns a sum of logarithms in lanes into the logarithm of a product. Comes after differentiation.
ir::Function multiply_logs(const ir::Function& function, const Context& context);

// Drops the initial fill of elements that are written before they are read, or first added to.
ir::Function drop_fills(const ir::Function& function, const Context& context);

}  // namespace mixwell::passes
