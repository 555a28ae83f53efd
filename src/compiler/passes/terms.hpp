#pragma once

#include <vector>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/usage.hpp"

namespace mixwell::passes {

// One term of a real sum: a constant times some values.
struct Summand {
  double constant = 1;
  ir::Ids factors{};
  // The first factor came from a Scale, so where it is zero the term is too.
  bool is_guarded = false;
};

// Multiplies out a value, as far as that repeats no work.
std::vector<Summand> terms_of(const ir::Function& function, const ir::Usage& usage, ir::Id value);

// Whether a node adds a real to a buffer of one element.
bool adds_to_sum(const ir::Function& function, ir::Id id);

// Both take terms whose factors are values of `out`.
ir::Id emit_term(ir::Builder& out, const Summand& term);
ir::Id emit_sum(ir::Builder& out, const std::vector<Summand>& terms);

}  // namespace mixwell::passes
