#pragma once

// What compiled code may call, by the name of its declaration in the prelude. None of these throws,
// and all are safe to call from several threads at once with any arguments.

#include <cstdint>
#include <span>
#include <string_view>

#include "mixwell/rng.hpp"

namespace mixwell::runtime {

// A pure function of reals. It has no derivative: the prelude gives one with `with_partials`.
struct ScalarFunction {
  std::string_view name;
  double (*call)(const double* arguments);
};

struct RandomFunction {
  std::string_view name;
  double (*call)(Rng& rng, const double* arguments);
};

// An argument of a kernel, column by column. Vectors of both kinds and arrays have one column, and
// a scalar has one element.
struct Array {
  double* values;
  double* adjoint;  // null in the forward call, and for an input that needs no derivative
  std::int64_t rows;
  std::int64_t columns;
};

// A pure function of whole containers.
struct Kernel {
  std::string_view name;
  // How many of the last arguments are outputs. `forward` overwrites every element of each.
  int outputs;
  void (*forward)(const Array* arguments);
  // Adds to the adjoints of the inputs, which may alias each other. It sees the values of inputs
  // and outputs as `forward` left them, and may overwrite the adjoints of the outputs.
  void (*reverse)(const Array* arguments);
};

std::span<const ScalarFunction> scalar_functions();
std::span<const RandomFunction> random_functions();
std::span<const Kernel> kernels();

}  // namespace mixwell::runtime
