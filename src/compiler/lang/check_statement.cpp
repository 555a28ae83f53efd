#include <fmt/core.h>

#include "compiler/lang/checker.hpp"
#include "compiler/lang/counted_loop.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/suffix.hpp"
#include "compiler/lang/truncation.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::lang {

using StmtKind = ast::Stmt::Kind;

void Checker::statement(const ast::Stmt& source, Block& block) {
  switch (source.kind) {
    case StmtKind::Declare:
      return local(source, block);
    case StmtKind::Assign:
      return assignment(source, block);
    case StmtKind::Tilde:
      return tilde(source, block);
    case StmtKind::Target:
    case StmtKind::Jacobian:
      return increment(source, block);
    case StmtKind::Call:
      return call_statement(source, block);
    case StmtKind::Block:
      return at(source.span).add(block, stmt::Scope{body(source)});
    case StmtKind::If:
      return branch(source, block);
    case StmtKind::While:
      return while_loop(source, block);
    case StmtKind::For:
      return for_loop(source, block);
    case StmtKind::ForEach:
      return for_each(source, block);
    case StmtKind::Break:
    case StmtKind::Continue:
      return jump(source, block);
    case StmtKind::Return:
      return return_statement(source, block);
    case StmtKind::Print:
    case StmtKind::Reject:
    case StmtKind::FatalError:
    case StmtKind::Require:
    case StmtKind::Insist:
    case StmtKind::Explain:
      return message(source, block);
  }
}

Block Checker::body(const ast::Stmt& source) {
  const Scope::Level level(scope_);
  Block block;
  for (const ast::Stmt& item : source.body) statement(item, block);
  return block;
}

Block Checker::loop_body(const ast::Stmt& source) {
  ++loop_depth_;
  Block block = body(source.body[0]);
  --loop_depth_;
  return block;
}

void Checker::branch(const ast::Stmt& source, Block& block) {
  stmt::If node{condition(source.operands[0]), body(source.body[0])};
  if (source.body.size() > 1) node.if_false = body(source.body[1]);
  at(source.span).add(block, std::move(node));
}

void Checker::while_loop(const ast::Stmt& source, Block& block) {
  at(source.span).add(block, stmt::While{condition(source.operands[0]), loop_body(source)});
}

void Checker::for_loop(const ast::Stmt& source, Block& block) {
  const ExprPtr first = integer(source.operands[0], "the start of a loop");
  const ExprPtr last = integer(source.operands[1], "the end of a loop");
  const Scope::Level level(scope_);
  const Variable* index = add_variable(source.name, int_type(), Binding::Role::LoopVariable);
  stmt::For loop{index, first, last, loop_body(source)};
  if (is_prelude()) {
    at(source.span).add(block, std::move(loop));
  } else {
    add_counted_loop(at(source.span), std::move(loop), block);
  }
}

void Checker::for_each(const ast::Stmt& source, Block& block) {
  const Builder make = at(source.span);
  const ExprPtr written = value(source.operands[0]);
  if (written->type.rank() == 0) {
    fail(written->span, fmt::format("cannot loop over a single {}", to_string(written->type)),
         is_int(written->type)
             ? rewritten(written->span, fmt::format("1:{}", text_of(written->span)))
             : "Loop over a range, an array, a vector or a matrix.");
  }
  Block outer;
  const ExprPtr container = make.once(outer, written);
  const bool is_matrix = container->type.form == Form::Matrix && container->type.array_dims == 0;
  const ExprPtr rows = make.extent(container, 1);
  const ExprPtr count = is_matrix ? make.call("multiply", {rows, make.extent(container, 2)}) : rows;
  // One loop, so that a break leaves a matrix altogether.
  make.loops(outer, {count}, [&](Block& inner, const Exprs& index) {
    const ExprPtr element = is_matrix ? make.call("column_major_element", {container, index[0]})
                                      : make.element(container, index);
    const Scope::Level level(scope_);
    const Variable* variable =
        add_variable(source.name, element->type, Binding::Role::LoopVariable);
    if (scope_.varying_part(*written) != nullptr) scope_.add_varying(variable);
    inner = loop_body(source);
    inner.insert(inner.begin(), {source.span, stmt::Declare{variable, std::nullopt, element}});
  });
  make.add(block, stmt::Scope{std::move(outer)});
}

void Checker::jump(const ast::Stmt& source, Block& block) {
  if (loop_depth_ == 0) fail(source.span, "there is no loop around this statement");
  if (source.kind == StmtKind::Break) {
    at(source.span).add(block, stmt::Break{});
  } else {
    at(source.span).add(block, stmt::Continue{});
  }
}

void Checker::return_statement(const ast::Stmt& source, Block& block) {
  if (function_ == nullptr) fail(source.span, "only a function can return");
  ExprPtr result = source.operands.empty() ? nullptr : value(source.operands[0]);
  Type& type = function_->result;
  if (infers_result_ && result) type = result->type;
  infers_result_ = false;
  if (!promotion_cost(result ? result->type : Type{}, type)) {
    fail(source.span, fmt::format("this returns {}, but '{}' is declared to return {}",
                                  result ? to_string(result->type) : "nothing", function_->name,
                                  type.form == Form::Void ? "nothing" : to_string(type)));
  }
  at(source.span).add(block, stmt::Return{result ? promote(result, type) : nullptr});
}

