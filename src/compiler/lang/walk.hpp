#pragma once

#include <functional>
#include <set>
#include <vector>

#include "compiler/lang/program.hpp"

namespace mixwell::lang {

using Exprs = std::vector<ExprPtr>;
using Variables = std::set<const Variable*>;
using ExprVisitor = std::function<void(const Expr&)>;
using StmtVisitor = std::function<void(const Stmt&)>;
using ExprMap = std::function<ExprPtr(const ExprPtr&)>;

// Visits the expressions directly inside one.
void for_each_operand(const Expr& parent, const ExprVisitor& visit);

// Replace the expressions directly inside one, and those directly in each statement of a block.
Expr map_operands(Expr parent, const ExprMap& map);
void map_expressions(Block& block, const ExprMap& map);

// Visits an expression and all that it holds.
void walk(const Expr& root, const ExprVisitor& visit);

// Visits every statement and expression of a block, at any depth.
void walk(const Block& block, const StmtVisitor& visit_statement, const ExprVisitor& visit);

// The function that an expression calls or names; null if there is none.
const Function* function_of(const Expr& value);

// The variable that an expression names or indexes; null for any other expression.
const Variable* root_of(const Expr& place);

// The variable that a statement declares or assigns; null for any other statement.
const Variable* written_by(const Stmt& statement);

// The variables whose values some code reads, and those that it writes. To ask a size is no read.
struct Uses {
  explicit Uses(const Block& block);
  explicit Uses(const Sizes& sizes) : Uses(Block{{{}, stmt::Declare{nullptr, sizes, nullptr}}}) {}

  Variables read, written;
  bool draws = false;
};

// One that is in both; null if there is none.
const Variable* common(const Variables& a, const Variables& b);

// Whether two expressions are written alike, as variables and whole numbers with any indices.
bool is_same_place(const ExprPtr& a, const ExprPtr& b);

// Whether an expression, or any part of it, calls or names a function with effects.
bool has_effects(const Expr& value);

}  // namespace mixwell::lang
