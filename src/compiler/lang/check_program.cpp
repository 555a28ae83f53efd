#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "compiler/lang/call_graph.hpp"
#include "compiler/lang/checker.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/missing_data.hpp"
#include "compiler/lang/parser.hpp"
#include "compiler/lang/type_rules.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::lang {
namespace {

using ast::Section;

constexpr std::size_t kMaxWarnings = 100;
constexpr std::size_t kMaxFunctions = 5000;

// Whether a break in it leaves the loop around it.
bool breaks(const ast::Stmt& statement) {
  using Kind = ast::Stmt::Kind;
  if (statement.kind != Kind::Block && statement.kind != Kind::If) {
    return statement.kind == Kind::Break;
  }
  return std::ranges::any_of(statement.body, breaks);
}

bool is_endless(const ast::Stmt& loop) {
  const ast::Expr& condition = loop.operands[0];
  return loop.kind == ast::Stmt::Kind::While && condition.kind == ast::Expr::Kind::Int &&
         condition.text.find_first_not_of("0_") != std::string_view::npos;
}

// Whether control is sure not to pass to the next statement.
enum class Leaves : std::uint8_t { Perhaps, IfLoopsRun, Always };

Leaves leaves(const ast::Stmt& statement) {
  using Kind = ast::Stmt::Kind;
  const std::vector<ast::Stmt>& body = statement.body;
  Leaves result = Leaves::Perhaps;
  switch (statement.kind) {
    case Kind::Return:
    case Kind::Reject:
    case Kind::FatalError:
      return Leaves::Always;
    case Kind::Block:
      for (const ast::Stmt& item : body) result = std::max(result, leaves(item));
      return result;
    case Kind::If:
      return body.size() == 2 ? std::min(leaves(body[0]), leaves(body[1])) : result;
    case Kind::While:
    case Kind::For:
    case Kind::ForEach:
      if (breaks(body[0])) return result;
      return is_endless(statement) ? Leaves::Always : std::min(leaves(body[0]), Leaves::IfLoopsRun);
    default:
      return result;
  }
}

void require_return(const Builder& make, const ast::Stmt& source, const std::string& name,
                    Block& body) {
  const Leaves verdict = leaves(source);
  if (verdict == Leaves::Perhaps) {
    fail(make.span(), fmt::format("'{}' can reach its end without returning a value", name),
         "End every branch with a return, a reject or a fatal_error.");
  }
  if (verdict == Leaves::IfLoopsRun) {
    const ExprPtr message = make.text(fmt::format("'{}' reached its end without returning", name));
    make.add(body, stmt::Check{stmt::Check::Kind::Fatal, nullptr, {message}});
  }
}

// The approximation takes third derivatives of its likelihood, which solvers do not have.
void require_no_solver(const Expr& likelihood, Prelude& prelude) {
  const auto takes_function = [](const ast::Function& declaration) {
    return !declaration.is_private &&
           std::ranges::any_of(declaration.parameters, [](const ast::Parameter& parameter) {
             return parameter.type.form == Form::Function;
           });
  };
  for (const Function* callee : reachable_from(*function_of(likelihood))) {
    if (std::ranges::any_of(prelude.functions(callee->name), takes_function)) {
      fail(likelihood.span,
           fmt::format("the likelihood of a Laplace approximation cannot call '{}'", callee->name));
    }
  }
}

// Stan's own rule holds for a program that has no integer parameter.
void require_continuous(const Variable& variable) {
  if (!contains(variable.type, Scalar::Int)) return;
  fail(variable.span,
       fmt::format("'{}' holds ints, but transformed parameters must be continuous", variable.name),
       "Declare it inside braces, or in the transformed data or generated quantities block.");
}

void require_no_tuple_of_ints(const Variable& parameter) {
  if (parameter.type.form != Form::Tuple || !contains(parameter.type, Scalar::Int)) return;
  fail(parameter.span, fmt::format("the parameter '{}' is a tuple that holds ints", parameter.name),
       "Declare the ints as parameters of their own.");
}

}  // namespace

void Checker::warn(const Span& span, const std::string& message) {
  if (!is_prelude() && warnings_.size() < kMaxWarnings) {
    warnings_.push_back(located(span, "warning: " + message));
  }
}

void Checker::parameters(Function& function, const Choice& choice) {
  const ast::Function& declaration = *choice.overload.declaration;
  const Builder make = at(declaration.name.span);
  auto passed = choice.passed.begin();
  Exprs rest;
  function.parameters.clear();
  for (std::size_t i = 0; i < choice.match.parameters.size(); ++i) {
    const Type& type = choice.match.parameters[i];
    if (i >= declaration.parameters.size()) {
      function.parameters.push_back(make.variable(declaration.rest, type));
      rest.push_back(make.name(function.parameters.back()));
      continue;
    }
    const auto& [pattern, name] = declaration.parameters[i];
    if (type.form == Form::Function && declaration.body) {
      const ExprPtr callee = make.expr(type, expr::FunctionName{*passed++});
      scope_.add(name, {Binding::Role::Argument, section_, nullptr, {callee}});
      continue;
    }
    function.parameters.push_back(add_variable(name, type, Binding::Role::Argument));
    if (!pattern.is_data) scope_.add_varying(function.parameters.back());
  }
  if (!declaration.rest.empty()) {
    scope_.add({declaration.rest, make.span()}, {Binding::Role::Argument, section_, nullptr, rest});
  }
}

