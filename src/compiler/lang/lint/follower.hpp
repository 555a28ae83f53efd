#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "compiler/lang/annotations.hpp"
#include "compiler/lang/editing.hpp"

namespace mixwell::lang {

// Follows the log density of a program without its data, taking both ways at every branch. `Self`
// derives from it, and says what is known of a value. Each Value has `varies`, which holds if it
// depends on a parameter in any way, and Self has
//   Value combine(const Expr&, Values& operands)             any expression but a name or a call
//   Value call(const Expr&, const expr::Call&, Values& arguments)
//   Value either(const Value&, const Value&, bool is_chosen_by_parameter)
//   Value assigned(const Variable&, const Expr* place, const Value& old, Value)
//   Value added(const Value& target, const Value& term)
//   Value loop_index(const Value& first, const Value& last)
// where `place` is null unless only a part of the variable is assigned. It may hide `on_scope`.
template <class Self, class Value>
class Follower {
  friend Self;
  Follower() = default;

 protected:
  using Values = std::vector<Value>;
  static constexpr const Variable* target = nullptr;

  // False if it gave up midway, since the calls multiply or nest beyond reason.
  bool follow(const Program& program) {
    try {
      run(program.transformed_parameters.body);
      run(program.model);
      return true;
    } catch (const TooLong&) {
      return false;
    }
  }

  Value evaluate(const Expr& value) {
    const Step step(*this);
    if (const auto* name = std::get_if<expr::Name>(&value.node)) return variables_[name->variable];
    Values x;
    for_each_operand(value, [&](const Expr& operand) { x.push_back(evaluate(operand)); });
    if (std::holds_alternative<expr::Promote>(value.node)) return x[0];
    const bool varies = std::ranges::any_of(x, &Value::varies);
    const expr::Call* call = call_in(value);
    Value result = call != nullptr ? self().call(value, *call, x)
                   : std::holds_alternative<expr::Conditional>(value.node)
                       ? self().either(x[1], x[2], x[0].varies)
                       : self().combine(value, x);
    result.varies = varies && (call == nullptr || !annotations_of(*call->function).measures);
    return result;
  }

  // The function must have a body, and not be recursive.
  Value enter(const Function& function, const Values& arguments) {
    Frame outer = std::exchange(frame_, {.is_optional = is_guarded()});
    for (std::size_t k = 0; k < arguments.size(); ++k)
      declare(function.parameters[k], arguments[k]);
    const Value before = variables_[target];
    run(*function.body);
    if (outer.may_skip) write(target, choose(variables_[target], before, true));
    return std::exchange(frame_, std::move(outer)).result.value_or(Value{});
  }

  void on_scope(const Stmt& /*statement*/) {}

  // Whether a parameter decides if this point is reached.
  [[nodiscard]] bool is_guarded() const {
    return frame_.is_optional || frame_.is_in_branch || frame_.may_skip;
  }

  std::unordered_map<const Variable*, Value> variables_;
  int loop_depth_ = 0;

 private:
  static constexpr std::size_t most_steps = 2'000'000;
  static constexpr int most_depth = 1200;  // of expressions and statements, through calls too
  struct TooLong {};

  struct Step {
    explicit Step(Follower& follower) : depth(follower.depth_) {
      if (++follower.steps_ > most_steps || ++depth > most_depth) throw TooLong{};
    }
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step() { --depth; }

    int& depth;
  };

  // What a branch wrote; nothing for a variable that it declares.
  using Writes = std::map<const Variable*, std::optional<Value>>;

  // The state of one call. Only conditions that depend on a parameter count here.
  struct Frame {
    // Whether one surrounds the call, and whether one within it surrounds this point.
    bool is_optional = false, is_in_branch = false;
    // Whether one may have ended this turn of the loop, the whole loop, or the call.
    bool may_continue = false, may_break = false, may_return = false;
    // Whether what is written now may not be, though no branch that is open accounts for that.
    bool may_skip = false;
    std::optional<Value> result{};
  };

  Self& self() { return static_cast<Self&>(*this); }

  void declare(const Variable* variable, Value value) {
    if (undo_ != nullptr) undo_->try_emplace(variable);
    variables_[variable] = std::move(value);
  }

  void write(const Variable* variable, Value value) {
    Value& place = variables_[variable];
    if (undo_ != nullptr) undo_->try_emplace(variable, place);
    place = std::move(value);
  }

  void update(const Variable* variable, const Value& value) {
    write(variable, frame_.may_skip ? choose(value, variables_[variable], true) : value);
  }

  Value choose(const Value& a, const Value& b, bool by_parameter) {
    Value result = self().either(a, b, by_parameter);
    result.varies = a.varies || b.varies || by_parameter;
    return result;
  }

