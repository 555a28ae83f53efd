#pragma once

#include <string>
#include <vector>

#include "compiler/lang/ast.hpp"
#include "compiler/lang/builder.hpp"
#include "compiler/lang/constraints.hpp"
#include "compiler/lang/function_table.hpp"
#include "compiler/lang/scope.hpp"

namespace mixwell::lang {

// Marks a call as one whose constants CmdStan drops.
ExprPtr unnormalised(Expr call);

// Checks one function, or the blocks of one program, and rewrites them as checked nodes.
class Checker {
 public:
  explicit Checker(FunctionTable& functions) : functions_(functions) {}

  Program program(const ast::Program& source, const std::vector<std::string>& missing);

  // Fills in the parameters, the result and the body.
  void define(Function& function, const Choice& choice);

 private:
  using Exprs = std::vector<ExprPtr>;

  // check_program.cpp
  void user_functions(const std::vector<ast::Function>& declarations);
  void parameters(Function& function, const Choice& choice);
  OutputBlock output_block(const ast::Program& source, ast::Section section);

  // check_declaration.cpp
  DeclaredType declared_type(const ast::SizedType& source, bool is_top_level);
  void element_type(const ast::SizedType& source, DeclaredType& result);
  void constraint(const ast::SizedType& source, DeclaredType& result);
  ExprPtr limit(const std::optional<ast::Expr>& source, const Type& type, std::string_view what);
  ExprPtr size(const ast::Expr& source, bool is_top_level);
  Variable* add_variable(const ast::Name& name, const Type& type, Binding::Role role);
  Variable* declare(const ast::Stmt& source, const DeclaredType& type, Block& block);
  void local(const ast::Stmt& source, Block& block);

  // check_statement.cpp
  void statement(const ast::Stmt& source, Block& block);
  Block body(const ast::Stmt& source);
  Block loop_body(const ast::Stmt& source);
  void branch(const ast::Stmt& source, Block& block);
  void while_loop(const ast::Stmt& source, Block& block);
  void for_loop(const ast::Stmt& source, Block& block);
  void for_each(const ast::Stmt& source, Block& block);
  void jump(const ast::Stmt& source, Block& block);
  void return_statement(const ast::Stmt& source, Block& block);
  void call_statement(const ast::Stmt& source, Block& block);
  void increment(const ast::Stmt& source, Block& block);
  void tilde(const ast::Stmt& source, Block& block);
  std::string density_name(const ast::Name& name, const Exprs& arguments);
  ExprPtr truncation_bound(const ast::Expr& source, Block& block);
  void message(const ast::Stmt& source, Block& block);

  // check_assignment.cpp
  void assignment(const ast::Stmt& source, Block& block);
  void unpack(const ast::Expr& source, const ExprPtr& value, Block& block);
  ExprPtr place(const ast::Expr& source);
  void require_assignable(const ast::Expr& source);
  static ExprPtr converted(ExprPtr value, const Type& type, const Span& destination);

  // check_expression.cpp
  ExprPtr expression(const ast::Expr& source);
  ExprPtr value(const ast::Expr& source);
  ExprPtr integer(const ast::Expr& source, std::string_view what);
  ExprPtr condition(const ast::Expr& source);
  ExprPtr literal(const ast::Expr& source);
  ExprPtr name(const ast::Expr& source);
  ExprPtr conditional(const ast::Expr& source);
  ExprPtr indexed(const ast::Expr& source);
  Index index(const ast::Expr& source);
  ExprPtr member(const ast::Expr& source);
  ExprPtr list(const ast::Expr& source);
  ExprPtr build(const ast::Expr& source);

  // check_operator.cpp
  ExprPtr unary(const ast::Expr& source);
  ExprPtr infix(const ast::Expr& source);
  ExprPtr logical(const ast::Expr& source);
  ExprPtr operate(std::string_view sign, Exprs operands, const Span& span);

  // check_call.cpp
  [[nodiscard]] bool is_function(std::string_view name) const;
  [[nodiscard]] ExprPtr function_name(const ast::Expr& source) const;
  ExprPtr call(const ast::Expr& source);
  ExprPtr call(std::string_view name, Exprs arguments, const Span& span);
  Exprs arguments(const ast::Expr& source);
  void require_known(const ast::Expr& source);
  void require_bar(const ast::Expr& source) const;

  // check_permission.cpp
  void require_permitted(std::string_view name, const Span& span) const;
  void require_target(const Span& span, std::string_view what, bool only_in_model) const;
  void require_jacobian(const Span& span, std::string_view what) const;
  void require_data(const Expr& argument, const ast::Function& callee, std::size_t position) const;

  // check_passed_function.cpp
  ExprPtr call_passed(const Function& function, Exprs arguments, const Span& span);
  const Function* pass_function(Choice& choice, std::size_t position, const Exprs& arguments);

  [[nodiscard]] Builder at(const Span& span) const { return {functions_, span}; }
  [[nodiscard]] bool is_prelude() const { return visibility_ == Visibility::Prelude; }
  [[nodiscard]] bool in_function(std::string_view suffix) const {
    return function_ != nullptr && function_->name.ends_with(suffix);
  }
  void warn(const Span& span, const std::string& message);

  FunctionTable& functions_;
  Scope scope_;
  std::vector<std::string> warnings_;
  Exprs likelihoods_;  // passed to Laplace approximations; checked once all bodies are known
  Visibility visibility_ = Visibility::Program;
  ast::Section section_ = ast::Section::Functions;
  Function* function_ = nullptr;
  TypeBindings types_;
  bool infers_result_ = false;
  bool in_top_level_size_ = false;
  bool has_integer_parameter_ = false;
  int loop_depth_ = 0;
};

}  // namespace mixwell::lang
