#pragma once

#include "compiler/ir/function.hpp"

namespace mixwell::lower {

// The status of a check that a density leaves out, since its failure shows in the result.
constexpr ir::Status implied = ir::Status::Done;
// How the function from find_edges ends at an edge. It has no faults of its own to report.
constexpr ir::Status at_edge = ir::Status::Fatal;

// From a log density, a function that tells whether the program itself rules a point out: by a
// `reject`, by a term that is a literal minus infinity, or by a value that plainly breaks a bound
// or leaves a function's domain. It keeps only the work that those need.
ir::Function find_edges(const ir::Function& density);

}  // namespace mixwell::lower
