#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "compiler/ir/decisions.hpp"
#include "compiler/ir/lanes.hpp"
#include "compiler/ir/propagate.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/passes/log_sums.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

// B(2k) / (2k), the coefficients of the asymptotic series of digamma.
constexpr std::array bernoulli_ratios{1.0 / 12,  -1.0 / 120,     1.0 / 252, -1.0 / 240,
                                      1.0 / 132, -691.0 / 32760, 1.0 / 12,  -3617.0 / 8160};
// From here on, that series and Stirling's are exact to the last place.
constexpr double least_asymptotic = 8;

// The reals whose last bit may decide how another is rounded to a whole number, or whether it
// equals a constant, as a ratio may equal one.
std::vector<bool> find_rounded(const Function& function, const Usage& usage) {
  const auto rounds = [&](Id id) {
    const Node& node = function[id];
    if (node.op != Op::Equal) return rounds_to_whole(node.op);
    return std::ranges::any_of(
        node.operands, [&](Id side) { return std::isnormal(function.real(side).value_or(0)); });
  };
  return reach(function, rounds, [&](Id id, const auto& add) {
    std::ranges::for_each(usage.writers(id), add);
    for (const Id operand : function[id].operands) {
      if (function[operand].type == Type::Real) add(operand);
    }
  });
}

class MathExpander : public Rewriter {
 public:
  MathExpander(const Function& source, const Context& context)
      : Rewriter(source),
        usage_(source),
        is_density_(context.is_density),
        is_for_device_(context.is_for_device) {}

 private:
  Id apply(Op op, Id x) { return out.apply(op, {x}); }
  Id inverse(Id x) { return out.div(out.real(1), x); }
  Id plus(Id x, double constant) { return out.add(x, out.real(constant)); }

  Id polynomial(std::span<const double> terms, Id x) {
    Id value = out.real(terms.back());
    for (std::size_t k = terms.size() - 1; k-- > 0;) value = plus(out.mul(value, x), terms[k]);
    return value;
  }

  // One exp serves both functions, at x and at -x, and their derivatives.
  Id logistic(Op op, Id x) {
    const Id small = apply(Op::Exp, out.neg(apply(Op::Abs, x)));
    const Id larger = inverse(plus(small, 1));
    const Id smaller = out.mul(small, larger);
    const Id is_positive = out.less(out.real(0), x);
    const Id probability = out.select(is_positive, larger, smaller);
    if (op == Op::InvLogit)
      return out.apply(Op::WithPartials, {probability, x, out.mul(larger, smaller)});
    const Id value = out.add(out.select(is_positive, x, out.real(0)), apply(Op::Log1p, small));
    return out.apply(Op::WithPartials, {value, x, probability});
  }

  Id log_sum_of_two(Id a, Id b) {
    const Id is_second = out.less(a, b);
    const Id larger = out.select(is_second, b, a);
    const Id ratio =
        apply(Op::Exp, out.sub(out.select(is_second, a, b), emit_shift(out, {larger})));
    const Id major = inverse(plus(ratio, 1));
    const Id minor = out.mul(ratio, major);
    return out.apply(Op::WithPartials,
                     {out.add(larger, apply(Op::Log1p, ratio)), a,
                      out.select(is_second, minor, major), b, out.select(is_second, major, minor)});
  }

  Id log_sum(const Ids& exponents) {
    const Id shift = emit_shift(out, exponents);
    const auto term = [&](Id exponent) { return apply(Op::Exp, out.sub(exponent, shift)); };
    Id total = out.real(0);
    for (const Id exponent : exponents) total = out.add(total, term(exponent));
    // The total is below one only when every term is zero.
    const Id share = inverse(out.select(out.less(total, out.real(1)), out.real(1), total));
    Ids operands{out.add(shift, apply(Op::Log, total))};
    for (const Id exponent : exponents)
      operands.insert(operands.end(), {exponent, out.mul(term(exponent), share)});
    return out.apply(Op::WithPartials, operands);
  }

