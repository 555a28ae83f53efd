#include "compiler/passes/gaps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace mixwell::passes {
namespace {

using namespace ir;
using Kind = GapForm::Kind;
using Sign = GapForm::Sign;

// A loop that adds a constant to a variable would otherwise give it endless bounds.
constexpr std::size_t most_gaps_of_one_value = 8;
// Exactness may cost work in proportion to the parameters, but never to the rows of the data.
constexpr double runs_for_each_coordinate = 2;
constexpr double free_runs = 64;

Sign sign_at(const Gap& gap, double value) {
  const long double distance = gap.side * (value - gap.bound);
  return distance > 0 ? Sign::Positive : distance == 0 ? Sign::NotNegative : Sign::Unknown;
}

GapForm data_between(const Gap& gap, double low, double high) {
  return {.gap = gap, .kind = Kind::Data, .sign = std::min(sign_at(gap, low), sign_at(gap, high))};
}

GapForm opaque(const Gap& gap, Sign sign = Sign::Unknown) { return {.gap = gap, .sign = sign}; }

bool is_from_zero(const Gap& gap) { return gap.bound == 0 && gap.side > 0; }

}  // namespace

Gaps::Gaps(const Function& function, const Usage& usage)
    : function_(function), usage_(usage), most_runs_(free_runs) {
  for (const Id id : function.in(root)) {
    if (function[id].op != Op::Argument || !function[id].is_immutable_buffer()) continue;
    most_runs_ +=
        runs_for_each_coordinate * static_cast<double>(function.buffer_size(id).value_or(0));
  }
}

std::size_t Gaps::find(const Gap& gap) {
  const auto [place, is_new] = positions_.try_emplace(gap, forms_.size());
  if (is_new) forms_.push_back({gap});
  return place->second;
}

std::vector<std::size_t> Gaps::of(Id id) const {
  std::vector<std::size_t> forms;
  const Gap least{id, -std::numeric_limits<long double>::infinity(), -1};
  for (auto place = positions_.lower_bound(least);
       place != positions_.end() && place->first.id == id; ++place) {
    forms.push_back(place->second);
  }
  return forms;
}

bool Gaps::is_affordable(Id id) const { return expected_runs(function_, id) <= most_runs_; }

// The node is x plus, minus, times or over a constant, or a constant minus x.
GapForm Gaps::expand_affine(const Gap& gap) {
  const Node& node = function_[gap.id];
  const bool is_first = function_.real(node[0]).has_value();
  const long double constant = function_.real(node[is_first ? 0 : 1]).value_or(0);
  Gap inner{node[is_first ? 1 : 0], gap.bound, gap.side};
  long double scale = 1;
  if (node.op == Op::Mul || node.op == Op::Div) {
    scale = node.op == Op::Mul ? constant : 1 / constant;
    inner.bound = node.op == Op::Mul ? gap.bound / constant : gap.bound * constant;
  } else {
    const long double shift = node.op == Op::Sub && !is_first ? -constant : constant;
    inner.bound -= shift;
    // A guard such as the last term of 1 - p + 1e-300 must not be lost.
    if (std::abs(inner.bound + shift - gap.bound) > std::abs(gap.bound) / 1024) return opaque(gap);
    if (node.op == Op::Sub && is_first) {
      scale = -1;
      inner.bound = -inner.bound;
    }
  }
  if (!std::isfinite(inner.bound) || !std::isnormal(static_cast<double>(scale))) return opaque(gap);
  if (scale < 0) inner.side = -inner.side;
  return {gap, Kind::Product, static_cast<double>(std::abs(scale)), {{find(inner)}}};
}

GapForm Gaps::expand_product(const Gap& gap) {
  const Node& node = function_[gap.id];
  const auto power_of_operand = [&](double power, Id exponent = none) {
    return GapForm{gap, Kind::Product, 1, {{find({node[0]}), power, exponent}}, true};
  };
  switch (node.op) {
    case Op::Add:
      return {gap, Kind::Sum, 1, {{find({node[0]})}, {find({node[1]})}}};
    case Op::Mul:
      return {gap, Kind::Product, 1, {{find({node[0]})}, {find({node[1]})}}};
    case Op::Div:
      return {gap, Kind::Product, 1, {{find({node[0]})}, {find({node[1]}), -1}}};
    case Op::Abs:
      return power_of_operand(1);
    case Op::Square:
      return power_of_operand(2);
    case Op::Sqrt:
      return power_of_operand(0.5);
    case Op::Pow:
      return power_of_operand(1, node[1]);
    default:
      return opaque(gap);
  }
}

GapForm Gaps::expand_buffer(const Gap& gap) {
  const Node& buffer = function_[gap.id];
  if (buffer.op == Op::Table) {
    GapForm form{.gap = gap, .kind = Kind::Data};
    for (const Word word : buffer.get<Table>().values) {
      form.sign = std::min(form.sign, sign_at(gap, word.real));
      if (form.sign == Sign::Unknown) break;
    }
    return form;
  }
  if (buffer.op != Op::Alloc) return opaque(gap);
  GapForm form{.gap = gap, .kind = Kind::Buffer};
  if (buffer.fill == Fill::Zero) form.sign = sign_at(gap, 0);
  for (const Id writer : usage_.writers(gap.id)) {
    const Node& write = function_[writer];
    if (write.op == Op::Reserve && buffer.fill != Fill::Zero) continue;
    if (write.op != Op::Store && !(write.op == Op::Accumulate && is_from_zero(gap))) {
      return opaque(gap);
    }
    if (write.op == Op::Accumulate) form.kind = Kind::Sum;
    if (function_.buffer_size(gap.id) != 1 && !is_affordable(writer)) form.can_expand = false;
    form.parts.push_back({find({write[2], gap.bound, gap.side})});
  }
  return form;
}

