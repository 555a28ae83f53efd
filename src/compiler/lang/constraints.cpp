#include "compiler/lang/constraints.hpp"

#include <algorithm>
#include <string>

#include "compiler/lang/type_rules.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::lang {
namespace {

Exprs operator+(Exprs first, const Exprs& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool is_transformed(const DeclaredType& type) {
  return !type.constraint.empty() || std::ranges::any_of(type.elements, is_transformed);
}

bool is_restricted(const DeclaredType& type) {
  return (!type.constraint.empty() && !type.offset) ||
         std::ranges::any_of(type.elements, is_restricted);
}

Exprs array_dims(const DeclaredType& type) {
  return {type.dims.begin(), type.dims.begin() + type.type.array_dims};
}

// The bounds, or the offset and multiplier, in the order that the transforms take them.
Exprs limits(const DeclaredType& type) {
  Exprs result{type.lower, type.upper, type.offset, type.multiplier};
  std::erase(result, nullptr);
  return result;
}

class Validator {
 public:
  explicit Validator(const Builder& build) : build_(build) {}

  // `label` is the start of each message: the variable's name, with any indices and members so far.
  void check(Block& block, const ExprPtr& value, const DeclaredType& type, const Exprs& label) {
    if (!is_restricted(type)) return;
    if (type.lower || type.upper) {
      check_bounds(block, value, type, label);
      return;
    }
    build_.loops(
        block, extents(value, type.type.array_dims), [&](Block& body, const Exprs& indices) {
          const ExprPtr element = build_.element(value, indices);
          if (type.elements.empty()) {
            const std::string checker = "check_" + std::string(type.constraint);
            const ExprPtr name =
                build_.expr({Form::String}, expr::List{label + subscript(indices)});
            build_.add(body, stmt::Evaluate{build_.call(checker, {name, element})});
          }
          for (int i = 0; i < std::ssize(type.elements); ++i) {
            check(body, build_.member(element, i), type.elements[i],
                  label + subscript(indices) + Exprs{build_.text("." + std::to_string(i + 1))});
          }
        });
  }

 private:
  // Not the declared sizes, whose variables transformed data may have changed since.
  [[nodiscard]] Exprs extents(const ExprPtr& value, int count) const {
    Exprs sizes;
    for (int i = 1; i <= count; ++i) sizes.push_back(build_.extent(value, i));
    return sizes;
  }

  [[nodiscard]] Exprs subscript(const Exprs& indices) const {
    Exprs parts;
    for (const ExprPtr& index : indices) {
      parts.push_back(build_.text(parts.empty() ? "[" : ", "));
      parts.push_back(index);
    }
    if (!parts.empty()) parts.push_back(build_.text("]"));
    return parts;
  }

  void check_bounds(Block& block, const ExprPtr& value, const DeclaredType& type,
                    const Exprs& label) {
    const Exprs sizes = extents(value, type.type.rank());
    const ExprPtr lower = prepare_bound(block, type.lower, sizes, label);
    const ExprPtr upper = prepare_bound(block, type.upper, sizes, label);
    build_.loops(block, sizes, [&](Block& body, const Exprs& indices) {
      const ExprPtr element = build_.element(value, indices);
      const auto require = [&](const ExprPtr& bound, const char* comparison, const char* phrase) {
        if (!bound) return;
        const ExprPtr limit = is_scalar(bound->type) ? bound : build_.element(bound, indices);
        const Exprs reason{build_.text(" is "), element, build_.text(phrase), limit};
        build_.add(body,
                   stmt::Check{stmt::Check::Kind::Reject, build_.call(comparison, {element, limit}),
                               label + subscript(indices) + reason});
      };
      require(lower, "logical_gte", ", but must be at least ");
      require(upper, "logical_lte", ", but must be at most ");
    });
  }

  ExprPtr prepare_bound(Block& block, const ExprPtr& written, const Exprs& sizes,
                        const Exprs& label) {
    ExprPtr bound = build_.once(block, written);
    for (int i = 0; bound && i < bound->type.rank(); ++i) {
      const ExprPtr size = build_.extent(bound, i + 1);
      const Exprs reason{build_.text(" has size "), sizes[i],
                         build_.text(", but its bound has size "), size};
      build_.add(block, stmt::Check{stmt::Check::Kind::Fatal,
                                    build_.call("logical_eq", {size, sizes[i]}), label + reason});
    }
    return bound;
  }

  const Builder& build_;
};

// A point holds an integer as it is. Clamping it after the check tells the compiler its range.
Parameter make_integer_parameter(const Builder& build, const Variable& variable,
                                 const DeclaredType& type) {
  const Variable* free = build.variable(variable.name, with_scalar(type.type, Scalar::Real));
  Parameter result{{&variable, type.sizes()}, {free, type.sizes()}, {}, {}, type.lower, type.upper};
  const Variable* unchecked = build.variable(variable.name, type.type);
  build.add(result.constrain,
            stmt::Declare{unchecked, type.sizes(), build.call("whole_part", {build.name(free)})});
  build.add(result.constrain, stmt::Scope{validation(build, *unchecked, type)});
  ExprPtr value = build.name(unchecked);
  if (type.lower) value = build.call("at_least", {value, type.lower});
  if (type.upper) value = build.call("at_most", {value, type.upper});
  build.add(result.constrain, stmt::Declare{&variable, type.sizes(), value});
  result.unconstrain = validation(build, variable, type);
  build.add(result.unconstrain,
            stmt::Declare{free, type.sizes(), promote(build.name(&variable), free->type)});
  return result;
}

class Transformer {
 public:
  enum class Direction : std::uint8_t { Constrain, Unconstrain };

  explicit Transformer(const Builder& build) : build_(build) {}

  [[nodiscard]] DeclaredType free_type(const DeclaredType& type) const {
    DeclaredType result{type.type, type.dims};
    for (std::size_t i = 0; i < type.elements.size(); ++i) {
      result.elements.push_back(free_type(type.elements[i]));
      result.type.elements[i] = result.elements[i].type;
    }
    if (type.constraint.empty() || !limits(type).empty()) return result;
    const Exprs inner = free_sizes(type.constraint, inner_dims(type));
    result.dims = array_dims(type) + inner;
    result.type.form = inner.size() == 1 ? Form::Vector : Form::Matrix;
    return result;
  }

  // Declares `target`, and sets it to the transform of `source`.
  void declare(Block& block, Variable& target, const Sizes& sizes, const Variable& source,
               const DeclaredType& type, Direction direction) const {
    if (type.elements.empty() || !is_transformed(type)) {
      build_.add(block,
                 stmt::Declare{&target, sizes, apply(build_.name(&source), type, direction)});
      return;
    }
    build_.add(block, stmt::Declare{&target, sizes, nullptr});
    target.is_assigned = true;
    assign(block, build_.name(&target), build_.name(&source), type, direction);
  }

 private:
  static Exprs inner_dims(const DeclaredType& type) {
    return {type.dims.begin() + type.type.array_dims, type.dims.end()};
  }

  [[nodiscard]] Exprs free_sizes(std::string_view constraint, const Exprs& sizes) const {
    const auto less_one = [&](const ExprPtr& size) {
      return build_.call("subtract", {size, build_.integer(1)});
    };
    const auto below_diagonal = [&](const ExprPtr& size) {
      return build_.call("divide",
                         {build_.call("multiply", {size, less_one(size)}), build_.integer(2)});
    };
    const ExprPtr& rows = sizes.front();
    const ExprPtr& columns = sizes.back();
    if (constraint == "simplex" || constraint == "sum_to_zero") {
      return sizes.size() == 1 ? Exprs{less_one(rows)} : Exprs{less_one(rows), less_one(columns)};
    }
    if (constraint == "stochastic_column") return {less_one(rows), columns};
    if (constraint == "stochastic_row") return {rows, less_one(columns)};
    if (constraint == "corr_matrix" || constraint == "cholesky_factor_corr") {
      return {below_diagonal(rows)};
    }
    if (constraint == "cov_matrix" || constraint == "cholesky_factor_cov") {
      return {build_.call("subtract",
                          {build_.call("multiply", {rows, columns}), below_diagonal(columns)})};
    }
    return sizes;
  }

  // A matrix that is made from a vector has to be told its sizes.
  static Exprs sizes_passed(const DeclaredType& type) {
    if (type.constraint == "cholesky_factor_cov") return inner_dims(type);
    const bool is_square = type.constraint == "cholesky_factor_corr" ||
                           type.constraint == "corr_matrix" || type.constraint == "cov_matrix";
    return is_square ? Exprs{type.dims.back()} : Exprs{};
  }

  [[nodiscard]] ExprPtr apply(const ExprPtr& source, const DeclaredType& type,
                              Direction direction) const {
    if (type.constraint.empty()) return source;
    const std::string stem(type.constraint);
    const Exprs arguments = Exprs{source} + limits(type);
    return direction == Direction::Constrain
               ? build_.call(stem + "_jacobian", arguments + sizes_passed(type))
               : build_.call(stem + "_unconstrain", arguments);
  }

  void assign(Block& block, const ExprPtr& place, const ExprPtr& source, const DeclaredType& type,
              Direction direction) const {
    if (type.elements.empty()) {
      build_.add(block, stmt::Assign{place, apply(source, type, direction)});
      return;
    }
    build_.loops(block, type.dims, [&](Block& body, const Exprs& indices) {
      for (int i = 0; i < std::ssize(type.elements); ++i) {
        assign(body, build_.member(build_.element(place, indices), i),
               build_.member(build_.element(source, indices), i), type.elements[i], direction);
      }
    });
  }

  const Builder& build_;
};

}  // namespace

Sizes DeclaredType::sizes() const {
  Sizes result{dims, {}};
  for (const DeclaredType& element : elements) result.elements.push_back(element.sizes());
  return result;
}

Block validation(const Builder& build, const Variable& variable, const DeclaredType& type) {
  Block block;
  Validator(build).check(block, build.name(&variable), type, {build.text(variable.name)});
  return block;
}

Parameter make_parameter(const Builder& build, Variable& variable, const DeclaredType& type) {
  if (type.type.scalar == Scalar::Int) return make_integer_parameter(build, variable, type);
  using Direction = Transformer::Direction;
  const Transformer transformer(build);
  const DeclaredType free_type = transformer.free_type(type);
  Variable& free = *build.variable(variable.name, free_type.type);
  Parameter result{
      {&variable, type.sizes()}, {&free, free_type.sizes()}, {}, {}, type.lower, type.upper};
  if (limits(type).empty()) result.constraint = type.constraint;
  transformer.declare(result.constrain, variable, result.declared.sizes, free, type,
                      Direction::Constrain);
  result.unconstrain = validation(build, variable, type);
  transformer.declare(result.unconstrain, free, result.free.sizes, variable, type,
                      Direction::Unconstrain);
  return result;
}

}  // namespace mixwell::lang
