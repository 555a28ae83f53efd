#pragma once

// What the files that define kernels share. The prelude declares and describes each kernel.

#include "compiler/runtime/dense.hpp"
#include "compiler/runtime/functions.hpp"

namespace mixwell::runtime {

inline View values(const Array& a) { return column_major(a.values, a.rows, a.columns); }
inline View adjoints(const Array& a) { return column_major(a.adjoint, a.rows, a.columns); }

// For a kernel that the prelude differentiates itself, or whose outputs are integers.
inline void no_derivative(const Array* /*arguments*/) {}

void symmetric_eigen(const Array* arguments);
void reverse_symmetric_eigen(const Array* arguments);
void fourier(const Array* arguments);
void reverse_fourier(const Array* arguments);

void real_eigen(const Array* arguments);
void complex_eigen(const Array* arguments);
void hermitian_eigen(const Array* arguments);
void complex_schur(const Array* arguments);
void real_svd(const Array* arguments);
void complex_svd(const Array* arguments);

}  // namespace mixwell::runtime
