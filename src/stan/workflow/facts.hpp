#pragma once

#include <unordered_map>

#include "stan/workflow/syntax.hpp"

namespace mixwell::workflow {

// What a value is made from, along any path through the program.
struct Facts {
  Variables parameters;
  // Data that enter by their values, and data that only choose: as indices, conditions or counts.
  Variables data, selectors;
  // Of the densities in it: the data that are variates; the parameters in variates; and the
  // parameters that those are conditioned on.
  Variables observed, described, conditions;
  // Container parameters that it is, but for indexing; and those that another parameter multiplies.
  Variables whole, scaled;
  // A probability of something fixed, given parameters.
  bool has_observation = false;
  // A density of something made of both data and parameters, such as a residual.
  bool has_mixed_variate = false;
  bool has_library_probability = false;

  void include(const Facts& other);
  bool operator==(const Facts&) const = default;
};

struct Flow {
  // What each statement of the transformed parameters and the model adds to the target, directly
  // or through the functions that it calls, with the conditions under which it runs.
  std::unordered_map<const Stmt*, Facts> terms;
  std::unordered_map<const lang::Variable*, Facts> variables;
  // A `jacobian +=` of the user's.
  const Stmt* jacobian = nullptr;
};

Flow trace(const lang::Program& program);

// Of an expression of the traced program.
Facts facts_of(const Expr& value, const Flow& flow);

}  // namespace mixwell::workflow