void Checker::call_statement(const ast::Stmt& source, Block& block) {
  const ExprPtr result = call(source.operands[0]);
  const Function& callee = *std::get<expr::Call>(result->node).function;
  if (result->type.form != Form::Void) {
    fail(source.span, fmt::format("the result of '{}' is not used", source.operands[0].text),
         is_probability(callee.name)
             ? rewritten({source.span.file, source.span.line, source.span.column, 0}, "target += ")
             : "Only a void function can be called as a statement.");
  }
  // A kernel writes to the variables that it is given.
  if (is_prelude() && !callee.body) {
    for (const ast::Expr& argument : source.operands[0].operands) {
      Binding* binding =
          argument.kind == ast::Expr::Kind::Name ? scope_.find(argument.text) : nullptr;
      if (binding != nullptr && binding->role == Binding::Role::Variable) {
        binding->variable->is_assigned = true;
      }
    }
  }
  at(source.span).add(block, stmt::Evaluate{result});
}

void Checker::increment(const ast::Stmt& source, Block& block) {
  const Builder make = at(source.span);
  const bool is_target = source.kind == StmtKind::Target;
  if (is_target) {
    require_target(source.span, "'target +='", true);
  } else {
    require_jacobian(source.span, "'jacobian +='");
  }
  const ExprPtr term = value(source.operands[0]);
  if (!is_numeric(term->type) || term->type.scalar == Scalar::Complex) {
    fail(term->span, fmt::format("only reals and their containers can be added to a log density, "
                                 "but this is {}",
                                 to_string(term->type)));
  }
  make.add(block,
           stmt::Increment{
               is_target ? stmt::Increment::Kind::Target : stmt::Increment::Kind::Jacobian,
               is_scalar(term->type) ? promote(term, real_type()) : make.call("sum_all", {term})});
}

std::string Checker::density_name(const ast::Name& name, const Exprs& arguments) {
  const std::string stem(name.text);
  if (is_density(stem) || is_unnormalised(stem)) {
    fail(name.span, "after '~', a distribution is named without its suffix",
         rewritten(name.span, stem.substr(0, stem.rfind('_'))));
  }
  if (is_cumulative(stem)) {
    fail(name.span, "a cumulative function cannot follow '~'",
         fmt::format("Write target += {}(y | ...) with its logarithm.", stem));
  }
  std::string mass = stem + "_lpmf";
  const bool has_density = is_function(stem + "_lpdf");
  if (is_function(mass) &&
      (!has_density || functions_.choose(mass, types_of(arguments), visibility_, name.span)))
    return mass;
  if (has_density) return stem + "_lpdf";
  if (is_function(stem + "_log")) {
    fail(name.span, fmt::format("'{}_log' no longer defines a distribution", stem),
         fmt::format("Rename it to {0}_lpdf, or to {0}_lpmf if its variate is an int.", stem));
  }
  std::vector<std::string_view> known;
  for (const std::string_view other : functions_.names(visibility_)) {
    if (is_density(other)) known.push_back(other.substr(0, other.rfind('_')));
  }
  fail(name.span, fmt::format("there is no distribution named '{}'", stem), suggest(stem, known));
}

ExprPtr Checker::truncation_bound(const ast::Expr& source, Block& block) {
  if (source.kind == ast::Expr::Kind::Omitted) return nullptr;
  const ExprPtr bound = value(source);
  if (!promotion_cost(bound->type, real_type())) {
    fail(source.span, fmt::format("a truncation's bound must be int or real, but this is {}",
                                  to_string(bound->type)));
  }
  return at(source.span).once(block, bound);
}

void Checker::tilde(const ast::Stmt& source, Block& block) {
  require_target(source.span, "a '~' statement", true);
  const Builder make = at(source.span);
  Exprs values = arguments(source.operands[0]);
  const std::string density = density_name(source.name, values);
  if (source.operands.size() == 1) {
    make.add(block, stmt::Increment{stmt::Increment::Kind::Tilde,
                                    unnormalised(*call(density, std::move(values), source.span))});
    return;
  }
  call(density, values, source.span);  // errors are best found in the arguments as written
  Block inner;
  for (ExprPtr& part : values) {
    if (part->type.form != Form::Function) part = at(part->span).once(inner, part);
  }
  const Truncation truncation{std::string(source.name.text),
                              density.ends_with("_lpmf"),
                              values[0],
                              {values.begin() + 1, values.end()},
                              truncation_bound(source.operands[1], inner),
                              truncation_bound(source.operands[2], inner)};
  make.add(inner, stmt::Increment{stmt::Increment::Kind::Tilde,
                                  unnormalised(*call(density, values, source.span))});
  truncate(make, truncation, visibility_, inner);
  make.add(block, stmt::Scope{std::move(inner)});
}

void Checker::message(const ast::Stmt& source, Block& block) {
  const StmtKind kind = source.kind;
  const bool has_condition =
      kind == StmtKind::Require || kind == StmtKind::Insist || kind == StmtKind::Explain;
  stmt::Check check{stmt::Check::Kind::Reject};
  if (kind == StmtKind::FatalError || kind == StmtKind::Insist)
    check.kind = stmt::Check::Kind::Fatal;
  if (kind == StmtKind::Explain) check.kind = stmt::Check::Kind::Explain;
  for (const ast::Expr& operand : source.operands) {
    if (has_condition && !check.condition) {
      check.condition = condition(operand);
    } else {
      check.parts.push_back(value(operand));
    }
  }
  if (kind == StmtKind::Print) {
    at(source.span).add(block, stmt::Print{std::move(check.parts)});
  } else {
    at(source.span).add(block, std::move(check));
  }
}

}  // namespace mixwell::lang
