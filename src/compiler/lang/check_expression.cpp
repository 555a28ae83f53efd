#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "compiler/lang/checker.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::lang {
namespace {

using ExprKind = ast::Expr::Kind;

// Empty if it is out of range.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '_');
  Number value{};
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return result.ec == std::errc() ? std::optional(value) : std::nullopt;
}

double parse_real(std::string_view text) {
  const bool is_tiny = text.find('-') != std::string_view::npos;
  return parse_number<double>(text).value_or(is_tiny ? 0 : std::numeric_limits<double>::infinity());
}

// Promotes each value to the type that holds them all.
Type unify(std::vector<ExprPtr>& values, Type type, std::string_view what) {
  for (const ExprPtr& value : values) {
    const auto common = common_type(type, value->type);
    if (!common) {
      fail(value->span, fmt::format("{} must be of one type, but this is {} and not {}", what,
                                    to_string(value->type), to_string(type)));
    }
    type = *common;
  }
  for (ExprPtr& value : values) value = promote(std::move(value), type);
  return type;
}

}  // namespace

ExprPtr Checker::expression(const ast::Expr& source) {
  switch (source.kind) {
    case ExprKind::Int:
    case ExprKind::Real:
    case ExprKind::Imaginary:
    case ExprKind::String:
      return literal(source);
    case ExprKind::Name:
      return name(source);
    case ExprKind::Target:
      require_target(source.span, "target()", false);
      return at(source.span).expr(real_type(), expr::Target{});
    case ExprKind::Call:
    case ExprKind::BarCall:
      return call(source);
    case ExprKind::Prefix:
    case ExprKind::Transpose:
      return unary(source);
    case ExprKind::Infix:
      return infix(source);
    case ExprKind::Conditional:
      return conditional(source);
    case ExprKind::Indexed:
      return indexed(source);
    case ExprKind::Member:
      return member(source);
    case ExprKind::Array:
    case ExprKind::RowVector:
    case ExprKind::Tuple:
      return list(source);
    case ExprKind::Build:
      return build(source);
    case ExprKind::Range:
    case ExprKind::Omitted:
    case ExprKind::Spread:
      break;
  }
  fail(source.span, "expected a value here");
}

ExprPtr Checker::value(const ast::Expr& source) {
  ExprPtr result = expression(source);
  if (result->type.form == Form::Void) {
    fail(source.span, fmt::format("'{}' returns nothing, so has no value", source.text));
  }
  if (result->type.form == Form::Function) {
    fail(source.span, fmt::format("'{}' is a function, not a variable", source.text),
         fmt::format("Declare a variable of that name, or call it: {}(...)", source.text));
  }
  return result;
}

ExprPtr Checker::integer(const ast::Expr& source, std::string_view what) {
  ExprPtr result = value(source);
  if (!is_int(result->type)) {
    fail(source.span,
         fmt::format("{} must be an int, but this is {}", what, to_string(result->type)));
  }
  return result;
}

ExprPtr Checker::condition(const ast::Expr& source) {
  ExprPtr result = value(source);
  if (is_int(result->type)) return result;
  const bool is_real = result->type == real_type();
  const Builder make = at(source.span);
  if (is_real && is_prelude()) return make.call("logical_neq", {result, make.real(0)});
  fail(source.span,
       fmt::format("a condition must be an int, but this is {}", to_string(result->type)),
       is_real && source.kind != ExprKind::Conditional
           ? rewritten(source.span, fmt::format("{} != 0", text_of(source.span)))
           : "");
}

ExprPtr Checker::literal(const ast::Expr& source) {
  const Builder make = at(source.span);
  const std::string_view text = source.text;
  if (source.kind == ExprKind::String)
    return make.text(std::string(text.substr(1, text.size() - 2)));
  if (source.kind == ExprKind::Real) return make.real(parse_real(text));
  if (source.kind == ExprKind::Imaginary) {
    return make.expr(scalar_type(Scalar::Complex), expr::Imaginary{parse_real(text)});
  }
  const auto number = parse_number<std::int32_t>(text);
  if (!number) {
    fail(source.span, "an int can be at most 2147483647",
         rewritten(source.span, fmt::format("{}.0", text)));
  }
  return make.integer(*number);
}

ExprPtr Checker::name(const ast::Expr& source) {
  const Builder make = at(source.span);
  Binding* binding = scope_.find(source.text);
  if (binding == nullptr) {
    if (is_function(source.text)) return function_name(source);
    fail(source.span, fmt::format("'{}' is not declared", source.text),
         source.text == "lp__" ? rewritten(source.span, "target()")
                               : suggest(source.text, scope_.names()));
  }
  if (binding->variable == nullptr) {
    if (binding->values.size() != 1)
      fail(source.span, "further arguments are passed on with '...'");
    return binding->values[0];
  }
  if (in_top_level_size_ && binding->section > ast::Section::TransformedData) {
    fail(source.span,
         fmt::format("the size of a top-level variable can depend only on data, but '{}' belongs "
                     "to the {} block",
                     source.text, name_of(binding->section)));
  }
  binding->is_read = true;
  return make.name(binding->variable);
}

