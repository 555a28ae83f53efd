// A switch is an operation that is not smooth, on a quantity that moves with the time or the state.
// A smooth function of the time can also hide a narrow feature, but only where the argument of a
// steep function turns or passes zero; those places are reported as landmarks.

#include "compiler/lower/switches.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

#include "compiler/autodiff/partials.hpp"
#include "compiler/ir/propagate.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/lower/callback_arguments.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::lower {
namespace {

using namespace ir;
using namespace callback_arguments;
using Kind = runtime::Switch::Kind;

using numerics::infinity;
constexpr std::int64_t words_per_switch = sizeof(runtime::Switch) / sizeof(double);
// Of the terms of a quantity: what rounding may make of it, where they cancel.
constexpr double rounding_error = 1e-14;

bool is_rounding(Op op) { return (op >= Op::Floor && op <= Op::Trunc) || op == Op::ToInt; }
bool is_comparison(Op op) { return op == Op::Less || op == Op::LessEqual || op == Op::Equal; }
bool is_kink(Op op) { return op == Op::Abs || op == Op::Min || op == Op::Max; }
bool is_remainder(const Node& node) {
  return node.op == Op::External &&
         node.get<runtime::ScalarFunction>().name == "truncated_remainder";
}
bool is_switching(const Node& node) {
  return is_rounding(node.op) || is_comparison(node.op) || is_kink(node.op) || is_remainder(node);
}

// Changes only while its argument is near zero.
bool is_sigmoid(Op op) {
  return op == Op::Tanh || op == Op::InvLogit || op == Op::Erf || op == Op::Erfc ||
         op == Op::Atan || op == Op::Log1pExp;
}

// The operands that an operation may magnify, so that it peaks sharply where they turn.
Ids magnified_operands(const Node& node) {
  if (node.op == Op::Div && node.type == Type::Real) return {node[1]};
  return node.op == Op::Exp || node.op == Op::Expm1 || node.op == Op::Pow ? node.operands : Ids{};
}

// A comparison that only guards a rejection is no switch. Checks of indices and sizes stay.
class Silencer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void visit(Id id) override {
    const Node& node = in[id];
    const bool rejects = node.op == Op::Check && node.status() == Status::Rejected;
    if (!rejects && node.op != Op::Write && node.op != Op::Print) copy(id);
  }
};

// What changes continuously with the time and with the state.
struct Motion {
  explicit Motion(const Function& source)
      : function(source),
        usage(source),
        with_time(moving_with(kTime)),
        with_state(moving_with(kState)),
        is_magnified(find_magnified()),
        may_turn(find_turning()) {}

  [[nodiscard]] bool moves(Id id) const { return with_time[id] || with_state[id]; }
  [[nodiscard]] bool is_scheduled(Id id) const { return with_time[id] && !with_state[id]; }
  [[nodiscard]] bool has_moving_operand(const Node& node) const {
    return std::ranges::any_of(node.operands, [&](Id operand) { return moves(operand); });
  }

  [[nodiscard]] std::vector<bool> moving_with(Position argument) const {
    const auto is_seed = [&](Id id) { return function.is_argument(id, argument); };
    return propagate(function, usage, is_seed, [&](Id id, Id user) {
      const Node& node = function[user];
      if (node.op == Op::WithPartials) return node[0] == id;
      return node.type != Type::Bool && node.type != Type::Int && !is_rounding(node.op);
    });
  }

  [[nodiscard]] std::vector<bool> find_magnified() const {
    const auto is_steep = [&](Id id) {
      return std::ranges::any_of(usage.users(id), [&](Id user) {
        const Node& node = function[user];
        return is_switching(node) || is_sigmoid(node.op) ||
               std::ranges::count(magnified_operands(node), id) > 0;
      });
    };
    return reach(function, is_steep, [&](Id id, const auto& add) {
      for (const Id operand : function[id].operands) add(moves(operand) ? operand : none);
      for (const Id writer : usage.writers(id)) add(writer);
    });
  }