  // For positive x: Stirling's series, after eight steps of the recurrence if x is small.
  Id log_gamma_series(Id x) {
    const Id is_small = out.less(x, out.real(least_asymptotic));
    // x (x + 1) ... (x + 7) in pairs, each x (x + 7) plus a constant.
    const Id base = out.mul(x, plus(x, 7));
    const Id product =
        out.mul(out.mul(base, plus(base, 6)), out.mul(plus(base, 10), plus(base, 12)));
    const Id slope =
        out.mul(polynomial(std::array{720.0, 504.0, 84.0, 4.0}, base), plus(out.add(x, x), 7));
    const Id steps = out.select(is_small, product, out.real(1));
    const Id z = out.select(is_small, plus(x, least_asymptotic), x);

    std::array<double, bernoulli_ratios.size()> stirling = bernoulli_ratios;
    for (std::size_t k = 0; k < stirling.size(); ++k) stirling[k] /= 2 * static_cast<double>(k) + 1;
    const Id log_z = apply(Op::Log, z);
    const Id over_z = inverse(z);
    const Id over_square = apply(Op::Square, over_z);
    Id value = out.sub(out.mul(plus(z, -0.5), log_z), z);
    value = out.add(value, plus(out.mul(polynomial(stirling, over_square), over_z),
                                0.5 * std::log(2 * std::numbers::pi)));
    Id digamma = out.sub(log_z, out.mul(over_z, out.real(0.5)));
    digamma = out.sub(digamma, out.mul(polynomial(bernoulli_ratios, over_square), over_square));
    digamma = out.sub(digamma, out.select(is_small, out.div(slope, steps), out.real(0)));
    return out.apply(Op::WithPartials, {out.sub(value, apply(Op::Log, steps)), x, digamma});
  }

  // Takes the quick form where it holds, and the library's in any other lane.
  template <class Quick>
  Id quick_where(Id holds, const Quick& quick, Id id) {
    const Id slot = out.alloc(Type::Real, out.integer(1), Fill::Zero);
    out.open(Op::If, holds);
    out.store(slot, quick());
    out.open_otherwise();
    out.store(slot, out.copy(in[id], mapped_operands(id)));
    out.close();
    return out.load(slot);
  }

  Id is_ordinary(Id x) {
    return out.both(out.less(out.real(1e-300), x), out.less(x, out.real(1e300)));
  }

  Id expand(Id id) {
    const Node& node = in[id];
    if (!is_pure(node.op) || node.type != Type::Real || node.operands.empty()) return none;
    // 49 * (1 / 49.0) is just below one.
    const bool is_whole_ratio =
        node.op == Op::Div && in[node[0]].op == Op::ToReal && in.real(node[1]);
    if (is_whole_ratio || (is_rounded_[id] && (node.op == Op::Div || node.op == Op::Pow)))
      return none;
    const Id x = mapped(node[0]);
    switch (node.op) {
      case Op::InvLogit:
      case Op::Log1pExp:
        return logistic(node.op, x);
      case Op::LogAddExp: {
        const Ids exponents = mapped(exponents_of(in, usage_, id));
        return exponents.size() == 2 ? log_sum_of_two(x, exponents[1]) : log_sum(exponents);
      }
      case Op::Div: {
        // The reciprocal can leave the loop, and the derivative needs it anyway.
        const double constant = in.real(node[1]).value_or(1);
        if (!is_density_ || in.real(node[0]) == 1.0 || !std::isnormal(constant) ||
            !std::isnormal(1 / constant))
          return none;
        return out.mul(x, inverse(mapped(node[1])));
      }
      case Op::Lgamma:
        if (!is_density_ || (is_for_device_ ? in.parent(id) : loop_with_lanes(in, id)) == none)
          return none;
        return quick_where(is_ordinary(x), [&] { return log_gamma_series(x); }, id);
      case Op::Pow: {
        // The logarithm of a base that does not change leaves the loop.
        if (!is_density_ || out.invariant_region({x}) == out.current()) return none;
        const Id exponent = mapped(node[1]);
        return quick_where(
            is_ordinary(x), [&] { return apply(Op::Exp, out.mul(exponent, apply(Op::Log, x))); },
            id);
      }
      default:
        return none;
    }
  }

  void visit(Id id) override {
    if (const Id expanded = expand(id); expanded != none) {
      map(id, expanded);
    } else {
      copy(id);
    }
  }

  Usage usage_;
  std::vector<bool> is_rounded_ = find_rounded(in, usage_);
  bool is_density_;
  bool is_for_device_;
};

}  // namespace

Function expand_math(const Function& function, const Context& context) {
  return MathExpander(function, context).rewrite();
}

}  // namespace mixwell::passes