ExprPtr Checker::conditional(const ast::Expr& source) {
  const ExprPtr test = condition(source.operands[0]);
  Exprs sides{value(source.operands[1]), value(source.operands[2])};
  unify(sides, sides[0]->type, "the two values of '?'");
  return at(source.span).conditional(test, sides[0], sides[1]);
}

Index Checker::index(const ast::Expr& source) {
  if (source.kind == ExprKind::Range) {
    const auto end = [&](const ast::Expr& part) {
      return part.kind == ExprKind::Omitted ? nullptr : integer(part, "the end of a range");
    };
    return {Index::Kind::Range, end(source.operands[0]), end(source.operands[1])};
  }
  const ExprPtr position = value(source);
  if (is_int(position->type)) return {Index::Kind::Single, position};
  if (position->type == array_of(int_type())) return {Index::Kind::Multiple, position};
  fail(source.span,
       fmt::format("an index must be an int, an array of ints or a range, but this is {}",
                   to_string(position->type)));
}

ExprPtr Checker::indexed(const ast::Expr& source) {
  expr::Indexed node{value(source.operands[0])};
  for (const ast::Expr& part : std::span(source.operands).subspan(1)) {
    node.indices.push_back(index(part));
  }
  const Type& type = node.value->type;
  if (std::ssize(node.indices) > type.rank()) {
    fail(
        source.span,
        fmt::format("'{}' is {}, which takes {}, but is given {}", text_of(source.operands[0].span),
                    to_string(type), counted(type.rank(), "index", "indices"), node.indices.size()),
        type.form == Form::Tuple ? "The parts of a tuple are written x.1, x.2 and so on." : "");
  }
  const Type result = indexed_type(type, node.indices);
  return at(source.span).expr(result, std::move(node));
}

ExprPtr Checker::member(const ast::Expr& source) {
  const ExprPtr tuple = value(source.operands[0]);
  const Type& type = tuple->type;
  if (type.form != Form::Tuple || type.array_dims > 0) {
    fail(source.span,
         fmt::format("'.{}' needs a tuple, but this is {}", source.text, to_string(type)));
  }
  const int position = parse_number<int>(source.text).value_or(0);
  if (position < 1 || position > std::ssize(type.elements)) {
    fail(source.span, fmt::format("{} has no part {}", to_string(type), source.text));
  }
  return at(source.span).member(tuple, position - 1);
}

ExprPtr Checker::list(const ast::Expr& source) {
  Exprs elements;
  for (const ast::Expr& operand : source.operands) elements.push_back(value(operand));
  Type type{Form::Tuple};
  if (source.kind == ExprKind::Tuple) {
    type.elements = types_of(elements);
  } else if (source.kind == ExprKind::Array) {
    type = array_of(unify(elements, elements[0]->type, "the elements of an array"));
  } else if (!elements.empty() && elements[0]->type.form == Form::RowVector) {
    type = {Form::Matrix, unify(elements, {Form::RowVector}, "the rows of a matrix").scalar};
  } else {
    type = {Form::RowVector, unify(elements, real_type(), "the elements of a row vector").scalar};
  }
  return at(source.span).expr(type, expr::List{std::move(elements)});
}

ExprPtr Checker::build(const ast::Expr& source) {
  const int rank = static_cast<int>(source.operands.size() / 2);
  expr::Build node;
  for (int i = 0; i < rank; ++i) node.sizes.push_back(integer(source.operands[i], "a size"));
  const Scope::Level level(scope_);
  for (const ast::Expr& index : std::span(source.operands).subspan(rank, rank)) {
    node.indices.push_back(
        add_variable({index.text, index.span}, int_type(), Binding::Role::LoopVariable));
  }
  const ExprPtr element = value(source.operands.back());
  Type type = array_of(element->type, rank);
  if (const TypeKeyword* keyword = find_type_keyword(source.text)) {
    type = {keyword->form, keyword->scalar};
  } else if (const Type* bound = find_binding(types_, source.text)) {
    type = *bound;
  } else if (source.text != "array") {
    fail(source.span, fmt::format("'{}' is not a type that can be built", source.text));
  }
  type.scalar = std::max(type.scalar, element->type.scalar);
  const Type wanted = indexed_type(type, std::vector<Index>(rank));
  if (rank < type.rank() - element->type.rank() || rank > type.rank() ||
      !promotion_cost(element->type, wanted)) {
    fail(source.span, fmt::format("cannot build {} from {} of {}", to_string(type),
                                  counted(rank, "level", "levels"), to_string(element->type)));
  }
  node.element = promote(element, wanted);
  return at(source.span).expr(type, std::move(node));
}

}  // namespace mixwell::lang