GapForm Gaps::expand(const Gap& gap) {
  const Node& node = function_[gap.id];
  const auto same_gap_of = [&](Id id) { return GapForm::Part{find({id, gap.bound, gap.side})}; };
  if (is_buffer(node.op)) return expand_buffer(gap);
  switch (node.op) {
    case Op::Constant:
      return data_between(gap, *function_.real(gap.id), *function_.real(gap.id));
    case Op::ToReal:
      return data_between(gap, function_[node[0]].range.low, function_[node[0]].range.high);
    case Op::Exp:
      if (is_from_zero(gap)) return {.gap = gap, .kind = Kind::Exponential, .has_source = true};
      return opaque(gap, gap.side > 0 ? sign_at(gap, 0) : Sign::Unknown);
    case Op::InvLogit:
      if ((is_from_zero(gap) || (gap.bound == 1 && gap.side < 0)) && is_affordable(gap.id)) {
        return {.gap = gap, .kind = Kind::Logistic, .has_source = true};
      }
      return opaque(gap, data_between(gap, 0, 1).sign);
    case Op::Neg:
      return {gap, Kind::Product, 1, {{find({node[0], -gap.bound, -gap.side})}}};
    case Op::Select:
      return {gap, Kind::Choice, 1, {same_gap_of(node[1]), same_gap_of(node[2])}};
    case Op::Load:
      return {gap, Kind::Element, 1, {same_gap_of(node[0])}};
    case Op::Square:
      if (gap.bound != 1 || gap.side > 0) break;
      return {gap, Kind::Product, 1, {{find({node[0], 1, -1})}, {find({node[0], -1, 1})}}};
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Div:
      if (function_.real(node[1]) || (node.op != Op::Div && function_.real(node[0]))) {
        return expand_affine(gap);
      }
      break;
    default:
      break;
  }
  return is_from_zero(gap) ? expand_product(gap) : opaque(gap);
}

Sign Gaps::sign_of(const GapForm& form) const {
  Sign sign = form.sign;
  for (const GapForm::Part& part : form.parts) {
    const Sign inner = forms_[part.form].sign;
    // One over zero is positive.
    if (part.power > 0 || inner == Sign::Unknown) sign = std::min(sign, inner);
  }
  return sign;
}

bool Gaps::can_expand(const GapForm& form) const {
  if (form.kind == Kind::Exponential || form.kind == Kind::Logistic) return true;
  if (!form.can_expand || form.kind == Kind::Sum) return false;
  const auto count = [&](const auto& holds) {
    return std::ranges::count_if(
        form.parts, [&](const GapForm::Part& part) { return holds(forms_[part.form]); });
  };
  if (count([](const GapForm& part) { return part.can_expand; }) == 0) return false;
  if (form.kind != Kind::Product) {
    // Taking a log early, for each alternative, could cost far more than taking it once.
    return count([&](const GapForm& part) {
             const bool is_data =
                 part.kind == Kind::Data ||
                 (part.kind == Kind::Element && forms_[part.parts[0].form].kind == Kind::Data);
             return !part.can_expand && !is_data;
           }) == 0;
  }
  // The log of a negative factor is NaN, which is right only if the product is negative too.
  const auto unknown = count([](const GapForm& part) { return part.sign == Sign::Unknown; });
  const auto positive = count([](const GapForm& part) { return part.sign == Sign::Positive; });
  return unknown == 0 || (!form.hides_sign && positive + 1 == std::ssize(form.parts));
}

void Gaps::solve() {
  for (std::size_t k = 0; k < forms_.size(); ++k) {
    const Gap gap = forms_[k].gap;
    GapForm form = of(gap.id).size() > most_gaps_of_one_value ? opaque(gap) : expand(gap);
    forms_[k] = std::move(form);
  }
  // Loops make cycles, so each fact is assumed until it fails; a source must be shown.
  std::vector<std::size_t> order(forms_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t k) { return usage_.position(forms_[k].gap.id); });
  const auto settle = [&](const auto& update) {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (const std::size_t k : order) has_changed = update(forms_[k]) || has_changed;
    }
  };
  const auto assign = [](auto& fact, auto value) { return std::exchange(fact, value) != value; };
  settle([&](GapForm& form) { return assign(form.sign, sign_of(form)); });
  settle([&](GapForm& form) { return assign(form.can_expand, can_expand(form)); });
  settle([&](GapForm& form) {
    const auto is_exact = [&](const GapForm::Part& part) { return forms_[part.form].is_exact(); };
    return assign(form.has_source, form.has_source || std::ranges::any_of(form.parts, is_exact));
  });
}

}  // namespace mixwell::passes