  // All but what is sure to be a straight line between switches.
  [[nodiscard]] std::vector<bool> find_turning() const {
    const auto bends = [&](Id id) {
      const Node& node = function[id];
      if (!with_time[id] || !is_pure(node.op) || is_switching(node)) return false;
      if (node.op == Op::Mul) return moves(node[0]) && moves(node[1]);
      if (node.op == Op::Div) return moves(node[1]);
      return node.op != Op::Add && node.op != Op::Sub && node.op != Op::Neg &&
             node.op != Op::Select && node.op != Op::WithPartials;
    };
    return propagate(function, usage, bends, [&](Id /*id*/, Id user) { return moves(user); });
  }

  [[nodiscard]] bool is_opaque(Id id) const { return function[id].op == Op::Call && moves(id); }
  // A ratio of polynomials in the state is gentle, unless it divides by a square.
  [[nodiscard]] bool may_pulse(Id id) const {
    const Op op = function[id].op;
    if (with_time[id]) return op == Op::Load;
    return is_opaque(id) || (with_state[id] && (is_sigmoid(op) || op == Op::Exp || op == Op::Pow ||
                                                (op == Op::Square && is_magnified[id])));
  }

  const Function& function;
  Usage usage;
  std::vector<bool> with_time, with_state, is_magnified, may_turn;
};

// Copies the function with each switch taking its outcome from the caller, if that holds it.
class SwitchWriter : public Rewriter {
 public:
  enum class Product : std::uint8_t { Report, Quantity };

  SwitchWriter(const Motion& motion, Product product)
      : Rewriter(motion.function), motion_(motion), product_(product), rates_(in.nodes.size()) {}

  [[nodiscard]] bool has_switches() const { return has_switches_; }

  Function write() {
    const Id limits = out.argument_of_size(kLimits, 2, true);
    const auto limit = [&](int k) {
      return out.apply(Op::ToInt, {out.load(limits, out.integer(k))});
    };
    capacity_ = out.apply(Op::Max, {limit(0), out.integer(1)});
    held_ = limit(1);
    outcomes_ = out.argument(kOutcomes, capacity_, true);
    switches_ = out.argument(kSwitches, out.mul(capacity_, out.integer(words_per_switch)), false);
    sum_ = out.argument_of_size(kSum, 1, false);
    counter_ = out.slot(Type::Int);
    visit_region(root);
    if (product_ == Product::Report)
      out.accumulate(sum_, out.apply(Op::ToReal, {out.load(counter_)}));
    return out.finish();
  }

 private:
  // The switch that is being written.
  struct Site {
    Kind kind;
    bool follows_state;
    Id position, place;
    Id own, held;  // the outcome that it has, and that which it takes
  };

  Site open_site(Id id, Kind kind, Id outcome) {
    has_switches_ = true;
    const Id position = out.load(counter_);
    out.store(counter_, out.add(position, out.integer(1)));
    const Id place = out.apply(Op::Min, {position, out.sub(capacity_, out.integer(1))});
    const bool follows_state =
        std::ranges::any_of(in[id].operands, [&](Id x) { return motion_.with_state[x]; });
    const Id held = out.select(out.less(position, held_), out.load(outcomes_, place), outcome);
    return {kind, follows_state && kind == Kind::Jump, position, place, outcome, held};
  }

  Id size_of_terms(Id value, int depth = 4) {
    const Node node = out[value];
    if (depth == 0 || (node.op != Op::Add && node.op != Op::Sub))
      return out.apply(Op::Abs, {value});
    const Id first = size_of_terms(node[0], depth - 1);
    return out.add(first, size_of_terms(node[1], depth - 1));
  }

  void close_site(const Site& site, Id quantity, Id below, Id above) {
    if (product_ == Product::Quantity) {
      if (site.kind != Kind::Jump) return;
      out.when(out.equal(site.position, held_), [&] { out.accumulate(sum_, quantity); });
      return;
    }
    // A time is exact. Anything else has not left its outcome until it is clear of rounding errors.
    Id slack = out.real(site.kind == Kind::Jump ? 0 : std::numeric_limits<double>::min());
    if (site.follows_state || site.kind == Kind::Crest)
      slack = out.add(slack, out.mul(size_of_terms(quantity), out.real(rounding_error)));
    Id index = out.mul(site.place, out.integer(words_per_switch));
    for (const Id field : {site.own, out.add(below, slack), out.add(above, slack),
                           out.real(static_cast<int>(site.kind)), out.real(site.follows_state)}) {
      out.store(switches_, index, field);
      index = out.add(index, out.integer(1));
    }
  }

