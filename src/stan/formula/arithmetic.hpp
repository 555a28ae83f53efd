#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "stan/formula/syntax.hpp"

// What can be learnt of a formula from its elementary parts, without compiling it.
namespace mixwell::formula {

std::optional<double> named_constant(std::string_view name);

// The value of arithmetic on numbers alone.
std::optional<double> constant_value(const Expr& expr);

// The values of `variable` at which a sum or a comparison in the formula changes sign. A narrow
// peak or a short stretch of support nearly always lies at one of them. At most `most`.
std::vector<double> roots_in(const Expr& expr, std::string_view variable, std::size_t most);

// The value of each constant part, such as the mean in normal_lpdf(x | 3, 1). At most `most`.
std::vector<double> numbers_in(const Expr& expr, std::size_t most);

}  // namespace mixwell::formula
