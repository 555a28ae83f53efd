#include <type_traits>

#include "compiler/lower/lowering.hpp"

namespace mixwell::lower {

using ir::none;
using ir::Op;
using ir::Status;
namespace stmt = lang::stmt;

// The passes walk regions by recursion.
constexpr int deepest_region = 1500;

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

Lowering::Jumps Lowering::run_from(const lang::Block& block, std::size_t first) {
  for (std::size_t next = first; next < block.size();) {
    const lang::Stmt& statement = block[next++];
    note_site(statement.span);
    if (out.depth(out.current()) > deepest_region) {
      refuse("this lies within more than " + std::to_string(deepest_region) +
             " loops and branches; what follows a break, continue or return is in one more");
    }
    Jumps jumps = std::visit(
        [&](const auto& node) {
          if constexpr (std::is_same_v<decltype(node), const stmt::If&>) {
            return run_if(node, block, next);
          } else {
            return execute(node);
          }
        },
        statement.node);
    if (jumps.is_certain || next == block.size()) return jumps;
    if (jumps.returns || jumps.breaks || jumps.continues) {
      out.when(is_running(jumps, loop_), [&] {
        const Jumps rest = run_from(block, next);
        jumps.include(rest);
        jumps.is_certain = rest.is_certain;
      });
      return jumps;
    }
  }
  return {};
}

Lowering::Jumps Lowering::run_scoped(const lang::Block& block) {
  const std::size_t outer = frame_->variables.size();
  const Jumps jumps = run_from(block, 0);
  frame_->variables.resize(outer);
  return jumps;
}

// After `if (c) return x;` the rest of the block is the other branch, and needs no flag.
Lowering::Jumps Lowering::run_if(const stmt::If& branch, const lang::Block& block,
                                 std::size_t& next) {
  const Id condition = condition_of(*branch.condition);
  if (const auto known = out.function().integer(condition)) {
    return run_scoped(*known != 0 ? branch.if_true : branch.if_false);
  }
  out.open(Op::If, condition);
  Jumps jumps = run_scoped(branch.if_true);
  out.open_otherwise();
  const Jumps otherwise = jumps.is_certain && branch.if_false.empty()
                              ? run_from(block, std::exchange(next, block.size()))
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
bool may_leave(const lang::Block& block, bool break_counts) {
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
  Loop flags{.broke = {out.current()}};
  Jumps jumps;
  const auto iterate = [&](Id step) {
    bind(loop.index, scalar_value(out, out.add(first, step)));
    jumps = run_iteration(loop.body, flags);
    frame_->variables.pop_back();
  };
  if (!may_leave(loop.body, true)) {
    out.loop(count, iterate);
    return {};
  }
  const Id steps = out.slot(ir::Type::Int);
  const Id goes_on = out.slot(ir::Type::Int);
  out.store(goes_on, out.as_int(out.less(out.integer(0), count)));
  out.open(Op::While, goes_on);
  const Id step = out.load(steps);
  iterate(step);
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
  if (is_implied && settings.is_density && !settings.explains) return {};
  require(check.condition ? condition_of(*check.condition) : out.boolean(false),
          check.kind == Kind::Fatal ? Status::Fatal : Status::Rejected, [&] {
            std::vector<MessagePart> parts;
            for (const lang::ExprPtr& part : check.parts) parts.emplace_back(evaluate(*part));
            return parts;
          });
  return {};
}

}  // namespace mixwell::lower
