// Variables: declaring, finding and assigning them.

#include <algorithm>

#include "compiler/lower/lowering.hpp"

namespace mixwell::lower {

using ir::none;
using ir::Op;
using ir::Status;

namespace {

bool has(const Ids& ids, Id id) { return std::find(ids.begin(), ids.end(), id) != ids.end(); }

}  // namespace

Value known_value(ir::Builder& out, const lang::Type& type, const std::vector<KnownTensor>& known) {
  Value value{type};
  for (const Part& part : parts_of(type)) {
    const KnownTensor& tensor = known[value.tensors.size()];
    Ids dims;
    for (const std::int64_t dim : tensor.dims) dims.push_back(out.integer(dim));
    value.tensors.push_back(dense_view(out, out.table(tensor.table), dims, part.is_matrix));
  }
  return value;
}

void Lowering::bind(const lang::Variable* variable, Value value) {
  frame_->variables.emplace_back(variable, std::make_shared<const Value>(std::move(value)));
}

Value Lowering::look_up(const lang::Variable* variable) {
  const auto& variables = frame_->variables;
  const auto bound = std::find_if(variables.rbegin(), variables.rend(),
                                  [&](const auto& binding) { return binding.first == variable; });
  if (bound != variables.rend()) return *bound->second;
  return known_value(out, variable->type, settings.known->at(variable));
}

std::vector<Ids> Lowering::evaluate_sizes(const lang::Variable& variable,
                                          const lang::Sizes& sizes) {
  constexpr double most_elements = 2147483647;
  std::vector<Ids> found;
  const auto descend = [&](const auto& self, const lang::Type& type, const lang::Sizes& level,
                           Ids dims) -> void {
    for (const lang::ExprPtr& expression : level.dims) {
      const Id dim = evaluate(*expression).scalar();
      require(out.less_equal(out.integer(0), dim), Status::Fatal, [&] {
        return std::vector<MessagePart>{variable.name + " is declared with the negative size ",
                                        dim};
      });
      dims.push_back(out.apply(Op::Max, {dim, out.integer(0)}));
    }
    for (std::size_t k = 0; k < type.elements.size(); ++k) {
      self(self, type.elements[k], level.elements[k], dims);
    }
    if (type.form == lang::Form::Tuple) return;
    if (dims.size() > 1) {
      const Id count = real_count(out, dims);
      require(out.less_equal(count, out.real(most_elements)), Status::Fatal, [&] {
        return std::vector<MessagePart>{variable.name + " would have ", count,
                                        " elements; the limit is 2147483647"};
      });
    }
    found.insert(found.end(), type.scalar == lang::Scalar::Complex ? 2 : 1, dims);
  };
  descend(descend, variable.type, sizes, {});
  return found;
}

Value Lowering::stabilise(Value value) {
  const std::vector<Part> parts = parts_of(value.type);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    Tensor& tensor = value.tensors[k];
    if (!tensor.compute) continue;
    const Probe found = probe(out, tensor);
    if (found.stored) {
      tensor = *found.stored;
    } else if (!found.is_cheap) {
      const Tensor stored = allocate(out, parts[k], tensor.dims, ir::Fill::Nothing);
      copy_into(out, stored, tensor, parts[k].is_matrix);
      tensor = stored;
    }
  }
  return value;
}

// As stabilise, and no later assignment can change it.
Value Lowering::freeze(Value value) {
  value = stabilise(std::move(value));
  for (const Tensor& tensor : value.tensors) {
    for (const Id buffer : probe(out, tensor).buffers_read) {
      if (has(frame_->assignable, buffer)) return settle(out, copy_of(out, value));
    }
  }
  return value;
}

void Lowering::require_same_dims(const Ids& wanted, const Ids& given, const std::string& name) {
  // A container with no elements has no inner sizes to compare.
  Id is_empty = out.boolean(false);
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    require(out.apply(Op::Or, {is_empty, out.equal(wanted[k], given[k])}), Status::Fatal, [&] {
      return std::vector<MessagePart>{
          name + " has size ", wanted[k],
          wanted.size() > 1 ? " along index " + std::to_string(k + 1) : "",
          ", but the value given to it has size ", given[k]};
    });
    is_empty = out.apply(Op::Or, {is_empty, out.equal(wanted[k], out.integer(0))});
  }
}

