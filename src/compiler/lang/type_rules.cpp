#include "compiler/lang/type_rules.hpp"

#include <algorithm>
#include <array>

namespace mixwell::lang {
namespace {

constexpr auto kTypeKeywords = std::to_array<TypeKeyword>({
    {"int", Form::Scalar, Scalar::Int, 0},
    {"real", Form::Scalar, Scalar::Real, 0},
    {"complex", Form::Scalar, Scalar::Complex, 0},
    {"vector", Form::Vector, Scalar::Real, 1},
    {"row_vector", Form::RowVector, Scalar::Real, 1},
    {"matrix", Form::Matrix, Scalar::Real, 2},
    {"complex_vector", Form::Vector, Scalar::Complex, 1},
    {"complex_row_vector", Form::RowVector, Scalar::Complex, 1},
    {"complex_matrix", Form::Matrix, Scalar::Complex, 2},
    {"ordered", Form::Vector, Scalar::Real, 1, "ordered"},
    {"positive_ordered", Form::Vector, Scalar::Real, 1, "positive_ordered"},
    {"simplex", Form::Vector, Scalar::Real, 1, "simplex"},
    {"unit_vector", Form::Vector, Scalar::Real, 1, "unit_vector"},
    {"sum_to_zero_vector", Form::Vector, Scalar::Real, 1, "sum_to_zero"},
    {"sum_to_zero_matrix", Form::Matrix, Scalar::Real, 2, "sum_to_zero"},
    {"cholesky_factor_corr", Form::Matrix, Scalar::Real, 1, "cholesky_factor_corr"},
    {"cholesky_factor_cov", Form::Matrix, Scalar::Real, 2, "cholesky_factor_cov"},
    {"corr_matrix", Form::Matrix, Scalar::Real, 1, "corr_matrix"},
    {"cov_matrix", Form::Matrix, Scalar::Real, 1, "cov_matrix"},
    {"column_stochastic_matrix", Form::Matrix, Scalar::Real, 2, "stochastic_column"},
    {"row_stochastic_matrix", Form::Matrix, Scalar::Real, 2, "stochastic_row"},
});

bool same_outline(const Type& a, const Type& b) {
  return a.form == b.form && a.array_dims == b.array_dims && a.elements.size() == b.elements.size();
}

std::string element_name(const Type& type) {
  if (type.form == Form::Tuple) {
    std::string parts;
    for (const Type& part : type.elements) parts += (parts.empty() ? "" : ", ") + to_string(part);
    return "tuple(" + parts + (type.elements.size() == 1 ? ",)" : ")");
  }
  if (type.form == Form::String) return "string";
  if (type.form == Form::Function) return "function";
  const auto* keyword = std::ranges::find_if(kTypeKeywords, [&](const TypeKeyword& candidate) {
    return candidate.form == type.form && candidate.scalar == type.scalar;
  });
  return keyword == kTypeKeywords.end() ? "void" : std::string(keyword->name);
}

}  // namespace

std::string to_string(const Type& type) {
  if (type.array_dims == 0) return element_name(type);
  return "array[" + std::string(type.array_dims - 1, ',') + "] " + element_name(type);
}

Type array_of(Type type, int dims) {
  type.array_dims += dims;
  return type;
}

Type with_scalar(Type type, Scalar scalar) {
  type.scalar = scalar;
  return type;
}

bool contains(const Type& type, Scalar scalar) {
  if (is_numeric(type)) return type.scalar == scalar;
  return std::ranges::any_of(type.elements,
                             [&](const Type& part) { return contains(part, scalar); });
}

std::optional<int> promotion_cost(const Type& from, const Type& to) {
  if (!same_outline(from, to) || from.scalar > to.scalar) return std::nullopt;
  int total = static_cast<int>(to.scalar) - static_cast<int>(from.scalar);
  for (std::size_t i = 0; i < from.elements.size(); ++i) {
    const auto cost = promotion_cost(from.elements[i], to.elements[i]);
    if (!cost) return std::nullopt;
    total += *cost;
  }
  return total;
}

std::optional<Type> common_type(const Type& a, const Type& b) {
  if (!same_outline(a, b)) return std::nullopt;
  Type result = with_scalar(a, std::max(a.scalar, b.scalar));
  for (std::size_t i = 0; i < a.elements.size(); ++i) {
    const auto part = common_type(a.elements[i], b.elements[i]);
    if (!part) return std::nullopt;
    result.elements[i] = *part;
  }
  return result;
}

const TypeKeyword* find_type_keyword(std::string_view name) {
  const auto* found = std::ranges::find(kTypeKeywords, name, &TypeKeyword::name);
  return found == kTypeKeywords.end() ? nullptr : found;
}

std::vector<std::string_view> type_keyword_names() {
  std::vector<std::string_view> names{"array", "tuple"};
  for (const TypeKeyword& keyword : kTypeKeywords) names.push_back(keyword.name);
  return names;
}

}  // namespace mixwell::lang
