#include "compiler/ir/linear.hpp"

#include <algorithm>

namespace mixwell::ir {
namespace {

// Arithmetic that is about to fail its overflow check may wrap.
std::int64_t wrapping_product(std::int64_t a, std::int64_t b) {
  return evaluate(Op::Mul, Type::Int, {.integer = a}, {.integer = b}, {}).integer;
}

double upper_bound(const Function& function, Linear form) {
  auto bound = static_cast<double>(form.constant);
  for (const auto& [id, factor] : form.terms) {
    const Range range = function[id].range;
    bound += static_cast<double>(factor) * (factor > 0 ? range.high : range.low);
  }
  for (std::size_t k = form.terms.size(); k-- > 0;) {
    const auto [id, factor] = form.terms[k];
    const Node& node = function[id];
    if (node.op != Op::For || factor < 0 || function.integer(node[0])) continue;
    form.add_term(id, -factor);
    form.add(function, node[0], factor);
    form.constant -= factor;
    return std::min(bound, upper_bound(function, form));
  }
  return bound;
}

Range range_at_any_step(const Function& function, Id id) {
  const Node& node = function[id];
  if (node.op != Op::Add && node.op != Op::Mul) return node.range;
  const Range a = range_at_any_step(function, node[0]);
  const Range b = range_at_any_step(function, node[1]);
  return node.op == Op::Add ? Range{a.low + b.low, a.high + b.high} : product_range(a, b);
}

bool holds(const Function& function, Id buffer, Range range) {
  const std::int64_t size = function.buffer_size(buffer).value_or(0);
  return range.low >= 0 && range.high < static_cast<double>(size);
}

}  // namespace

void Linear::add(const Function& function, Id id, std::int64_t factor) {
  const Node& node = function[id];
  if (node.op == Op::Constant) {
    constant += wrapping_product(factor, node.value().integer);
  } else if (node.op == Op::Add) {
    add(function, node[0], factor);
    add(function, node[1], factor);
  } else if (node.op == Op::Mul && function[node[1]].op == Op::Constant) {
    add(function, node[0], wrapping_product(factor, function[node[1]].value().integer));
  } else {
    add_term(id, factor);
  }
}

void Linear::add_term(Id id, std::int64_t factor) {
  const auto place =
      std::find_if(terms.begin(), terms.end(), [&](const Multiple& term) { return term.id >= id; });
  if (place == terms.end() || place->id != id) {
    if (factor != 0) terms.insert(place, {id, factor});
  } else if ((place->factor += factor) == 0) {
    terms.erase(place);
  }
}

std::int64_t Linear::factor_of(Id id) const {
  for (const Multiple& term : terms) {
    if (term.id == id) return term.factor;
  }
  return 0;
}

Range Linear::range(const Function& function) const {
  Linear negated = *this;
  negated.constant = -constant;
  for (Multiple& term : negated.terms) term.factor = -term.factor;
  return {-upper_bound(function, negated), upper_bound(function, *this)};
}

Range product_range(Range a, Range b) {
  const auto [low, high] =
      std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

Range difference_range(const Function& function, Id a, Id b) {
  Linear difference(function, a);
  difference.add(function, b, -1);
  return difference.range(function);
}

bool is_in_bounds(const Function& function, Id buffer, Id index) {
  return holds(function, buffer, function[index].range);
}

bool is_in_bounds_at_any_step(const Function& function, Id buffer, Id index) {
  return holds(function, buffer, range_at_any_step(function, index));
}

}  // namespace mixwell::ir
