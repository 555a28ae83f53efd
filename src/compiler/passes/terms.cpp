#include "compiler/passes/terms.hpp"

#include <algorithm>
#include <cmath>

namespace mixwell::passes {
namespace {

using namespace ir;

class Expander {
 public:
  Expander(const Function& function, const Usage& usage, Id value)
      : function_(function), usage_(usage), region_(function[value].region) {}

  void expand(Id id, Summand outer, std::vector<Summand>& terms) const {
    const Node& node = function_[id];
    if (!is_open(id) || node.op == Op::Constant) {
      multiply(id, outer);
    } else if (node.op == Op::Add || node.op == Op::Sub || node.op == Op::Neg) {
      if (node.op != Op::Neg) expand(node[0], outer, terms);
      if (node.op != Op::Add) outer.constant = -outer.constant;
      expand(node.operands.back(), outer, terms);
      return;
    } else if (node.op == Op::Mul) {
      // Only one side is multiplied out, so that the number of terms cannot explode.
      const bool is_first_richer = richness(node[0]) >= richness(node[1]);
      multiply(node[is_first_richer ? 1 : 0], outer);
      expand(node[is_first_richer ? 0 : 1], outer, terms);
      return;
    } else if (node.op == Op::Scale && outer.factors.empty()) {
      outer.factors = node.operands;
      outer.is_guarded = true;
    } else {
      outer.factors.push_back(id);
    }
    terms.push_back(outer);
  }

 private:
  [[nodiscard]] bool is_open(Id id) const {
    return function_[id].region == region_ && usage_.users(id).size() == 1;
  }

  [[nodiscard]] int richness(Id id) const {
    const Node& node = function_[id];
    if (!is_open(id) || node.op == Op::Constant) return 0;
    if (node.op == Op::Add || node.op == Op::Sub) return 2;
    if (node.op == Op::Mul || node.op == Op::Neg)
      return std::max(richness(node[0]), richness(node.operands.back()));
    return 1;
  }

  void multiply(Id id, Summand& term) const {
    const double value = function_.real(id).value_or(0);
    if (std::isnormal(value * term.constant)) {
      term.constant *= value;
    } else {
      term.factors.push_back(id);
    }
  }

  const Function& function_;
  const Usage& usage_;
  RegionId region_;
};

}  // namespace

std::vector<Summand> terms_of(const Function& function, const Usage& usage, Id value) {
  std::vector<Summand> terms;
  Expander(function, usage, value).expand(value, {}, terms);
  return terms;
}

bool adds_to_sum(const Function& function, Id id) {
  const Node& node = function[id];
  return node.op == Op::Accumulate && function[node[0]].type == Type::Real &&
         function.buffer_size(node[0]) == 1;
}

Id emit_term(Builder& out, const Summand& term) {
  Id product = out.real(1);
  for (std::size_t k = term.factors.size(); k-- > 0;) {
    product = k == 0 && term.is_guarded ? out.apply(Op::Scale, {term.factors[k], product})
                                        : out.mul(term.factors[k], product);
  }
  return out.mul(product, out.real(term.constant));
}

Id emit_sum(Builder& out, const std::vector<Summand>& terms) {
  Id sum = out.real(0);
  for (auto first = terms.begin(); first != terms.end();) {
    // A factor that was multiplied into several terms is taken out again.
    const auto shares_factor = [&](const Summand& term) {
      return term.factors.size() > 1 && !term.is_guarded && term.factors[0] == first->factors[0];
    };
    const auto last = std::find_if_not(first, terms.end(), shares_factor);
    if (last - first < 2) {
      sum = out.add(sum, emit_term(out, *first++));
      continue;
    }
    std::vector<Summand> inner(first, last);
    for (Summand& term : inner) term.factors.erase(term.factors.begin());
    sum = out.add(sum, out.mul(first->factors[0], emit_sum(out, inner)));
    first = last;
  }
  return sum;
}

}  // namespace mixwell::passes
