#include <algorithm>
#include <type_traits>

#include "base/machine.hpp"
#include "base/memory.hpp"
#include "compiler/lang/walk.hpp"
#include "compiler/lower/lowering.hpp"

namespace mixwell::lower {

using ir::none;
using ir::Op;
using ir::Status;
using lang::Form;
namespace expr = lang::expr;

namespace {

// Computing both sides of a conditional beats a branch up to about this cost.
constexpr int most_speculated_cost = 12;

constexpr std::size_t spare_stack_bytes = std::size_t{1} << 17;

bool is_cheap_to_speculate(const ir::Function& function, const ir::Node& branch) {
  int cost = 0;
  for (const ir::RegionId region : {branch.body, branch.otherwise}) {
    for (const Id id : function.in(region)) {
      if (!ir::can_speculate(function, function[id])) return false;
      cost += ir::info(function[id].op).cost;
    }
  }
  return cost <= most_speculated_cost;
}

}  // namespace

std::string root_name(const lang::Expr& expression) {
  if (const auto* indexed = std::get_if<expr::Indexed>(&expression.node)) {
    return root_name(*indexed->value);
  }
  if (const auto* part = std::get_if<expr::Member>(&expression.node))
    return root_name(*part->tuple);
  const auto* name = std::get_if<expr::Name>(&expression.node);
  return name != nullptr ? name->variable->name : "";
}

lang::Type element_type(lang::Type type) {
  if (type.array_dims > 0) {
    --type.array_dims;
  } else {
    type.form = type.form == Form::Matrix ? Form::RowVector : Form::Scalar;
  }
  return type;
}

Id is_finite(ir::Builder& out, Id value) {
  return out.less(out.apply(Op::Abs, {value}), out.real(std::numeric_limits<double>::infinity()));
}

void Lowering::note_site(const lang::Span& span) {
  if (span.file != nullptr && !span.file->is_prelude) frame_->site = span;
}

Value Lowering::evaluate(const lang::Expr& expression) {
  if (base::stack_at_hand() < spare_stack_bytes)
    refuse("the program nests too deeply once its functions are inlined");
  if (const auto number = varying_numbers_.find(&expression); number != varying_numbers_.end())
    return scalar_value(out, number->second);
  const lang::Type& type = expression.type;
  return std::visit(
      [&]<class Node>(const Node& node) -> Value {
        if constexpr (std::is_same_v<Node, expr::Int>) {
          return scalar_value(out, out.integer(node.value));
        } else if constexpr (std::is_same_v<Node, expr::Real>) {
          return scalar_value(out, out.real(node.value));
        } else if constexpr (std::is_same_v<Node, expr::Imaginary>) {
          return {type, {{.scalar = out.real(0)}, {.scalar = out.real(node.value)}}};
        } else if constexpr (std::is_same_v<Node, expr::String>) {
          return {.type = type, .text = node.text};
        } else if constexpr (std::is_same_v<Node, expr::Name>) {
          return settle(out, look_up(node.variable));
        } else if constexpr (std::is_same_v<Node, expr::FunctionName>) {
          return {.type = type, .function = node.function};
        } else if constexpr (std::is_same_v<Node, expr::Target>) {
          return scalar_value(out, out.load(target));
        } else if constexpr (std::is_same_v<Node, expr::Call>) {
          return compute(node, expression);
        } else if constexpr (std::is_same_v<Node, expr::Promote>) {
          return promote(out, evaluate(*node.value), type);
        } else if constexpr (std::is_same_v<Node, expr::Indexed>) {
          const Value whole = evaluate_towards_target(*node.value, false);
          const Scoped site(frame_->site, frame_->site);
          note_site(expression.span);
          return settle(out, index(whole, node, type));
        } else if constexpr (std::is_same_v<Node, expr::Member>) {
          return member(evaluate_towards_target(*node.tuple, false), node.position, type);
        } else {
          return compute(node, type);
        }
      },
      expression.node);
}

// The prelude answers for where its own NaNs go.
Value Lowering::evaluate_towards_target(const lang::Expr& expression, bool feeds_target) {
  const Scoped feeds(frame_->feeds_target,
                     frame_->library_function != nullptr ? frame_->feeds_target : feeds_target);
  return evaluate(expression);
}

Id Lowering::condition_of(const lang::Expr& expression) {
  return out.as_bool(evaluate_towards_target(expression, false).scalar());
}

Value Lowering::compute(const expr::Conditional& conditional, const lang::Type& type) {
  const Id condition = condition_of(*conditional.condition);
  if (const auto known = out.function().integer(condition)) {
    return evaluate(*known != 0 ? *conditional.if_true : *conditional.if_false);
  }
  const bool is_scalar = type.form == Form::Scalar && type.array_dims == 0;
  Merge merge(out, type);
  const Id branch = out.open(Op::If, condition);
  const Value if_true = evaluate(*conditional.if_true);
  if (!is_scalar) merge.give(if_true);
  out.open_otherwise();
  const Value if_false = evaluate(*conditional.if_false);
  if (!is_scalar) {
    merge.give(if_false);
    out.close();
    return merge.take();
  }

  Value result = if_true;
  if (is_cheap_to_speculate(out.function(), out[branch])) {
    out.discard();
    out.splice(out[branch].body);
    out.splice(out[branch].otherwise);
    for (std::size_t k = 0; k < result.tensors.size(); ++k) {
      result.tensors[k].scalar =
          out.select(condition, if_true.tensors[k].scalar, if_false.tensors[k].scalar);
    }
    return result;
  }
  for (std::size_t k = 0; k < result.tensors.size(); ++k) {
    const ir::Type element = result.tensors[k].type;
    const Id slot = out.alloc_in(merge.region(), element, out.integer(1), ir::Fill::Zero);
    out.append_to(out[branch].body,
                  {.op = Op::Store, .operands = {slot, out.integer(0), if_true.tensors[k].scalar}});
    out.store(slot, if_false.tensors[k].scalar);
    result.tensors[k] = dense_view(out, slot, {}, false);
  }
  out.close();
  return settle(out, std::move(result));
}

Value Lowering::compute(const expr::List& list, const lang::Type& type) {
  std::vector<Value> elements;
  for (const lang::ExprPtr& element : list.elements) elements.push_back(evaluate(*element));
  if (type.form == Form::String) return {.type = type, .pieces = std::move(elements)};
  Value result{type};
  if (type.form == Form::Tuple && type.array_dims == 0) {
    for (const Value& element : elements) {
      result.tensors.insert(result.tensors.end(), element.tensors.begin(), element.tensors.end());
    }
    return result;
  }
  for (const Part& part : parts_of(type)) {
    const std::size_t k = result.tensors.size();
    const Ids inner =
        elements.empty() ? Ids(part.rank - 1, out.integer(0)) : elements[0].tensors[k].dims;
    Ids dims = inner;
    dims.insert(dims.begin(), out.integer(std::ssize(elements)));
    result.tensors.push_back(allocate(out, part, dims, ir::Fill::Nothing));
    for (std::int64_t position = 0; position < std::ssize(elements); ++position) {
      const Tensor& element = elements[position].tensors[k];
      require_same_dims(inner, element.dims, "the first element of this list");
      copy_into(out, select(out, result.tensors[k], {{out.integer(position)}}), element,
                part.is_matrix && part.rank > 2);
    }
  }
  return result;
}

Value Lowering::compute(const expr::Build& build, const lang::Type& type) {
  Ids dims;
  for (const lang::ExprPtr& size : build.sizes) {
    const Id dim = evaluate(*size).scalar();
    require(out.less_equal(out.integer(0), dim), Status::Fatal, [&] {
      return std::vector<MessagePart>{"the result would have the negative size ", dim};
    });
    dims.push_back(out.apply(Op::Max, {dim, out.integer(0)}));
  }
  return generate(type, dims, lang::has_effects(*build.element),
                  [this, &build, captured = std::make_shared<const Frame>(*frame_)](const Ids& at) {
                    Frame frame = *captured;
                    const Scoped current(frame_, &frame);
                    for (std::size_t k = 0; k < at.size(); ++k) {
                      bind(build.indices[k], scalar_value(out, out.add(at[k], out.integer(1))));
                    }
                    return evaluate(*build.element);
                  });
}

Value Lowering::generate(const lang::Type& type, const Ids& dims, bool has_effects,
                         const std::function<Value(const Ids&)>& element) {
  const std::vector<Part> parts = parts_of(type);
  const auto is_nested = [&](const Part& part) { return part.rank > std::ssize(dims); };
  if (std::any_of(parts.begin(), parts.end(), is_nested)) {
    return generate_array(type, dims[0], element);
  }
  Value result{type};
  if (has_effects) {
    for (const Part& part : parts) {
      result.tensors.push_back(allocate(out, part, dims, ir::Fill::Nothing));
    }
    for_each_index(out, dims, parts[0].is_matrix, [&](const Ids& at) {
      const Value made = element(at);
      for (std::size_t k = 0; k < parts.size(); ++k) {
        const Tensor& stored = result.tensors[k];
        out.store(stored.buffer, address_of(out, stored, at), made.tensors[k].scalar);
      }
    });
    return result;
  }
  const auto shared = std::make_shared<std::function<Value(const Ids&)>>(element);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    result.tensors.push_back(
        {.type = parts[k].type, .dims = dims, .compute = [shared, k](const Ids& at) {
           return (*shared)(at).tensors[k].scalar;
         }});
  }
  return result;
}

