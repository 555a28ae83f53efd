#pragma once

#include "stan/workflow/syntax.hpp"

namespace mixwell::workflow {

// The same program, in which each prior is a statement of its own as far as can be: sums that hold
// one are split, also where a variable collects them before it is added to the target.
lang::Program separate_terms(lang::Program program, Editor& editor);

}  // namespace mixwell::workflow