Lowering::Jumps Lowering::execute(const lang::stmt::Declare& declare) {
  const lang::Variable& variable = *declare.variable;
  const std::vector<Ids> sizes =
      declare.sizes ? evaluate_sizes(variable, *declare.sizes) : std::vector<Ids>{};
  Value value{variable.type};
  if (declare.initial) {
    value = evaluate(*declare.initial);
    note_site(variable.span);
    for (std::size_t k = 0; k < sizes.size(); ++k) {
      require_same_dims(sizes[k], value.tensors[k].dims, variable.name);
      value.tensors[k].dims = sizes[k];
    }
    value = variable.is_assigned ? copy_of(out, value) : freeze(std::move(value));
  } else {
    for (const Part& part : parts_of(variable.type)) {
      value.tensors.push_back(
          allocate(out, part, sizes[value.tensors.size()], ir::Fill::Undefined));
    }
  }
  if (variable.is_assigned || !declare.initial) {
    for (const Tensor& tensor : value.tensors) frame_->assignable.push_back(tensor.buffer);
  }
  bind(&variable, std::move(value));
  return {};
}

// The addresses of a place's elements, as tensors, so that indexing has one implementation.
Value Lowering::addresses_of(const lang::Expr& place, Ids& buffers) {
  if (const auto* indexed = std::get_if<lang::expr::Indexed>(&place.node)) {
    const Value whole = addresses_of(*indexed->value, buffers);
    note_site(place.span);
    return index(whole, *indexed, place.type);
  }
  if (const auto* part = std::get_if<lang::expr::Member>(&place.node)) {
    Value whole = addresses_of(*part->tuple, buffers);
    for (std::size_t k = 0; k < buffers.size(); ++k) whole.tensors[k].buffer = buffers[k];
    Value chosen = member(whole, part->position, place.type);
    buffers.clear();
    for (Tensor& tensor : chosen.tensors) buffers.push_back(std::exchange(tensor.buffer, none));
    return chosen;
  }
  Value variable = look_up(std::get<lang::expr::Name>(place.node).variable);
  for (Tensor& tensor : variable.tensors) {
    buffers.push_back(tensor.buffer);
    tensor = {.type = ir::Type::Int, .dims = tensor.dims, .compute = [this, tensor](const Ids& at) {
                return address_of(out, tensor, at);
              }};
  }
  return variable;
}

// Assigns in one loop, unless that would read an element of `buffers` that it may have written.
bool Lowering::try_assign(Id buffer, const Tensor& addresses, const Tensor& source, bool is_matrix,
                          const Ids& buffers) {
  const Id attempt = out.open(Op::If, out.boolean(true));
  bool is_safe = true;
  Id address = none;
  for_each_index(out, addresses.dims, is_matrix, [&](const Ids& indices) {
    const Id element = element_of(out, source, indices);
    address = element_of(out, addresses, indices);
    out.store(buffer, address, element);
  });
  // Listed indices may repeat, and then even the element being assigned has changed.
  bool is_listed = false;
  if (address != none) {
    for (const ir::Linear::Multiple& term : ir::Linear(out.function(), address).terms) {
      is_listed = is_listed || (!out.is_in_scope(term.id) && out[term.id].op != Op::For);
    }
  }
  out.function().walk_inside(attempt, [&](Id id) {
    const ir::Node& node = out[id];
    const bool is_own =
        node.op == Op::Load && node[0] == buffer && node[1] == address && !is_listed;
    for (const Id read : ir::buffers_read(node))
      is_safe = is_safe && (is_own || !has(buffers, read));
  });
  out.discard();
  if (is_safe) out.splice(out[attempt].body);
  return is_safe;
}

Lowering::Jumps Lowering::execute(const lang::stmt::Assign& assign) {
  Value source = evaluate(*assign.value);
  Ids buffers;
  Value places = addresses_of(*assign.place, buffers);
  const std::vector<Part> parts = parts_of(assign.place->type);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    require_same_dims(places.tensors[k].dims, source.tensors[k].dims, root_name(*assign.place));
  }
  if (parts.size() == 1 && parts[0].rank > 0 &&
      try_assign(buffers[0], places.tensors[0], source.tensors[0], parts[0].is_matrix, buffers)) {
    return {};
  }
  if (std::any_of(parts.begin(), parts.end(), [](const Part& part) { return part.rank > 0; })) {
    source = copy_of(out, source);
    for (Tensor& addresses : places.tensors) {
      if (probe(out, addresses).buffers_read.empty()) continue;
      const Tensor stored =
          allocate(out, {ir::Type::Int, 0, false}, addresses.dims, ir::Fill::Nothing);
      copy_into(out, stored, addresses, false);
      addresses = stored;
    }
  }
  for (std::size_t k = 0; k < parts.size(); ++k) {
    for_each_index(out, places.tensors[k].dims, parts[k].is_matrix, [&](const Ids& indices) {
      const Id element = element_of(out, source.tensors[k], indices);
      out.store(buffers[k], element_of(out, places.tensors[k], indices), element);
    });
  }
  return {};
}

}  // namespace mixwell::lower