// An array of containers is stored at once. Its inner sizes are those of its first element.
Value Lowering::generate_array(const lang::Type& type, Id count,
                               const std::function<Value(const Ids&)>& element) {
  const ir::RegionId outer = out.current();
  const Id position = out.open(Op::For, count);
  const Value made = element({position});
  const std::vector<Part> parts = parts_of(type);
  Ids buffers;
  std::vector<Tensor> inner_sizes;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Tensor& source = made.tensors[k];
    Ids dims = source.dims;
    dims.insert(dims.begin(), count);
    const Id total = element_count(out, dims);
    const bool is_known = std::all_of(
        dims.begin(), dims.end(), [&](Id dim) { return out.depth_of(dim) <= out.depth(outer); });
    buffers.push_back(
        out.alloc_in(outer, parts[k].type, is_known ? total : out.integer(0), ir::Fill::Nothing));
    if (is_known) {
      inner_sizes.push_back({.dims = source.dims});
    } else {
      const Id sizes =
          out.alloc_in(outer, ir::Type::Int, out.integer(parts[k].rank), ir::Fill::Zero);
      inner_sizes.push_back({.dims = source.dims, .buffer = sizes});
      Ids first_dims;
      out.when(out.equal(position, out.integer(0)), [&] {
        out.append({.op = Op::Reserve, .operands = {buffers[k], total}});
        for (int index = 1; index < parts[k].rank; ++index) {
          out.store(sizes, out.integer(index), dims[index]);
        }
      });
      for (int index = 1; index < parts[k].rank; ++index) {
        first_dims.push_back(out.load(sizes, out.integer(index)));
      }
      require_same_dims(first_dims, source.dims, "the first element of this array");
    }
    copy_into(out, select(out, dense_view(out, buffers[k], dims, parts[k].is_matrix), {{position}}),
              source, parts[k].is_matrix);
  }
  out.close();

  Value result{type};
  for (std::size_t k = 0; k < parts.size(); ++k) {
    Ids dims{count};
    for (const Id dim : inner_sizes[k].dims) {
      const Id sizes = inner_sizes[k].buffer;
      dims.push_back(sizes == none ? dim : out.load(sizes, out.integer(std::ssize(dims))));
    }
    result.tensors.push_back(dense_view(out, buffers[k], dims, parts[k].is_matrix));
  }
  return result;
}

