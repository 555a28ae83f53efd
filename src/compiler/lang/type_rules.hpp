#pragma once

#include <optional>
#include <string_view>

#include "compiler/lang/type.hpp"

namespace mixwell::lang {

inline Type scalar_type(Scalar scalar) { return {Form::Scalar, scalar}; }
inline Type int_type() { return scalar_type(Scalar::Int); }
inline Type real_type() { return scalar_type(Scalar::Real); }

inline bool is_scalar(const Type& type) { return type.form == Form::Scalar && type.rank() == 0; }
inline bool is_int(const Type& type) { return type == int_type(); }

// A scalar, a vector or a matrix, or an array of them.
inline bool is_numeric(const Type& type) { return type.form <= Form::Matrix; }

// Adds levels of array, or takes them away.
Type array_of(Type type, int dims = 1);
Type with_scalar(Type type, Scalar scalar);

// Whether any part of it, in tuples too, is made of this scalar.
bool contains(const Type& type, Scalar scalar);

// The number of steps along int, real, complex; empty if `from` does not convert to `to`.
std::optional<int> promotion_cost(const Type& from, const Type& to);

// The narrowest type that both convert to.
std::optional<Type> common_type(const Type& a, const Type& b);

// A word that declares a variable.
struct TypeKeyword {
  std::string_view name;
  Form form;
  Scalar scalar;
  int sizes;
  // The stem of its `_jacobian`, `_unconstrain` and `check_` functions; empty if unconstrained.
  std::string_view constraint{};
};

// Null if there is none.
const TypeKeyword* find_type_keyword(std::string_view name);
std::vector<std::string_view> type_keyword_names();

}  // namespace mixwell::lang
