#pragma once

#include <functional>

#include "compiler/lang/program.hpp"

namespace mixwell::lang {

using ExprVisitor = std::function<void(const Expr&)>;
using StmtVisitor = std::function<void(const Stmt&)>;

// Visits the expressions directly inside one.
void for_each_operand(const Expr& parent, const ExprVisitor& visit);

// Visits an expression and all that it holds.
void walk(const Expr& root, const ExprVisitor& visit);

// Visits every statement and expression of a block, at any depth.
void walk(const Block& block, const StmtVisitor& visit_statement, const ExprVisitor& visit);

// The function that an expression calls or names; null if there is none.
const Function* function_of(const Expr& value);

// The variable that an expression names or indexes; null for any other expression.
const Variable* root_of(const Expr& place);

// Whether an expression, or any part of it, calls or names a function with effects.
bool has_effects(const Expr& value);

}  // namespace mixwell::lang
