#pragma once

#include <string>
#include <vector>

#include "compiler/lang/builder.hpp"

namespace mixwell::lang {

// `variate ~ distribution(parameters) T[lower, upper]`. Each part may be evaluated many times.
struct Truncation {
  std::string distribution;
  bool is_discrete;
  ExprPtr variate;
  std::vector<ExprPtr> parameters;
  ExprPtr lower, upper;  // null if open
};

// Adds the statements that renormalise the density, and make it zero outside the bounds.
void truncate(const Builder& build, const Truncation& truncation, Visibility visibility,
              Block& block);

}  // namespace mixwell::lang