void Checker::define(Function& function, const Choice& choice) {
  const ast::Function& declaration = *choice.overload.declaration;
  const Scope::Level level(scope_);
  visibility_ = choice.overload.definition == nullptr ? Visibility::Prelude : Visibility::Program;
  function_ = &function;
  types_ = choice.match.bindings;
  infers_result_ = declaration.result.name == "auto";
  if (!infers_result_) function.result = substitute(declaration.result, types_);
  parameters(function, choice);
  if (declaration.body) {
    function.body = body(*declaration.body);
    if (function.result.form != Form::Void) {
      require_return(at(function.span), *declaration.body, function.name, *function.body);
    }
  }
  function_ = nullptr;
}

void Checker::user_functions(const std::vector<ast::Function>& declarations) {
  if (declarations.size() > kMaxFunctions) {
    fail(declarations[kMaxFunctions].name.span,
         fmt::format("a program may have {} functions", kMaxFunctions));
  }
  std::vector<Choice> definitions;
  for (const ast::Function& declaration : declarations) {
    Choice choice{{&declaration, &functions_.declare(declaration)}, {}};
    for (const ast::Parameter& parameter : declaration.parameters) {
      choice.match.parameters.push_back(substitute(parameter.type));
    }
    if (declaration.body) definitions.push_back(std::move(choice));
  }
  functions_.require_definitions();
  for (const Choice& choice : definitions) define(*choice.overload.definition, choice);
}

OutputBlock Checker::output_block(const ast::Program& source, Section section) {
  section_ = section;
  OutputBlock result;
  Block checks;
  for (const ast::Stmt& item : source[section]) {
    if (item.kind != ast::Stmt::Kind::Declare) {
      statement(item, result.body);
      continue;
    }
    const DeclaredType type = declared_type(*item.type, true);
    const Variable* variable = declare(item, type, result.body);
    if (section == Section::TransformedParameters && !has_integer_parameter_) {
      require_continuous(*variable);
    }
    result.variables.push_back({variable, type.sizes()});
    std::ranges::move(validation(at(item.span), *variable, type), std::back_inserter(checks));
  }
  std::ranges::move(checks, std::back_inserter(result.body));
  return result;
}

Program Checker::program(const ast::Program& source, const std::vector<std::string>& missing) {
  Program result;
  user_functions(source.functions);

  section_ = Section::Data;
  for (const ast::Stmt& item : source[section_]) {
    const DeclaredType type = declared_type(*item.type, true);
    const Variable* variable = add_variable(item.name, type.type, Binding::Role::Variable);
    result.data.push_back({{variable, type.sizes()},
                           validation(at(item.span), *variable, type),
                           type.lower,
                           type.upper});
    if (std::ranges::count(missing, variable->name) > 0) add_missing(at(item.span), type, result);
  }
  result.transformed_data = output_block(source, Section::TransformedData);

  section_ = Section::Parameters;
  for (const ast::Stmt& item : source[section_]) {
    const DeclaredType type = declared_type(*item.type, true);
    Variable* variable = add_variable(item.name, type.type, Binding::Role::Variable);
    require_no_tuple_of_ints(*variable);
    result.parameters.push_back(make_parameter(at(item.span), *variable, type));
  }
  has_integer_parameter_ = std::ranges::any_of(result.parameters, &Parameter::is_integer);
  result.transformed_parameters = output_block(source, Section::TransformedParameters);

  section_ = Section::Model;
  {
    const Scope::Level level(scope_);
    for (const ast::Stmt& item : source[section_]) statement(item, result.model);
  }
  result.generated_quantities = output_block(source, Section::GeneratedQuantities);
  for (const ExprPtr& likelihood : likelihoods_)
    require_no_solver(*likelihood, functions_.prelude());
  result.warnings = std::move(warnings_);
  return result;
}

Program check_program(const std::string& name, const std::string& text,
                      const std::vector<std::string>& include_paths, const IncludedFiles& carried,
                      const std::vector<std::string>& missing) {
  const auto storage = std::make_shared<Storage>();
  const ast::Program source =
      Parser(tokenise_program(name, text, include_paths, carried, storage->files)).program();
  FunctionTable functions(*storage);
  Program program = Checker(functions).program(source, missing);
  if (!missing.empty()) defer_uses_of_missing(program, missing);
  mark_effects_and_recursion(storage->functions);
  for (std::size_t k = 1; k < storage->files.size(); ++k) {
    program.included[storage->files[k].name] = storage->files[k].text;
  }
  program.storage = storage;
  return program;
}

}  // namespace mixwell::lang
