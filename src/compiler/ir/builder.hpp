#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "compiler/ir/function.hpp"
#include "compiler/ir/linear.hpp"

namespace mixwell::ir {

// Appends nodes to a function. Pure nodes are folded, simplified, shared with an equal one in
// scope, and placed outside every loop that they do not depend on.
class Builder {
 public:
  const Node& operator[](Id id) const { return function_[id]; }
  [[nodiscard]] const Function& function() const { return function_; }
  // Removes dead code, and leaves the builder unusable.
  Function finish();

  Id constant(Type type, Word value);
  Id integer(std::int64_t value) { return constant(Type::Int, {.integer = value}); }
  Id real(double value) { return constant(Type::Real, {.real = value}); }
  Id boolean(bool value) { return constant(Type::Bool, {.integer = value ? 1 : 0}); }
  Id linear(Linear form);

  // Any pure operation but Constant and External.
  Id apply(Op op, const Ids& operands);
  Id add(Id a, Id b) { return apply(Op::Add, {a, b}); }
  Id sub(Id a, Id b) { return apply(Op::Sub, {a, b}); }
  Id mul(Id a, Id b) { return apply(Op::Mul, {a, b}); }
  Id div(Id a, Id b) { return apply(Op::Div, {a, b}); }
  Id neg(Id a) { return apply(Op::Neg, {a}); }
  Id less(Id a, Id b) { return apply(Op::Less, {a, b}); }
  Id less_equal(Id a, Id b) { return apply(Op::LessEqual, {a, b}); }
  Id equal(Id a, Id b) { return apply(Op::Equal, {a, b}); }
  Id both(Id a, Id b) { return apply(Op::And, {a, b}); }
  Id negate(Id a) { return apply(Op::Not, {a}); }
  Id select(Id condition, Id a, Id b) { return apply(Op::Select, {condition, a, b}); }
  Id as_int(Id condition) { return select(condition, integer(1), integer(0)); }
  Id as_bool(Id value) { return negate(equal(value, integer(0))); }

  Id table(std::shared_ptr<const Table> table);
  Id table(Type type, Words values);
  Id argument(int position, Id size, bool is_read_only);
  Id argument_of_size(int position, std::int64_t size, bool is_read_only) {
    return argument(position, integer(size), is_read_only);
  }
  Id alloc(Type type, Id size, Fill fill) { return alloc_in(current(), type, size, fill); }
  // In an open region, before the control node that is being built there.
  Id alloc_in(RegionId region, Type type, Id size, Fill fill);
  Id slot(Type type) { return alloc(type, integer(1), Fill::Zero); }

  Id load(Id buffer, Id index);
  Id load(Id slot) { return load(slot, integer(0)); }
  void store(Id buffer, Id index, Id value);
  void store(Id slot, Id value) { store(slot, integer(0), value); }
  void accumulate(Id buffer, Id index, Id value);
  void accumulate(Id slot, Id value) { accumulate(slot, integer(0), value); }
  void check(Id condition, Status status);
  void export_buffer(Id buffer, Id size, std::int64_t key) {
    append({.op = Op::Export, .operands = {buffer, size}, .payload = OutputKey{key}});
  }

  // Any node but a control node, through whichever method above applies to it.
  Id copy(const Node& model, const Ids& operands);
  // With no simplification, at the end of the current region or of any other.
  Id append(Node node) { return append_to(current(), std::move(node)); }
  Id append_to(RegionId region, Node node);
  Id prepend_to(RegionId region, Node node);

  // Starts a control node and enters its body. `close` adds it to its region; `discard` does not.
  Id open(Node control);
  Id open(Op op, Id operand) { return open({.op = op, .operands = {operand}}); }
  void open_otherwise();
  void close();
  void discard();

  template <class Body>
  void loop(Id count, const Body& body) {
    if (function_[count].range.high <= 0) return;
    body(open(Op::For, count));
    close();
  }
  template <class Body>
  void when(Id condition, const Body& body) {
    if (const auto known = function_.integer(condition)) {
      if (*known != 0) body();
      return;
    }
    open(Op::If, condition);
    body();
    close();
  }

  // Moves the nodes of a discarded region, all of them safe to speculate, to the current one.
  void splice(RegionId region);

  [[nodiscard]] RegionId current() const { return open_.back(); }
  [[nodiscard]] bool is_open(RegionId region) const { return depths_[region] >= 0; }
  [[nodiscard]] bool is_in_scope(Id id) const { return is_open(region_of(id)); }
  // The innermost region in which a value is defined; a loop's index belongs to its body.
  [[nodiscard]] RegionId region_of(Id id) const;
  [[nodiscard]] int depth_of(Id id) const { return depths_[region_of(id)]; }
  // The outermost place to which a node on these operands could move out of loops.
  [[nodiscard]] RegionId invariant_region(const Ids& operands, int least_depth = 0) const;
  [[nodiscard]] int depth(RegionId region) const { return depths_[region]; }

  // For the new nodes that have none.
  std::uint16_t line = 0;

 private:
  Id create(RegionId region, Node node);
  Id intern(Node node);
  Id make(Op op, Type type, const Ids& operands);
  RegionId new_region(Id owner);
  void enter(RegionId region);

  // Each gives none if no rule applies.
  Id simplify_integer(Op op, const Ids& operands);
  Id simplify_quotient(Op op, Id dividend, std::int64_t divisor);
  Id simplify_comparison(Op op, Id a, Id b);
  Id simplify_logic(Op op, const Ids& operands);
  Id simplify_select(Id condition, Id a, Id b);
  Id simplify_arithmetic(Op op, Id a, Id b);
  Id simplify_function(Op op, Id x);
  Id simplify_power(Id base, double exponent);

  Function function_;
  std::vector<RegionId> open_{root};
  std::vector<int> depths_{0};  // by region; negative once it is closed
  std::unordered_map<std::uint64_t, Id> interned_;
};

// Whether a node may run where the program would not have reached it.
bool can_speculate(const Function& function, const Node& node);

}  // namespace mixwell::ir
