#pragma once

// What the end of a function's name says about it.

#include <string>
#include <string_view>

namespace mixwell::lang {

inline bool is_density(std::string_view name) {
  return name.ends_with("_lpdf") || name.ends_with("_lpmf");
}

inline bool is_unnormalised(std::string_view name) {
  return name.ends_with("_lupdf") || name.ends_with("_lupmf");
}

inline bool is_cumulative(std::string_view name) {
  return name.ends_with("_cdf") || name.ends_with("_lcdf") || name.ends_with("_lccdf");
}

// Whether a bar follows its first argument.
inline bool is_probability(std::string_view name) {
  return is_density(name) || is_unnormalised(name) || is_cumulative(name);
}

inline bool names_an_effect(std::string_view name) {
  return name.ends_with("_rng") || name.ends_with("_lp") || name.ends_with("_jacobian");
}

// Every constant is kept, so `_lupdf` means `_lpdf`.
inline std::string normalised_name(std::string_view name) {
  std::string result(name);
  if (is_unnormalised(name)) result.erase(name.size() - 4, 1);
  return result;
}

}  // namespace mixwell::lang
