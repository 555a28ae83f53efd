#pragma once

// A large matrix times a vector, which memory rather than arithmetic holds back. So the matrix is
// read once for the vectors of all chains. Each product rounds the same, whichever others join it.

#include <span>

#include "compiler/runtime/dense.hpp"
#include "compiler/runtime/machine.hpp"

namespace mixwell::runtime {

// In elements. A smaller matrix stays in the cache, and is not worth sharing between threads.
constexpr Index kLargeMatrix = 1 << 18;

struct VectorProduct {
  const double* factor;
  double* sum;
};

// sum += matrix * factor for each, on this thread.
void add_products(const View& matrix, std::span<const VectorProduct> products);

// target += a * b, in parts that threads share. If b is a vector and a is large, it is done
// together with the other chains of a cohort.
void add_large_product(const View& target, const View& a, const View& b);

// Stands in for a product whose rows a split loop computes as it needs them. The loop multiplies
// their adjoints back at once, while those rows of the matrix are still in the cache.
class JoinedProduct final : public Operation {
 public:
  // What one chain has asked for.
  struct Request {
    View matrix;
    VectorProduct product;
    // A column for each part of the loop.
    View adjoints;
  };

  JoinedProduct(bool is_transposed, Index parts)
      : Operation("joined_product", 1), is_transposed_(is_transposed), parts_(parts) {}

  // Only takes note of its arguments.
  Status forward(Machine& machine, std::span<const Array> arguments) const override;
  // Adds up what the parts have left.
  Status reverse(Machine& machine, std::span<const Array> arguments) const override;

  [[nodiscard]] Request request(Machine& machine) const;

 private:
  bool is_transposed_;
  Index parts_;
};

}  // namespace mixwell::runtime
