#pragma once

#include <cstdint>

#include "compiler/ir/function.hpp"

namespace mixwell::ir {

// An integer as a constant plus multiples of other integers: the normal form of index arithmetic.
struct Linear {
  struct Multiple {
    Id id;
    std::int64_t factor;
    bool operator==(const Multiple&) const = default;
  };
  SmallVector<Multiple, 4> terms{};  // by increasing id
  std::int64_t constant = 0;

  Linear() = default;
  Linear(const Function& function, Id id) { add(function, id, 1); }

  void add(const Function& function, Id id, std::int64_t factor);
  void add_term(Id id, std::int64_t factor);
  [[nodiscard]] std::int64_t factor_of(Id id) const;

  // Knows that the index of a loop stays below its count, even when that is not a constant.
  [[nodiscard]] Range range(const Function& function) const;
};

Range product_range(Range a, Range b);

// The range of `a - b`.
Range difference_range(const Function& function, Id a, Id b);

// Whether the index is certainly within the buffer, whatever guards the access.
bool is_in_bounds(const Function& function, Id buffer, Id index);
// The same, even if the index of a loop may be anywhere in its range, whatever the loop's count.
bool is_in_bounds_at_any_step(const Function& function, Id buffer, Id index);

}  // namespace mixwell::ir
