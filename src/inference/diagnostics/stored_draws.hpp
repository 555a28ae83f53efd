#pragma once

#include <optional>

#include "mixwell/draws.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::diagnostics {

// The column of the draws that holds each parameter. Where both have labels, those decide.
std::vector<std::optional<std::size_t>> parameter_places(const Target& target, const Draws& draws);

// Reads a target's parameters out of stored draws, by name.
class ParameterReader {
 public:
  // Throws InputError if one is missing.
  ParameterReader(const Target& target, const Draws& draws);

  // Sets `parameters` and `point`. False if the values break a constraint.
  bool try_read(Workspace& workspace, Values row);
  // Throws InputError if they do.
  void read(Workspace& workspace, std::size_t chain, std::size_t index);

  numerics::Vector parameters, point;

 private:
  const Draws& draws_;
  std::vector<std::size_t> columns_;
};

// The draws of each chain, on the unconstrained scale. Throws InputError.
std::vector<numerics::Rows> unconstrained_chains(const Target& target, const Draws& draws);

// Throws InputError if the draws record a log density that is not the target's, up to a constant:
// the sign of an edited program, or of other data.
void require_draws_of(const Target& target, const Draws& draws);

}  // namespace mixwell::diagnostics
