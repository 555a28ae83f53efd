#include "compiler/lower/edges.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "compiler/ir/propagate.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/lower/lowering.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::lower {
namespace {

using namespace ir;

using numerics::infinity;
// Rounding may break a bound by this share of the values, or by this much after a cancellation.
constexpr double relative_rounding = 1e-12;
constexpr double absolute_rounding = 1e-14;
// A check that something is at most a constant below this is a check of accuracy.
constexpr double loosest_tolerance = 1e-6;

bool is_data(const Function& function, const Node& node) {
  return node.op == Op::Load && function[node[0]].op == Op::Table;
}

// Whether a value can be a literal zero, as an indicator can.
bool has_literal_zero(const Function& function, Id id, int depth = 4) {
  const Node& node = function[id];
  if (node.op == Op::Constant) return function.real(id) == 0.0;
  if (node.op == Op::ToReal) return true;
  const bool passes_on = node.op == Op::Select || node.op == Op::Mul || node.op == Op::Max;
  return passes_on && depth > 0 && std::ranges::any_of(node.operands, [&](Id operand) {
           return function[operand].type == Type::Real &&
                  has_literal_zero(function, operand, depth - 1);
         });
}

// The operands whose infinity makes the result infinite.
Ids carriers_of(const Node& node) {
  switch (node.op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Scale:
    case Op::Min:
    case Op::Max:
    case Op::LogAddExp:
      return node.operands;
    case Op::Neg:
    case Op::Div:
    case Op::WithPartials:
    case Op::Load:
      return {node[0]};
    case Op::Select:
      return {node[1], node[2]};
    case Op::Store:
    case Op::Accumulate:
      return {node[2]};
    default:
      return {};
  }
}

// The values, buffers and writes that a literal infinity can reach.
std::vector<bool> find_literal_infinities(const Function& function) {
  const auto is_source = [&](Id id) {
    const Node& node = function[id];
    if (node.op == Op::Table) return node.type == Type::Real && !node.get<Table>().is_finite;
    if (node.op == Op::Log) return has_literal_zero(function, node[0]);
    return node.type == Type::Real && std::isinf(function.real(id).value_or(0));
  };
  return propagate(function, Usage(function), is_source, [&](Id id, Id user) {
    return std::ranges::count(carriers_of(function[user]), id) > 0;
  });
}

class EdgeFinder : public Rewriter {
 public:
  explicit EdgeFinder(const Function& density)
      : Rewriter(density),
        may_be_literal_(find_literal_infinities(density)),
        flags_(density.nodes.size(), none) {}

 private:
  // A branch is the program's own decision, unless rounding has tied the two sides. A check may be
  // a method's report on itself, so only a plain inequality of finite reals shows an edge.
  enum class Standard : std::uint8_t { Branch, Check };

  Id either(Id a, Id b) { return out.apply(Op::Or, {a, b}); }
  Id magnitude(Id value) { return out.apply(Op::Abs, {value}); }

  // Whether a tie with this value needs no rounding to explain it.
  [[nodiscard]] bool takes_exact_values(Id id) const {
    const Op op = in[id].op;
    return op == Op::Constant || op == Op::ToReal || op == Op::Select || op == Op::Min ||
           op == Op::Max || (op >= Op::Floor && op <= Op::Trunc) || is_data(in, in[id]);
  }

  Id plainly_less(Id a, Id b) {
    const auto is_infinite = [&](Id id) { return std::isinf(in.real(id).value_or(0)); };
    const double bound = in.real(a).value_or(0);
    if (is_infinite(a) || is_infinite(b) || (bound > 0 && bound < loosest_tolerance)) {
      return out.boolean(false);
    }
    const Id size = out.add(magnitude(mapped(a)), magnitude(mapped(b)));
    return out.less(
        out.add(out.mul(size, out.real(relative_rounding)), out.real(absolute_rounding)),
        out.sub(mapped(b), mapped(a)));
  }

  // Whether a condition has the given truth, and not by an accident of rounding.
  Id surely(Id condition, bool truth, Standard standard) {
    const Node& node = in[condition];
    if (node.op == Op::Not) return surely(node[0], !truth, standard);
    if (node.op == Op::And || node.op == Op::Or) {
      const Id first = surely(node[0], truth, standard);
      const Id second = surely(node[1], truth, standard);
      return (node.op == Op::And) == truth ? out.both(first, second) : either(first, second);
    }
    const Id has_truth = truth ? mapped(condition) : out.negate(mapped(condition));
    const bool orders_reals =
        (node.op == Op::Less || node.op == Op::LessEqual) && in[node[0]].type == Type::Real;
    if (standard == Standard::Check && node.op != Op::Constant) {
      if (!orders_reals) return out.boolean(false);
      return truth ? plainly_less(node[0], node[1]) : plainly_less(node[1], node[0]);
    }
    if (!orders_reals || (takes_exact_values(node[0]) && takes_exact_values(node[1]))) {
      return has_truth;
    }
    return out.both(has_truth, out.negate(out.equal(mapped(node[0]), mapped(node[1]))));
  }

