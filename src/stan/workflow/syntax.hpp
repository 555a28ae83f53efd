#pragma once

// The names of compiler/lang in which this folder reads and edits programs. A using-directive would
// clash with the public Variable and Distribution.

#include "compiler/lang/distribution.hpp"

namespace mixwell::workflow {

using lang::Block, lang::Builder, lang::Distribution, lang::Editor, lang::Expr, lang::ExprPtr,
    lang::Exprs, lang::Replace, lang::rewrite, lang::Stmt, lang::Substitutions, lang::Variables;
namespace expr = lang::expr;
namespace stmt = lang::stmt;

}  // namespace mixwell::workflow
