#include <fmt/core.h>

#include "compiler/lang/checker.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/suffix.hpp"

namespace mixwell::lang {
namespace {

// Which arguments a function parameter is handed, beyond its own.
struct Forwarded {
  std::size_t first = 0;  // the position of the first, or of the tuple that holds them
  bool is_tuple = false;
  std::vector<ExprPtr> values;
};

Forwarded find_forwarded(FunctionTable& functions, const ast::Function& callee,
                         std::string_view name, const std::vector<ExprPtr>& arguments) {
  Forwarded result;
  if (name.empty()) return result;
  const auto& parameters = callee.parameters;
  while (result.first < parameters.size() && parameters[result.first].name.text != name) {
    ++result.first;
  }
  result.is_tuple = result.first < parameters.size();
  if (!result.is_tuple) {
    result.values.assign(arguments.begin() + std::ssize(parameters), arguments.end());
    return result;
  }
  const ExprPtr& tuple = arguments[result.first];
  if (tuple->type.form != Form::Tuple || tuple->type.array_dims > 0) {
    fail(tuple->span,
         fmt::format("argument {} of '{}' must be a tuple of the arguments to pass on, but is {}",
                     result.first + 1, callee.name.text, to_string(tuple->type)),
         "A tuple of one is written (x,).");
  }
  result.values = Builder(functions, tuple->span).members(tuple);
  return result;
}

}  // namespace

ExprPtr Checker::call_passed(const Function& function, Exprs arguments, const Span& span) {
  if (arguments.size() != function.parameters.size()) {
    fail(span, fmt::format("'{}' cannot take {}", function.name, to_string(types_of(arguments))));
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] =
        converted(arguments[i], function.parameters[i]->type, function.parameters[i]->span);
  }
  return at(span).expr(function.result, expr::Call{&function, std::move(arguments)});
}

const Function* Checker::pass_function(Choice& choice, std::size_t position,
                                       const Exprs& arguments) {
  const Expr& argument = *arguments[position];
  if (const auto* known = std::get_if<expr::FunctionName>(&argument.node)) return known->function;
  const std::string& written = std::get<expr::String>(argument.node).text;
  const std::string name = normalised_name(written);
  const ast::Function& callee = *choice.overload.declaration;
  const ast::Pattern& wanted = callee.parameters[position].type;
  const auto refuse = [&](const std::string& reason, const std::string& hint = "") {
    fail(argument.span,
         fmt::format("'{}' cannot be passed to '{}': {}", written, callee.name.text, reason),
         hint.empty() ? "It must be " + describe(callee, position, functions_.prelude()) : hint);
  };
  if (names_an_effect(name)) refuse("it draws random numbers or changes the log density");
  require_permitted(written, argument.span);

  std::vector<Type> types;
  for (const ast::Pattern& own : std::span(wanted.elements).subspan(1)) {
    types.push_back(substitute(own, choice.match.bindings));
  }
  const std::size_t own = types.size();
  const Forwarded forwarded = find_forwarded(functions_, callee, wanted.forwarded, arguments);
  for (const ExprPtr& value : forwarded.values) types.push_back(value->type);
  const auto passed = functions_.choose(name, types, visibility_, argument.span);
  if (!passed) {
    refuse("it must take " + to_string(types),
           functions_.nearest_signatures(name, types, visibility_));
  }
  if (passed->overload.definition == nullptr && !is_prelude()) {
    refuse("it is a library function", "Call it from a function of your own, and pass that.");
  }

  const ast::Function& declaration = *passed->overload.declaration;
  const Function& function = functions_.instantiate(*passed, argument.span);
  if (function.result != substitute(wanted.elements[0], choice.match.bindings)) {
    refuse("it returns " + to_string(function.result));
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    const Type& type = passed->match.parameters[i];
    if (i < own && type != types[i]) {
      refuse(fmt::format("its argument {} is {}", i + 1, to_string(type)));
    }
    if (i < own && declaration.parameters[i].type.is_data && !wanted.elements[i + 1].is_data) {
      refuse(fmt::format("its argument {} is marked data", i + 1));
    }
    if (i < own) continue;
    require_data(*forwarded.values[i - own], declaration, i);
    for (std::vector<Type>* list : {&choice.match.parameters, &choice.match.arguments}) {
      (forwarded.is_tuple ? (*list)[forwarded.first].elements[i - own]
                          : (*list)[forwarded.first + i - own]) = type;
    }
  }
  return &function;
}

}  // namespace mixwell::lang
