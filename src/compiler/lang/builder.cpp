#include "compiler/lang/builder.hpp"

#include <fmt/core.h>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::lang {

std::vector<Type> types_of(const std::vector<ExprPtr>& values) {
  std::vector<Type> types;
  types.reserve(values.size());
  for (const ExprPtr& value : values) types.push_back(value->type);
  return types;
}

ExprPtr promote(ExprPtr value, const Type& type) {
  if (value->type == type) return value;
  Expr result{type, value->span, expr::Promote{value}};
  const auto* literal = std::get_if<expr::Int>(&value->node);
  if (literal != nullptr && type == real_type()) {
    result.node = expr::Real{static_cast<double>(literal->value)};
  }
  return std::make_shared<const Expr>(std::move(result));
}

Type indexed_type(const Type& type, const std::vector<Index>& indices) {
  const auto is_dropped = [&](int position) {
    return position < std::ssize(indices) && indices[position].kind == Index::Kind::Single;
  };
  Type result = type;
  for (int i = 0; i < type.array_dims; ++i) result.array_dims -= is_dropped(i) ? 1 : 0;
  const bool drops_first = is_dropped(type.array_dims);
  if (type.form == Form::Matrix && is_dropped(type.array_dims + 1)) {
    result.form = drops_first ? Form::Scalar : Form::Vector;
  } else if (drops_first) {
    result.form = type.form == Form::Matrix ? Form::RowVector : Form::Scalar;
  }
  return result;
}

ExprPtr Builder::expr(Type type, decltype(Expr::node) node) const {
  return std::make_shared<const Expr>(Expr{std::move(type), span_, std::move(node)});
}

ExprPtr Builder::integer(std::int64_t value) const { return expr(int_type(), expr::Int{value}); }

ExprPtr Builder::real(double value) const { return expr(real_type(), expr::Real{value}); }

ExprPtr Builder::text(std::string value) const {
  return expr({Form::String}, expr::String{std::move(value)});
}

ExprPtr Builder::name(const Variable* variable) const {
  return expr(variable->type, expr::Name{variable});
}

ExprPtr Builder::member(ExprPtr tuple, int position) const {
  const Type& type = tuple->type.elements[position];
  return expr(type, expr::Member{std::move(tuple), position});
}

std::vector<ExprPtr> Builder::members(const ExprPtr& tuple) const {
  if (const auto* list = std::get_if<expr::List>(&tuple->node)) return list->elements;
  std::vector<ExprPtr> parts;
  for (int i = 0; i < std::ssize(tuple->type.elements); ++i) parts.push_back(member(tuple, i));
  return parts;
}

ExprPtr Builder::element(ExprPtr container, const std::vector<ExprPtr>& positions) const {
  if (positions.empty()) return container;
  std::vector<Index> indices;
  for (const ExprPtr& position : positions) indices.push_back({Index::Kind::Single, position});
  const Type type = indexed_type(container->type, indices);
  return expr(type, expr::Indexed{std::move(container), std::move(indices)});
}

ExprPtr Builder::conditional(ExprPtr condition, ExprPtr if_true, ExprPtr if_false) const {
  const Type& type = if_true->type;
  return expr(type,
              expr::Conditional{std::move(condition), std::move(if_true), std::move(if_false)});
}

ExprPtr Builder::extent(ExprPtr container, int index) const {
  return call("extent", {std::move(container), integer(index)});
}

ExprPtr Builder::call(const Choice& choice, std::vector<ExprPtr> arguments) const {
  const Function& function = functions_.instantiate(choice, span_);
  const Match& match = choice.match;
  const ast::Function& declaration = *choice.overload.declaration;
  if (function.result.form == Form::Void && declaration.result.name == "auto") {
    fail(span_, fmt::format("'{}' is called before a return has given it a type", function.name));
  }
  expr::Call node{&function, {}, match.broadcast};
  auto passed = choice.passed.begin();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (match.arguments[i].form != Form::Function) {
      node.arguments.push_back(promote(std::move(arguments[i]), match.arguments[i]));
    } else if (!declaration.body) {  // an instance with a body has its functions built in
      node.arguments.push_back(expr({Form::Function}, expr::FunctionName{*passed++}));
    }
  }
  const bool maps = match.broadcast == Broadcast::Map && function.result.form != Form::Void;
  return expr(maps ? with_scalar(match.shape, function.result.scalar) : function.result,
              std::move(node));
}

ExprPtr Builder::call(std::string_view name, std::vector<ExprPtr> arguments) const {
  const std::vector<Type> types = types_of(arguments);
  const auto choice = functions_.choose(name, types, Visibility::Prelude, span_);
  if (!choice) fail(span_, fmt::format("the library has no {}{}", name, to_string(types)));
  return call(*choice, std::move(arguments));
}

void Builder::add(Block& block, decltype(Stmt::node) node) const {
  block.push_back({span_, std::move(node)});
}

Variable* Builder::variable(std::string_view name, const Type& type) const {
  return functions_.storage().add_variable(name, type, span_);
}

ExprPtr Builder::copy(Block& block, ExprPtr value) const {
  const auto* source = std::get_if<expr::Name>(&value->node);
  const Variable* result =
      variable(source != nullptr ? source->variable->name : "value", value->type);
  add(block, stmt::Declare{result, std::nullopt, std::move(value)});
  return name(result);
}

ExprPtr Builder::once(Block& block, ExprPtr value) const {
  if (!value || std::holds_alternative<expr::Name>(value->node) ||
      std::holds_alternative<expr::Int>(value->node) ||
      std::holds_alternative<expr::Real>(value->node)) {
    return value;
  }
  return copy(block, std::move(value));
}

void Builder::loops(Block& block, const std::vector<ExprPtr>& sizes, const LoopBody& fill) const {
  std::vector<ExprPtr> indices;
  Block* innermost = &block;
  for (const ExprPtr& size : sizes) {
    const Variable* index = variable("index", int_type());
    indices.push_back(name(index));
    add(*innermost, stmt::For{index, integer(1), size, {}});
    innermost = &std::get<stmt::For>(innermost->back().node).body;
  }
  fill(*innermost, indices);
}

}  // namespace mixwell::lang