  void run(const Block& block) {
    const Step step(*this);
    for (const Stmt& statement : block) {
      if (std::holds_alternative<stmt::Scope>(statement.node)) self().on_scope(statement);
      std::visit([this](const auto& node) { this->run(node); }, statement.node);
    }
  }

  void run(const stmt::Declare& node) {
    declare(node.variable,
            node.initial ? self().assigned(*node.variable, nullptr, {}, evaluate(*node.initial))
                         : Value{});
  }

  void run(const stmt::Assign& node) {
    const Variable* variable = root_of(*node.place);
    const bool is_whole = std::holds_alternative<expr::Name>(node.place->node);
    const Value value = evaluate(*node.value);
    const bool varies = value.varies || (!is_whole && evaluate(*node.place).varies);
    Value result = self().assigned(*variable, is_whole ? nullptr : node.place.get(),
                                   variables_[variable], value);
    result.varies = varies;
    update(variable, result);
  }

  void run(const stmt::Increment& node) {
    const Value term = evaluate(*node.value);
    update(target, self().added(variables_[target], term));
  }

  void run(const stmt::Return& node) {
    const bool is_optional = frame_.is_in_branch || frame_.may_skip;
    if (node.value) {
      const Value value = evaluate(*node.value);
      frame_.result = frame_.result ? choose(*frame_.result, value, is_optional) : value;
    }
    frame_.may_return |= is_optional;
  }

  // Whether the block leaves no density: it rejects, or adds minus infinity.
  static bool is_dead(const Block& block) {
    return std::ranges::any_of(block, [](const Stmt& statement) {
      if (const auto* check = std::get_if<stmt::Check>(&statement.node)) return !check->condition;
      const auto* increment = std::get_if<stmt::Increment>(&statement.node);
      const auto* result = std::get_if<stmt::Return>(&statement.node);
      const ExprPtr value = increment != nullptr ? increment->value
                            : result != nullptr  ? result->value
                                                 : nullptr;
      return value && call_in(*value, "negative_infinity") != nullptr;
    });
  }

  Writes try_block(const Block& block) {
    Writes writes;
    Writes* outer = std::exchange(undo_, &writes);
    run(block);
    undo_ = outer;
    std::erase_if(writes, [](const auto& entry) { return !entry.second; });
    for (auto& [variable, value] : writes) std::swap(*value, variables_[variable]);
    return writes;
  }

  void run(const stmt::If& node) {
    const bool varies = evaluate(*node.condition).varies;
    if (is_dead(node.if_true)) return run(node.if_false);
    if (is_dead(node.if_false)) return run(node.if_true);
    const bool was_in_branch = std::exchange(frame_.is_in_branch, frame_.is_in_branch || varies);
    Writes first = try_block(node.if_true);
    const Writes second = try_block(node.if_false);
    frame_.is_in_branch = was_in_branch;
    for (const auto& [variable, value] : second) first.try_emplace(variable, variables_[variable]);
    for (const auto& [variable, value] : first) {
      const auto other = second.find(variable);
      write(variable,
            choose(*value, other == second.end() ? variables_[variable] : *other->second, varies));
    }
    frame_.may_skip |=
        !was_in_branch && (frame_.may_continue || frame_.may_break || frame_.may_return);
  }

  // A second turn of the outermost loop sees what the first left behind.
  void run_loop(const Block& body, const ExprPtr& condition, bool has_varying_count) {
    const Frame before = frame_;
    for (int turns = ++loop_depth_ == 1 ? 2 : 1; turns > 0; --turns) {
      frame_.may_continue = false;
      frame_.may_skip = before.may_skip || frame_.may_break || has_varying_count ||
                        (condition && evaluate(*condition).varies);
      run(body);
    }
    --loop_depth_;
    frame_.may_continue = before.may_continue;
    frame_.may_break = before.may_break;
    frame_.may_skip = before.may_skip || frame_.may_return;
  }

  void run(const stmt::For& node) {
    const Value first = evaluate(*node.first);
    const Value last = evaluate(*node.last);
    declare(node.index, self().loop_index(first, last));
    run_loop(node.body, nullptr, first.varies || last.varies);
  }

  void run(const stmt::Break& /*node*/) { frame_.may_break |= frame_.is_in_branch; }
  void run(const stmt::Continue& /*node*/) { frame_.may_continue |= frame_.is_in_branch; }
  void run(const stmt::While& node) { run_loop(node.body, node.condition, false); }
  void run(const stmt::Scope& node) { run(node.body); }
  void run(const stmt::Evaluate& node) { evaluate(*node.call); }
  void run(const stmt::Print& /*node*/) {}
  void run(const stmt::Check& /*node*/) {}

  Frame frame_;
  Writes* undo_ = nullptr;
  std::size_t steps_ = 0;
  int depth_ = 0;
};

}  // namespace mixwell::lang