  Id as_real(Id condition) { return out.select(condition, out.real(1), out.real(0)); }

  // Each of these three gives the outcome that the switch takes. Here it is whether `condition`
  // holds, as it does where the quantity is positive.
  Id watch_side(Id id, Kind kind, Id condition, Id quantity) {
    const Site site = open_site(id, kind, as_real(condition));
    const Id holds = out.less(out.real(0), site.held);
    close_site(site, quantity, out.select(holds, quantity, out.neg(quantity)), out.real(infinity));
    return holds;
  }

  Id sign_of(Id x) {
    return out.select(out.less(x, out.real(0)), out.real(-1), as_real(out.less(out.real(0), x)));
  }

  Id watch_sign(Id id, Kind kind, Id quantity) {
    const Site site = open_site(id, kind, sign_of(quantity));
    const Id opposite = out.neg(quantity);
    close_site(site, quantity, out.select(out.less(site.held, out.real(0)), opposite, quantity),
               out.select(out.equal(site.held, out.real(0)), opposite, out.real(infinity)));
    return site.held;
  }

  Id watch_rounding(Id id, Kind kind, Op op, Id quantity) {
    const Site site = open_site(id, kind, out.apply(op, {quantity}));
    Id under = out.real(op == Op::Floor ? 0 : op == Op::Ceil ? 1 : 0.5);
    Id over = out.sub(out.real(1), under);
    if (op == Op::Trunc) {
      under = as_real(out.less_equal(site.held, out.real(0)));
      over = as_real(out.less_equal(out.real(0), site.held));
    }
    close_site(site, quantity, out.sub(quantity, out.sub(site.held, under)),
               out.sub(out.add(site.held, over), quantity));
    return site.held;
  }

  Id hold_comparison(Id id, Id a, Id b) {
    const Op op = in[id].op;
    const Id own = out.apply(op, {a, b}), excess = out.sub(b, a);
    const auto is_infinite = [&](Id x) { return std::isinf(out.function().real(x).value_or(0)); };
    if (a == b || is_infinite(a) || is_infinite(b)) return own;
    if (op != Op::Equal) return watch_side(id, Kind::Jump, own, excess);
    const Id sign = watch_sign(id, Kind::Jump, excess);
    return out.select(out.equal(sign, sign_of(excess)), own, out.equal(sign, out.real(0)));
  }

  // The greater of two values, or the lesser.
  Id hold_choice(Id id, Id a, Id b, Id rate_of_a, Id rate_of_b) {
    const auto [low, high] = in[id].op == Op::Min ? std::pair{b, a} : std::pair{a, b};
    const Id own = out.apply(Op::Or, {out.less(low, high), out.negate(out.equal(a, a))});
    const Id takes_second = watch_side(id, Kind::Jump, own, out.sub(high, low));
    rates_[id] = out.select(takes_second, rate_of_b, rate_of_a);
    return out.select(takes_second, b, a);
  }

  Id hold(Id id) {
    const Node& node = in[id];
    const Id a = mapped(node[0]), b = mapped(node.operands.back());
    if (is_comparison(node.op)) return hold_comparison(id, a, b);
    if (node.op == Op::Abs)
      return hold_choice(id, a, out.neg(a), rate(node[0]), out.neg(rate(node[0])));
    if (is_kink(node.op)) return hold_choice(id, a, b, rate(node[0]), rate(node[1]));
    if (node.op == Op::ToInt)
      return out.apply(Op::ToInt, {watch_rounding(id, Kind::Jump, Op::Trunc, a)});
    if (is_rounding(node.op)) return watch_rounding(id, Kind::Jump, node.op, a);
    const Id periods = watch_rounding(id, Kind::Jump, Op::Trunc, out.div(a, b));
    return out.sub(a, out.apply(Op::Scale, {periods, b}));
  }

  // The derivative by the time, or for a buffer, a buffer of them.
  Id rate(Id id) { return rates_[id] == none ? out.real(0) : rates_[id]; }

