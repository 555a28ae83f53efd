#pragma once

// Tools for making one checked program from another.

#include <functional>
#include <map>

#include "compiler/lang/builder.hpp"
#include "compiler/lang/walk.hpp"

namespace mixwell::lang {

// Owns the variables and the library functions that edits bring in.
class Editor {
 public:
  Editor();
  Builder at(const Span& span) { return {*functions_, span}; }
  // Makes the program keep them alive.
  Program finish(Program program);

 private:
  std::shared_ptr<Storage> storage_;
  std::unique_ptr<FunctionTable> functions_;
};

// A copy of a block. Where `replace` returns true, what it added stands for the statement.
using Replace = std::function<bool(const Stmt& statement, Block& result)>;
Block rewrite(const Block& block, const Replace& replace);

// The statements that the final values of some variables depend on.
Block slice(const Block& block, Variables needed);

using Substitutions = std::map<const Variable*, ExprPtr>;
ExprPtr substitute(const ExprPtr& value, const Substitutions& substitutions);

// Null unless the expression is a call; if `name` is given, a call of that library function.
const expr::Call* call_in(const Expr& value, std::string_view name = {});
bool is_library(const Function& function);

void add_names(const Expr& value, Variables& names);
// "a, b, c", in alphabetical order.
std::string list_names(const Variables& variables);

// Declares a variable that may be assigned to, and gives its name.
ExprPtr declare(const Builder& make, Block& block, std::string_view name, const Type& type,
                Sizes sizes, ExprPtr initial = nullptr);
// place += amount
void increase(const Builder& make, Block& block, const ExprPtr& place, ExprPtr amount);

// Loops over the parts of a container that take `rank` indices.
using PartBody = std::function<void(Block& body, const ExprPtr& part)>;
void for_each_part(const Builder& make, Block& block, const ExprPtr& container, int rank,
                   const PartBody& fill);
// A variable of reals, with the given sizes, that starts at zero.
ExprPtr declare_zeros(const Builder& make, Block& block, std::string_view name, const Type& type,
                      const Sizes& sizes);

// Makes the generated quantities of a program those given, and drops its other derived columns.
void set_outputs(Program& program, Block body, const Exprs& outputs);

}  // namespace mixwell::lang