Selection Lowering::evaluate_index(const lang::Index& index, Id size, const std::string& name) {
  const Id one = out.integer(1);
  const auto require_within = [&](Id position, Id unless) {
    const Id is_within = out.both(out.less_equal(one, position), out.less_equal(position, size));
    require(out.apply(Op::Or, {unless, is_within}), Status::Fatal, [&] {
      return std::vector<MessagePart>{"index ", position,
                                      " is out of range for " + name + ", which has size ", size};
    });
  };
  if (index.kind == lang::Index::Kind::Single) {
    const Id position = evaluate(*index.first).scalar();
    require_within(position, out.boolean(false));
    return {out.sub(position, one)};
  }
  if (index.kind == lang::Index::Kind::Multiple) {
    const Tensor listed = stabilise(evaluate(*index.first)).tensors[0];
    out.loop(listed.dims[0],
             [&](Id k) { require_within(element_of(out, listed, {k}), out.boolean(false)); });
    return {.count = listed.dims[0], .listed = listed};
  }
  const Id first = index.first ? evaluate(*index.first).scalar() : one;
  const Id last = index.last ? evaluate(*index.last).scalar() : size;
  if (index.first) require_within(first, out.less(last, first));
  if (index.last) require_within(last, out.less(last, first));
  return {out.sub(first, one),
          out.apply(Op::Max, {out.add(out.sub(last, first), one), out.integer(0)})};
}

Value Lowering::index(const Value& value, const expr::Indexed& indexed, const lang::Type& type) {
  std::string name = root_name(*indexed.value);
  if (name.empty() || frame_->library_function != nullptr) name = "this container";
  std::vector<Selection> selections;
  for (const lang::Index& index : indexed.indices) {
    const std::string which = indexed.indices.size() > 1
                                  ? "dimension " + std::to_string(selections.size() + 1) + " of "
                                  : "";
    selections.push_back(
        evaluate_index(index, value.tensors[0].dims[selections.size()], which + name));
  }
  Value result{type};
  for (const Tensor& tensor : value.tensors)
    result.tensors.push_back(select(out, tensor, selections));
  return result;
}

}  // namespace mixwell::lower
