#include <algorithm>
#include <type_traits>
#include <utility>

#include "compiler/lower/edges.hpp"
#include "compiler/lower/lowering.hpp"

namespace mixwell::lower {

using ir::none;
using ir::Op;
using ir::Status;
namespace stmt = lang::stmt;

// The passes walk regions by recursion.
constexpr int deepest_region = 1500;
// What follows a jump lies in a branch. From this depth on, such branches form a balanced tree.
constexpr int deepest_chain = 32;

void Lowering::Jumps::include(const Jumps& other) {
  returns = returns || other.returns;
  breaks = breaks || other.breaks;
  continues = continues || other.continues;
}

void Lowering::raise(Flag& flag) {
  if (flag.slot == none) {
    flag.slot = out.alloc_in(flag.region, ir::Type::Int, out.integer(1), ir::Fill::Zero);
  }
  out.store(flag.slot, out.integer(1));
}

Id Lowering::is_running(const Jumps& jumps, const Loop* loop) {
  Id running = out.boolean(true);
  const auto unless = [&](const Flag& flag) {
    running = out.both(running, out.equal(out.load(flag.slot), out.integer(0)));
  };
  if (jumps.returns) unless(activations_.back()->returned);
  if (jumps.breaks) unless(loop->broke);
  if (jumps.continues) unless(loop->continued);
  return running;
}

Lowering::Jumps Lowering::run_block(const lang::Block& block) {
  // A message must name the very statement that failed. And a number cannot vary with two loops,
  // which it would in a repetition within another, or in a function that is inlined into itself.
  const auto recurs = [](const Activation* active) { return active->function->is_recursive; };
  if (!settings.explains && varying_numbers_.empty() && std::ranges::none_of(activations_, recurs))
    repetitions_.merge(find_repetitions(block));
  return run_all(block);
}

Lowering::Jumps Lowering::run_all(Statements statements) {
  while (!statements.empty()) {
    Jumps jumps = run_next(statements);
    if (jumps.is_certain || statements.empty()) return jumps;
    if (jumps.returns || jumps.breaks || jumps.continues) {
      out.when(is_running(jumps, loop_), [&] {
        const Jumps rest = run_all(statements);
        jumps.include(rest);
        jumps.is_certain = rest.is_certain;
      });
      return jumps;
    }
  }
  return {};
}

Lowering::Jumps Lowering::run_next(Statements& rest) {
  const lang::Stmt& statement = rest.front();
  note_site(statement.span);
  out.line = std::in_range<std::uint16_t>(frame_->site.line) ? frame_->site.line : 0;
  if (out.depth(out.current()) > deepest_region) {
    refuse("this lies within more than " + std::to_string(deepest_region) +
           " loops and branches; a declaration after a break, continue or return is in one more");
  }
  if (const auto found = repetitions_.extract(&statement))
    return run_repetition(found.mapped(), rest);
  const auto take = [&](std::size_t count) {
    return std::exchange(rest, rest.subspan(count)).first(count);
  };
  if (out.depth(out.current()) >= deepest_chain) {
    // A declaration must stay in scope for all that follows it.
    const auto stays = std::ranges::find_if(rest, [&](const lang::Stmt& next) {
      return std::holds_alternative<stmt::Declare>(next.node) || repetitions_.contains(&next);
    });
    if (stays - rest.begin() > deepest_chain) return run_all(take((stays - rest.begin()) / 2));
  }
  take(1);
  return std::visit(
      [&](const auto& node) {
        if constexpr (std::is_same_v<decltype(node), const stmt::If&>) {
          return run_if(node, rest);
        } else {
          return execute(node);
        }
      },
      statement.node);
}

Lowering::Jumps Lowering::run_scoped(const lang::Block& block) {
  const std::size_t outer = frame_->variables.size();
  const Jumps jumps = run_block(block);
  frame_->variables.resize(outer);
  return jumps;
}

// After `if (c) return x;` the rest of the block is the other branch, and needs no flag.
Lowering::Jumps Lowering::run_if(const stmt::If& branch, Statements& rest) {
  const Id condition = condition_of(*branch.condition);
  if (const auto known = out.function().integer(condition)) {
    return run_scoped(*known != 0 ? branch.if_true : branch.if_false);
  }
  out.open(Op::If, condition);
  Jumps jumps = run_scoped(branch.if_true);
  out.open_otherwise();
  const Jumps otherwise = jumps.is_certain && branch.if_false.empty()
                              ? run_all(std::exchange(rest, {}))
                              : run_scoped(branch.if_false);
  out.close();
  jumps.include(otherwise);
  jumps.is_certain = jumps.is_certain && otherwise.is_certain;
  return jumps;
}

Lowering::Jumps Lowering::run_iteration(const lang::Block& body, Loop& loop) {
  loop.continued = {out.current()};
  const Scoped innermost(loop_, &loop);
  const Jumps jumps = run_scoped(body);
  return {.returns = jumps.returns, .breaks = jumps.breaks};
}

namespace {

// Whether a `break` or a `return` in the block could end the loop around it.
bool may_leave(std::span<const lang::Stmt> block, bool break_counts) {
  for (const lang::Stmt& statement : block) {
    const bool leaves = std::visit(
        [&]<class Node>(const Node& node) {
          if constexpr (std::is_same_v<Node, stmt::If>) {
            return may_leave(node.if_true, break_counts) || may_leave(node.if_false, break_counts);
          } else if constexpr (requires { node.body; }) {
            return may_leave(node.body, break_counts && std::is_same_v<Node, stmt::Scope>);
          } else {
            return std::is_same_v<Node, stmt::Return> ||
                   (break_counts && std::is_same_v<Node, stmt::Break>);
          }
        },
        statement.node);
    if (leaves) return true;
  }
  return false;
}

}  // namespace

Lowering::Jumps Lowering::execute(const stmt::For& loop) {
  const Id first = evaluate(*loop.first).scalar();
  const Id count = out.add(out.sub(evaluate(*loop.last).scalar(), first), out.integer(1));
  return run_counted(count, may_leave(loop.body, true), [&](Id step, Loop& flags) {
    bind(loop.index, scalar_value(out, out.add(first, step)));
    const Jumps jumps = run_iteration(loop.body, flags);
    frame_->variables.pop_back();
    return jumps;
  });
}

Lowering::Jumps Lowering::run_repetition(const Repetition& repetition, Statements& rest) {
  const Statements body = rest.first(repetition.period);
  rest = rest.subspan(repetition.period);
  if (repetition.count == 0) return {};
  Ids tables;
  for (const std::vector<const lang::Expr*>& column : repetition.numbers) {
    ir::Words values;
    for (const lang::Expr* number : column)
      values.push_back(out[evaluate(*number).scalar()].value());
    const bool is_int = column[0]->type.scalar == lang::Scalar::Int;
    tables.push_back(out.table(is_int ? ir::Type::Int : ir::Type::Real, std::move(values)));
  }
  const Id count = out.integer(static_cast<std::int64_t>(repetition.count));
  const Jumps jumps = run_counted(count, may_leave(body, false), [&](Id step, Loop& /*flags*/) {
    for (std::size_t k = 0; k < tables.size(); ++k)
      varying_numbers_[repetition.numbers[k][0]] = out.load(tables[k], step);
    return run_all(body);
  });
  for (const auto& column : repetition.numbers) varying_numbers_.erase(column[0]);
  return jumps;
}

Lowering::Jumps Lowering::run_counted(Id count, bool may_leave,
                                      const std::function<Jumps(Id, Loop&)>& iterate) {
  Loop flags{.broke = {out.current()}};
  if (!may_leave) {
    out.loop(count, [&](Id step) { iterate(step, flags); });
    return {};
  }
  const Id steps = out.slot(ir::Type::Int);
  const Id goes_on = out.slot(ir::Type::Int);
  out.store(goes_on, out.as_int(out.less(out.integer(0), count)));
  out.open(Op::While, goes_on);
  const Id step = out.load(steps);
  const Jumps jumps = iterate(step, flags);
  const Id done = out.add(step, out.integer(1));
  out.store(steps, done);
  const Id running = is_running(jumps, &flags);
  out.store(goes_on, out.as_int(out.both(out.less(done, count), running)));
  out.close();
  return {.returns = jumps.returns};
}

Lowering::Jumps Lowering::execute(const stmt::While& loop) {
  Loop flags{.broke = {out.current()}};
  Jumps jumps;
  const Id goes_on = out.slot(ir::Type::Int);
  out.store(goes_on, out.integer(1));
  out.open(Op::While, goes_on);
  const Id holds = condition_of(*loop.condition);
  out.store(goes_on, out.integer(0));
  out.when(holds, [&] {
    jumps = run_iteration(loop.body, flags);
    out.store(goes_on, out.as_int(is_running(jumps, &flags)));
  });
  out.close();
  return {.returns = jumps.returns};
}

Lowering::Jumps Lowering::execute(const stmt::Break&) {
  raise(loop_->broke);
  return {.breaks = true, .is_certain = true};
}

Lowering::Jumps Lowering::execute(const stmt::Continue&) {
  raise(loop_->continued);
  return {.continues = true, .is_certain = true};
}

Lowering::Jumps Lowering::execute(const stmt::Return& statement) {
  Activation& activation = *activations_.back();
  Value value = statement.value ? evaluate_towards_target(*statement.value, activation.feeds_target)
                                : Value{};
  if (out.current() == activation.merge.region()) {
    activation.result = std::move(value);
  } else {
    activation.merge.give(value);
    raise(activation.returned);
  }
  return {.returns = true, .is_certain = true};
}

Lowering::Jumps Lowering::execute(const stmt::Increment& increment) {
  if (increment.kind == stmt::Increment::Kind::Jacobian && !settings.jacobian) return {};
  const bool blames = settings.blames();
  const Scoped blamed(blamed_call_,
                      blames ? std::get_if<lang::expr::Call>(&increment.value->node) : nullptr);
  const Id term = evaluate_towards_target(*increment.value, true).scalar();
  if (blames) {
    require(is_finite(out, term), Status::Rejected,
            [&] { return std::vector<MessagePart>{"this adds ", term, " to the log density"}; });
  }
  out.accumulate(target, term);
  return {};
}

Lowering::Jumps Lowering::execute(const stmt::Evaluate& statement) {
  evaluate(*statement.call);
  return {};
}

Lowering::Jumps Lowering::execute(const stmt::Print& print) {
  std::vector<Value> parts;
  for (const lang::ExprPtr& part : print.parts) parts.push_back(stabilise(evaluate(*part)));
  if (!settings.prints) return {};
  for (const Value& part : parts) write_value(part);
  out.append({.op = Op::Print});
  return {};
}

Lowering::Jumps Lowering::execute(const stmt::Check& check) {
  using Kind = stmt::Check::Kind;
  const bool is_implied = check.kind == Kind::Explain && frame_->feeds_target;
  if (is_implied && settings.is_density && !settings.explains) {
    if (marks_implied_checks) out.check(condition_of(*check.condition), implied);
    return {};
  }
  const Status rejected = check.condition ? Status::Rejected : settings.rejection;
  require(check.condition ? condition_of(*check.condition) : out.boolean(false),
          check.kind == Kind::Fatal ? Status::Fatal : rejected, [&] {
            std::vector<MessagePart> parts;
            for (const lang::ExprPtr& part : check.parts) parts.emplace_back(evaluate(*part));
            return parts;
          });
  return {};
}

}  // namespace mixwell::lower
