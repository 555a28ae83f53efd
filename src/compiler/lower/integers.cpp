// What a loaded program knows of its integer parameters.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/lang/walk.hpp"
#include "compiler/lower/loaded_program.hpp"
#include "mixwell/error.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::lower {
namespace {

using numerics::infinity;

bool depends_on_parameters(const lang::Program& program, const lang::Expr& value) {
  std::set<const lang::Variable*> varying;
  const auto note = [&](const lang::Stmt& statement) {
    if (const auto* node = std::get_if<lang::stmt::Declare>(&statement.node)) {
      varying.insert(node->variable);
    }
  };
  for (const lang::Parameter& parameter : program.parameters) {
    lang::walk(parameter.constrain, note, [](const lang::Expr& /*value*/) {});
  }
  bool found = false;
  lang::walk(value, [&](const lang::Expr& part) { found |= varying.contains(root_of(part)); });
  return found;
}

}  // namespace

Value as_declared(Lowering& lowering, Value view, const std::string& name) {
  if (view.type.scalar != lang::Scalar::Int) return view;
  ir::Builder& out = lowering.out;
  const Tensor reals = view.tensors[0];
  const auto integer_at = [&out, reals](const Ids& at) {
    return out.apply(ir::Op::ToInt, {element_of(out, reals, at)});
  };
  for_each_index(out, reals.dims, false, [&](const Ids& at) {
    const Id real = element_of(out, reals, at);
    lowering.require(out.equal(real, out.apply(ir::Op::ToReal, {integer_at(at)})),
                     ir::Status::Rejected, [&] {
                       return std::vector<Lowering::MessagePart>{name + " holds ", real,
                                                                 ", but is declared as an int"};
                     });
  });
  view.tensors[0] = {.type = ir::Type::Int, .dims = reals.dims, .compute = integer_at};
  return view;
}

std::vector<Segment> LoadedProgram::segments() const {
  std::vector<Segment> segments;
  auto integer = integers_.begin();
  for (const SizedParameter& sized : parameters_) {
    Segment segment{sized.declared.variable->name, static_cast<std::size_t>(sized.offset),
                    static_cast<std::size_t>(element_count(sized.free))};
    if (sized.parameter->is_integer() && segment.size > 0) {
      ir::Range hull{infinity, -infinity};
      for (std::size_t k = 0; k < segment.size; ++k, ++integer) {
        hull = {std::min(hull.low, integer->lower), std::max(hull.high, integer->upper)};
      }
      segment.values = {std::max(hull.low, -0x1p31), std::min(hull.high, 0x1p31 - 1)};
    }
    segments.push_back(std::move(segment));
  }
  return segments;
}

// A bound that moves with other parameters gives way to the furthest that it can go.
std::vector<double> LoadedProgram::bounds(const lang::ExprPtr& bound, double absent) const {
  if (!bound) return {absent};
  if (depends_on_parameters(program_, *bound)) {
    Lowering lowering(completed({}));
    lowering.target = lowering.out.slot(ir::Type::Real);
    constrain_parameters(lowering);
    const Tensor tensor = lowering.evaluate(*bound).tensors[0];
    double furthest = absent;
    for_each_index(lowering.out, tensor.dims, false, [&](const Ids& at) {
      const ir::Range range = lowering.out[element_of(lowering.out, tensor, at)].range;
      furthest = absent < 0 ? range.low : range.high;
    });
    // Sums of unbounded integers have ranges near, but not at, the limits of 32 bits.
    return {std::abs(furthest) < 0x1p30 ? furthest : absent};
  }
  runtime::Machine machine = run_once([&](Lowering& lowering) {
    const Tensor tensor = copy_of(lowering.out, lowering.evaluate(*bound)).tensors[0];
    lowering.out.export_buffer(tensor.buffer, element_count(lowering.out, tensor.dims), 0);
  });
  std::vector<double> values;
  for (const ir::Word word : machine.exports[0])
    values.push_back(static_cast<double>(word.integer));
  return values;
}

void LoadedProgram::add_integers(const SizedParameter& sized) {
  const lang::Variable& variable = *sized.declared.variable;
  const auto count = static_cast<std::size_t>(element_count(sized.free));
  const auto for_each_element = [&](const lang::ExprPtr& bound, double absent) {
    std::vector<double> values = bounds(bound, absent);
    if (values.size() == 1) values.resize(count, double{values[0]});
    if (values.size() == count) return values;
    throw InputError(
        lang::located(variable.span, fmt::format("{} has {} elements, but its bound has {}",
                                                 variable.name, count, values.size())));
  };
  const std::vector<double> lower = for_each_element(sized.parameter->lower, -infinity);
  const std::vector<double> upper = for_each_element(sized.parameter->upper, infinity);
  for (std::size_t k = 0; k < count; ++k) {
    const auto first = static_cast<std::size_t>(sized.offset);
    integers_.push_back({first + k, lower[k], upper[k], first});
    if (lower[k] <= upper[k]) continue;
    throw InputError(lang::located(
        variable.span, fmt::format("{} can have no value: it must be at least {} and at most {}",
                                   variable.name, lower[k], upper[k])));
  }
}

}  // namespace mixwell::lower
