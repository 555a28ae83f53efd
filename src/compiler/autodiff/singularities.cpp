#include "compiler/autodiff/singularities.hpp"

#include <cmath>

#include "compiler/autodiff/reverse.hpp"

namespace mixwell::autodiff {
namespace {

using namespace ir;

// A moving value follows the parameters, and so is nowhere special but by chance. The others stay.
constexpr int moving = 1;
constexpr int zero = 2;
constexpr int positive = 4;
constexpr int negative = 8;
constexpr int infinite = 16;
constexpr int nonzero = positive | negative;
constexpr int fixed = zero | nonzero;

constexpr int when(int holds, int kinds) { return holds != 0 ? kinds : 0; }
constexpr int when(int holds, int also_holds, int kinds) {
  return when(holds, when(also_holds, kinds));
}

int of_number(double x) {
  if (std::isinf(x)) return infinite;
  return x == 0 ? zero : x > 0 ? positive : x < 0 ? negative : 0;
}

int negated(int a) {
  return (a & ~nonzero) | when(a & positive, negative) | when(a & negative, positive);
}

int inverted(int a) {
  return (a & ~(zero | infinite)) | when(a & zero, infinite) | when(a & infinite, zero);
}

int added(int a, int b) {
  return ((a | b) & (moving | infinite)) | when(a & fixed, b & fixed, (a | b) & nonzero) |
         (a & b & zero) | when(a & negated(b) & nonzero, zero);
}

int multiplied(int a, int b) {
  return ((a | b) & (moving | zero | infinite)) | when(a & b & nonzero, positive) |
         when(a & negated(b) & nonzero, negative);
}

// The kinds of operand at which a function, or only its derivative, may be infinite.
int poles_of(Op op) {
  switch (op) {
    case Op::Log:
    case Op::Pow:
    case Op::Lgamma:
    case Op::Digamma:
    case Op::Trigamma:
    case Op::External:
      return zero;
    case Op::Log1p:
      return negative;
    case Op::Atanh:
      return nonzero;
    default:
      return 0;
  }
}

int cusps_of(Op op) {
  if (op == Op::Cbrt || op == Op::Atan2) return zero;
  return op == Op::Asin || op == Op::Acos || op == Op::Acosh ? nonzero : 0;
}

// A term that has been added to a slot whenever that is read, so that its first zero is never seen.
Id certain_term(const Function& function, const Usage& usage, Id slot) {
  if (function.buffer_size(slot) != 1 || usage.readers(slot).empty()) return none;
  const RegionId region = function[slot].region;
  Id term = none;
  for (const Id writer : usage.writers(slot)) {
    Id around = writer;
    while (function[around].region != region) {
      const Node& control = function[function.parent(around)];
      if (control.op != Op::For || function[control[0]].range.low < 1) break;
      around = function.parent(around);
    }
    if (function[writer].op != Op::Accumulate) {
      if (function[writer].region != region) return none;
      term = none;
    } else if (function[around].region == region &&
               usage.end(around) < usage.position(usage.readers(slot).front())) {
      term = function[writer][2];
    }
  }
  return term;
}

}  // namespace

Singularities::Singularities(const Function& function, const Usage& usage)
    : function_(function), kinds_(function.nodes.size()), certain_terms_(function.nodes.size()) {
  function.walk(root, [&](Id id) {
    if (function[id].op == Op::Alloc) certain_terms_[id] = certain_term(function, usage, id);
  });
  // Only a buffer that grows can change what was found earlier in the program.
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    function.walk(root, [&](Id id) {
      kinds_[id] |= kinds_of(function[id]);
      for (const Id buffer : buffers_written(function[id])) {
        has_grown = has_grown || (kinds_[id] & ~kinds_[buffer]) != 0;
        kinds_[buffer] |= kinds_[id];
      }
    });
  }
}

// For a node that writes, the kinds that it writes.
Singularities::Kinds Singularities::kinds_of(const Node& node) const {
  const auto of = [&](std::size_t k) { return kinds_[node[k]]; };
  switch (node.op) {
    case Op::Constant:
      return node.type == Type::Real ? of_number(node.value().real) : 0;
    case Op::Table: {
      const auto& table = node.get<Table>();
      // The range is that of the bits, so it shows the sign of a real too.
      return positive | when(table.range.low < 0, negative) | when(table.has_zero, zero) |
             when(!table.is_finite, infinite);
    }
    case Op::Argument:
      return node.position() == point_argument ? moving : moving | fixed;
    case Op::Alloc:
      return when(node.fill == Fill::Zero, zero);
    case Op::ToReal: {
      const Range range = function_[node[0]].range;
      return positive | when(range.low < 0, negative) | when(range.low <= 0, zero);
    }
    case Op::Load: {
      const Id term = certain_terms_[node[0]];
      return term == none ? of(0) : added(of(0), kinds_[term]);
    }
    case Op::WithPartials:
      return of(0);
    case Op::Store:
      return of(2);
    case Op::Accumulate:
      return added(of(0), of(2));
    case Op::Call: {
      int kinds = moving;
      for (const Id buffer : buffers_read(node))
        kinds |= (kinds_[buffer] & infinite) | when(kinds_[buffer] & zero, fixed);
      return kinds;
    }
    default:
      return is_pure(node.op) && node.type == Type::Real ? kinds_of_function(node) : 0;
  }
}

Singularities::Kinds Singularities::kinds_of_function(const Node& node) const {
  const auto of = [&](std::size_t k) { return kinds_[node[k]]; };
  switch (node.op) {
    case Op::Neg:
      return negated(of(0));
    case Op::Add:
      return added(of(0), of(1));
    case Op::Sub:
      // Data may make two moving values the same, as in the distance from a point to itself.
      return added(of(0), negated(of(1))) | when(of(0) & of(1) & moving, zero);
    case Op::Mul:
    case Op::Scale:
      return multiplied(of(0), of(1));
    case Op::Div:
      return multiplied(of(0), inverted(of(1)));
    case Op::Abs:
    case Op::Square:
    case Op::Sqrt:
      return (of(0) & ~negative) | when(of(0) & negative, positive);
    case Op::Exp:
    case Op::InvLogit:
    case Op::Log1pExp:
      return (of(0) & moving) | when(of(0) & ~moving, positive) |
             when(of(0) & infinite, node.op == Op::InvLogit ? zero : zero | infinite);
    case Op::Min:
    case Op::Max:
      return of(0) | of(1);
    case Op::Select:
      return of(1) | of(2);
    default:
      break;
  }
  int all = 0;
  for (const Id operand : node.operands) all |= kinds_[operand];
  const int at_poles = (node.op == Op::Pow ? of(0) : all) & poles_of(node.op);
  return (all & (moving | infinite)) | when(all & ~moving, fixed) | when(at_poles, infinite);
}

bool Singularities::is_singular(Id id, std::size_t operand) const {
  const Node& node = function_[id];
  if (node.op == Op::Add || node.op == Op::Sub || node.op == Op::Neg) return false;
  if (node.op == Op::Mul || node.op == Op::Scale)
    return (kinds_[node[1 - operand]] & infinite) != 0;
  if (node.op == Op::WithPartials) return (kinds_[node[operand + 1]] & infinite) != 0;
  const int operands = kinds_[node[0]] | kinds_[node.operands.back()];
  return ((kinds_[id] | operands) & infinite) != 0 || (operands & cusps_of(node.op)) != 0;
}

}  // namespace mixwell::autodiff
