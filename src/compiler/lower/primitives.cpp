// Functions that the prelude declares without a body.

#include <algorithm>
#include <limits>
#include <map>
#include <string_view>

#include "compiler/lower/lowering.hpp"

namespace mixwell::lower {

using ir::none;
using ir::Op;
using ir::Status;

namespace {

const std::map<std::string_view, Op>& operations() {
  static const std::map<std::string_view, Op> table = [] {
    std::map<std::string_view, Op> named{
        {"add", Op::Add},
        {"subtract", Op::Sub},
        {"multiply", Op::Mul},
        {"divide", Op::Div},
        {"modulus", Op::Mod},
        {"minus", Op::Neg},
        {"min", Op::Min},
        {"max", Op::Max},
        {"fmin", Op::Min},
        {"fmax", Op::Max},
        {"truncate_to_int", Op::ToInt},
    };
    for (auto op = static_cast<int>(Op::Abs); op <= static_cast<int>(Op::WithPartials); ++op) {
      named[ir::info(static_cast<Op>(op)).name] = static_cast<Op>(op);
    }
    return named;
  }();
  return table;
}

Id comparison(ir::Builder& out, std::string_view name, const Ids& x) {
  if (name == "logical_eq") return out.equal(x[0], x[1]);
  if (name == "logical_neq") return out.negate(out.equal(x[0], x[1]));
  if (name == "logical_lt") return out.less(x[0], x[1]);
  if (name == "logical_lte") return out.less_equal(x[0], x[1]);
  if (name == "logical_gt") return out.less(x[1], x[0]);
  if (name == "logical_gte") return out.less_equal(x[1], x[0]);
  return out.equal(x[0], out.integer(0));
}

bool is_sparse_data(ir::Builder& out, const Tensor& matrix) {
  // An entry found by its indices costs about as much as this many in a dense kernel.
  constexpr std::int64_t cost_of_an_entry = 16;
  if (matrix.buffer == none || out[matrix.buffer].op != Op::Table) return false;
  const std::int64_t size = out.function().integer(element_count(out, matrix.dims)).value_or(-1);
  const ir::Words& values = out[matrix.buffer].get<ir::Table>().values;
  const auto entries =
      std::count_if(values.begin(), values.end(), [](ir::Word word) { return word.real != 0; });
  return size == std::ssize(values) && cost_of_an_entry * entries < size;
}

Id special_form(ir::Builder& out, std::string_view name, const Ids& x) {
  if (name.starts_with("logical_")) return out.as_int(comparison(out, name, x));
  if (name == "choose_real") return out.select(out.as_bool(x[0]), x[1], x[2]);
  if (name == "times_log") return out.apply(Op::Scale, {x[0], out.apply(Op::Log, {x[1]})});
  if (name == "is_constant") return out.integer(out[x[0]].op == Op::Constant ? 1 : 0);
  if (name == "positive_infinity") return out.real(std::numeric_limits<double>::infinity());
  if (name == "not_a_number") return out.real(std::numeric_limits<double>::quiet_NaN());
  return none;
}

template <class Entry>
const Entry* find_named(std::span<const Entry> table, std::string_view name) {
  const auto found = std::find_if(table.begin(), table.end(),
                                  [&](const Entry& entry) { return entry.name == name; });
  return found == table.end() ? nullptr : &*found;
}

}  // namespace

Id Lowering::integer_arithmetic(Op op, const Ids& operands) {
  if (op == Op::Div || op == Op::Mod) {
    require(out.as_bool(operands[1]), Status::Fatal, [&] {
      return std::vector<MessagePart>{"the integer ", operands[0], " is divided by zero"};
    });
  }
  const Id result = out.apply(op, operands);
  const Id fits =
      out.both(out.less_equal(out.integer(std::numeric_limits<std::int32_t>::min()), result),
               out.less_equal(result, out.integer(std::numeric_limits<std::int32_t>::max())));
  require(fits, Status::Fatal, [&] {
    return std::vector<MessagePart>{
        "the integer result ", result,
        " overflows 32 bits; use a real, or look for an integer that was never given a value"};
  });
  return result;
}

ir::CallArray Lowering::call_array(const Value& value) {
  const Ids& dims = value.tensors[0].dims;
  const bool is_matrix = dims.size() == 2;
  std::optional<Tensor> stored = probe(out, value.tensors[0]).stored;
  if (!stored || stored->type != ir::Type::Real ||
      stored->strides != dense_view(out, stored->buffer, dims, is_matrix).strides) {
    stored = allocate(out, {ir::Type::Real, 0, is_matrix}, dims, ir::Fill::Nothing);
    copy_into(out, *stored, value.tensors[0], is_matrix);
  }
  return {stored->buffer, stored->offset, dims.empty() ? out.integer(1) : dims[0],
          is_matrix ? dims[1] : out.integer(1)};
}

Value Lowering::invoke_primitive(const lang::Function& function,
                                 const std::vector<Value>& arguments) {
  const std::string& name = function.name;
  if (auto solved = invoke_solver(function, arguments)) return std::move(*solved);
  if (name == "extent") {
    const auto index = static_cast<int>(out[arguments[1].scalar()].value().integer);
    return scalar_value(out, arguments[0].dim(index - 1));
  }
  if (name == "is_sparse_data") {
    return scalar_value(
        out,
        out.integer(settings.is_density && is_sparse_data(out, arguments[0].tensors[0]) ? 1 : 0));
  }
  if (name == "to_complex")
    return {function.result, {arguments[0].tensors[0], arguments[1].tensors[0]}};
  if (name == "get_real") return {function.result, {arguments[0].tensors[0]}};
  if (name == "get_imag") return {function.result, {arguments[0].tensors[1]}};

  Ids operands;
  for (const Value& argument : arguments) {
    if (!argument.tensors.empty()) operands.push_back(argument.scalar());
  }
  if (const auto op = operations().find(name); op != operations().end()) {
    return scalar_value(out, out[operands[0]].type == ir::Type::Int
                                 ? integer_arithmetic(op->second, operands)
                                 : out.apply(op->second, operands));
  }
  if (const Id result = special_form(out, name, operands); result != none) {
    return scalar_value(out, result);
  }
  if (const auto* entry = find_named(runtime::scalar_functions(), name)) {
    return scalar_value(
        out, out.copy({.op = Op::External, .type = ir::Type::Real, .payload = entry}, operands));
  }
  if (const auto* entry = find_named(runtime::random_functions(), name)) {
    return scalar_value(
        out, out.copy({.op = Op::Draw, .type = ir::Type::Real, .payload = entry}, operands));
  }
  if (const auto* kernel = find_named(runtime::kernels(), name)) {
    std::vector<ir::CallArray> arrays;
    for (const Value& argument : arguments) arrays.push_back(call_array(argument));
    out.append({.op = Op::Call,
                .operands = ir::call_operands(arrays),
                .payload = runtime::make_operation(*kernel)});
    return {};
  }
  refuse("mixwell does not have the function " + name);
}

}  // namespace mixwell::lower