  template <class Flag>
  Id flag_of_choice(const Node& select, const Flag& flag) {
    return either(out.both(surely(select[0], true, Standard::Branch), flag(select[1])),
                  out.both(surely(select[0], false, Standard::Branch), flag(select[2])));
  }

  Id is_literal_zero(Id id) {
    const Node& node = in[id];
    if (!has_literal_zero(in, id)) return out.boolean(false);
    if (node.op == Op::Select) {
      return flag_of_choice(node, [&](Id chosen) { return is_literal_zero(chosen); });
    }
    if (node.op == Op::Mul) return either(is_literal_zero(node[0]), is_literal_zero(node[1]));
    // An indicator is an integer that a comparison chose.
    if (node.op == Op::ToReal && in[node[0]].op == Op::Select) {
      return flag_of_choice(in[node[0]],
                            [&](Id chosen) { return out.equal(mapped(chosen), out.integer(0)); });
    }
    return out.equal(mapped(id), out.real(0));
  }

  Id is_literal(Id id) { return may_be_literal_[id] ? flags_[id] : out.boolean(false); }

  // Whether the value is infinite because a literal is.
  Id literal_flag(Id id) {
    const Node& node = in[id];
    if (node.op == Op::Constant || is_data(in, node)) {
      return out.equal(magnitude(mapped(id)), out.real(infinity));
    }
    if (node.op == Op::Log) return is_literal_zero(node[0]);
    if (node.op == Op::Load) return out.as_bool(out.load(flags_[node[0]], mapped(node[1])));
    if (node.op == Op::Select) {
      return flag_of_choice(node, [&](Id chosen) { return is_literal(chosen); });
    }
    if (node.op == Op::Max || node.op == Op::LogAddExp) {
      return out.both(is_literal(node[0]), is_literal(node[1]));
    }
    Id flag = out.boolean(false);
    for (const Id operand : carriers_of(node)) flag = either(flag, is_literal(operand));
    return flag;
  }

  // A buffer that a literal can reach has a second one, of flags.
  void follow_literals(Id id) {
    const Node& node = in[id];
    if (node.op == Op::Alloc && may_be_literal_[id]) {
      flags_[id] = out.alloc(Type::Int, mapped(node[0]), Fill::Zero);
    } else if (node.op == Op::Reserve && may_be_literal_[node[0]]) {
      out.copy(node, {flags_[node[0]], mapped(node[1])});
    } else if (node.op == Op::Store || node.op == Op::Accumulate) {
      if (!may_be_literal_[node[0]]) return;
      const Id flag = out.both(is_surely_here_, is_literal(node[2]));
      out.copy(node, {flags_[node[0]], mapped(node[1]), out.as_int(flag)});
      if (in[node[0]].op != Op::Argument || out.function().integer(flag) == 0) return;
      end_if(out.both(flag, out.negate(out.less(out.real(-infinity), mapped(node[2])))));
    } else if (may_be_literal_[id] && !is_buffer(node.op)) {
      flags_[id] = literal_flag(id);
    }
  }

  void end_if(Id is_edge) { out.check(out.negate(is_edge), at_edge); }

  void visit_check(const Node& check) {
    end_if(out.both(is_surely_here_, surely(check[0], false, Standard::Check)));
    // What follows a failure is computed from rubbish, and shows nothing.
    if (check.status() != implied) out.check(mapped(check[0]), Status::Rejected);
  }

  void visit_branch(Id id) {
    const Node& node = in[id];
    const auto visit_side = [&](bool truth) {
      const Scoped here(is_surely_here_,
                        out.both(is_surely_here_, surely(node[0], truth, Standard::Branch)));
      visit_region(truth ? node.body : node.otherwise);
    };
    open_copy(id);
    visit_side(true);
    out.open_otherwise();
    visit_side(false);
    out.close();
  }

  void visit(Id id) override {
    const Node& node = in[id];
    if (node.op == Op::Check) return visit_check(node);
    if (node.op == Op::If) return visit_branch(id);
    if (node.op == Op::Argument && !node.is_read_only) {
      // The target is now a local, which dies with all its terms unless the program reads it.
      map(id, out.slot(Type::Real));
      flags_[id] = out.slot(Type::Int);
      return;
    }
    copy(id);
    follow_literals(id);
  }

  std::vector<bool> may_be_literal_;
  std::vector<Id> flags_;
  // Whether no tie decided any branch around the node being visited.
  Id is_surely_here_ = out.boolean(true);
};

}  // namespace

Function find_edges(const Function& density) { return EdgeFinder(density).rewrite(); }

}  // namespace mixwell::lower
