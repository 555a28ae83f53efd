#pragma once

#include "compiler/lang/program.hpp"
#include "mixwell/stan.hpp"

namespace mixwell::model {

// As compile, but it gives back the memory of the data as it reads them.
std::unique_ptr<StanModel> compile_consuming(const StanSource& source, Data data,
                                             const CompileOptions& options);
// For a program that was checked with the same missing variables.
std::unique_ptr<StanModel> compile_consuming(lang::Program program, Data data,
                                             const CompileOptions& options);

}  // namespace mixwell::model