  Id rate_of_operation(Id id) {
    const Node& node = in[id];
    if (node.op == Op::Select) return out.select(mapped(node[0]), rate(node[1]), rate(node[2]));
    // The prelude wraps these in their partials.
    if (node.op == Op::External || node.op == Op::Tetragamma) return none;
    const bool has_partials = node.op == Op::WithPartials;
    Id total = out.real(0);
    for (std::size_t k = has_partials ? 1 : 0; k < node.operands.size();
         k += has_partials ? 2 : 1) {
      if (rates_[node[k]] == none) continue;
      const Id partial = autodiff::partial(out, in, id, k, [&](Id value) { return mapped(value); });
      total = out.add(total, out.apply(Op::Scale, {rate(node[k]), partial}));
    }
    return total;
  }

  void follow_rate(Id id) {
    const Node& node = in[id];
    if (is_pure(node.op)) {
      rates_[id] = rate_of_operation(id);
    } else if (node.op == Op::Alloc) {
      rates_[id] = out.alloc(Type::Real, mapped(node[0]), Fill::Zero);
    } else if (node.op == Op::Load && in.is_argument(node[0], kTime)) {
      // After the time comes an integrand's distance to its limit, which falls as that rises.
      rates_[id] = out.real(in.integer(node[1]) == 0 ? 1 : -1);
    } else if (node.op == Op::Load || node.op == Op::Reserve) {
      if (rates_[node[0]] != none) rates_[id] = out.copy(node, {rates_[node[0]], mapped(node[1])});
    } else if (is_access(node.op) && rates_[node[0]] != none) {
      out.copy(node, {rates_[node[0]], mapped(node[1]), rate(node[2])});
    }
  }

  void mark_landmarks(Id id) {
    const Node& node = in[id];
    for (const Id operand : magnified_operands(node)) {
      if (motion_.is_scheduled(operand) && motion_.may_turn[operand])
        watch_sign(id, Kind::Crest, rate(operand));
    }
    if (!is_pure(node.op) || !motion_.is_scheduled(id)) return;
    const Id x = mapped(node[0]);
    const bool bends = node.op == Op::Square || node.op == Op::Exp;
    if (is_sigmoid(node.op) || (bends && motion_.is_magnified[id])) {
      watch_sign(id, Kind::Landmark, x);
    } else if ((node.op == Op::Sin || node.op == Op::Cos) && motion_.is_magnified[id]) {
      watch_rounding(id, Kind::Landmark, node.op == Op::Sin ? Op::Round : Op::Floor,
                     out.mul(x, out.real(std::numbers::inv_pi)));
    }
  }

  void visit(Id id) override {
    const Node& node = in[id];
    const bool is_input = std::ranges::any_of(std::array{kInputs, kTime, kState},
                                              [&](int at) { return in.is_argument(id, at); });
    if (product_ == Product::Quantity && is_input) {
      map(id, out.argument(kPoint, mapped(node[0]), true));
    } else if (is_switching(node) && motion_.has_moving_operand(node)) {
      map(id, hold(id));
    } else {
      copy(id);
      // A store changes the rates in its buffer even if its value stands still.
      const bool writes =
          node.op == Op::Store || node.op == Op::Accumulate || node.op == Op::Reserve;
      if (motion_.is_scheduled(writes ? node[0] : id)) follow_rate(id);
      mark_landmarks(id);
    }
  }

  const Motion& motion_;
  Product product_;
  std::vector<Id> rates_;
  bool has_switches_ = false;
  Id capacity_ = none, held_ = none, counter_ = none;
  Id outcomes_ = none, switches_ = none, sum_ = none;
};

}  // namespace

Inspector find_switches(const Function& function) {
  const Function silent = Silencer(function).rewrite();
  const Motion motion(silent);
  SwitchWriter writer(motion, SwitchWriter::Product::Report);
  Function report = writer.write();
  const runtime::Traits traits{
      .has_switches = writer.has_switches(),
      .may_pulse = silent.any_inside(none, [&](Id id) { return motion.may_pulse(id); }),
      .is_opaque = silent.any_inside(none, [&](Id id) { return motion.is_opaque(id); })};
  if (!traits.has_switches) return {traits};
  return {traits, std::move(report), SwitchWriter(motion, SwitchWriter::Product::Quantity).write()};
}

}  // namespace mixwell::lower
