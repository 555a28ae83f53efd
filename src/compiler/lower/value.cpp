#include "compiler/lower/value.hpp"

#include <numeric>
#include <utility>

namespace mixwell::lower {
namespace {

using ir::Builder;
using ir::none;
using ir::Op;
using lang::Form;

void add_parts(const lang::Type& type, int outer_rank, std::vector<Part>& parts) {
  if (type.form == Form::Tuple) {
    for (const lang::Type& element : type.elements) {
      add_parts(element, outer_rank + type.array_dims, parts);
    }
  } else if (type.form <= Form::Matrix) {
    const Part part{type.scalar == lang::Scalar::Int ? ir::Type::Int : ir::Type::Real,
                    outer_rank + type.rank(), type.form == Form::Matrix};
    parts.insert(parts.end(), type.scalar == lang::Scalar::Complex ? 2 : 1, part);
  }
}

// Slowest first.
std::vector<std::size_t> storage_order(std::size_t rank, bool is_matrix) {
  std::vector<std::size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (is_matrix) std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

Tensor as_real(Builder& out, const Tensor& tensor) {
  if (tensor.type == ir::Type::Real) return tensor;
  return {.dims = tensor.dims, .compute = [&out, tensor](const Ids& indices) {
            return out.apply(Op::ToReal, {element_of(out, tensor, indices)});
          }};
}

void promote_parts(Builder& out, const lang::Type& from, const lang::Type& to, const Tensor*& next,
                   std::vector<Tensor>& promoted) {
  if (from.form == Form::Tuple) {
    for (std::size_t k = 0; k < from.elements.size(); ++k) {
      promote_parts(out, from.elements[k], to.elements[k], next, promoted);
    }
    return;
  }
  const Tensor& first = *next++;
  promoted.push_back(to.scalar == lang::Scalar::Int ? first : as_real(out, first));
  if (from.scalar == lang::Scalar::Complex) {
    promoted.push_back(*next++);
  } else if (to.scalar == lang::Scalar::Complex) {
    promoted.push_back({.dims = first.dims, .compute = [&out](const Ids&) { return out.real(0); }});
  }
}

std::optional<Tensor> as_stored(Builder& out, const Tensor& tensor, Id element, const Ids& loops,
                                int depth) {
  if (out[element].op != Op::Load || out.depth_of(out[element][0]) > depth) return std::nullopt;
  Tensor stored{.type = tensor.type, .dims = tensor.dims, .buffer = out[element][0]};
  ir::Linear address(out.function(), out[element][1]);
  for (const Id loop : loops) {
    stored.strides.push_back(out.integer(address.factor_of(loop)));
    address.add_term(loop, -address.factor_of(loop));
  }
  for (const ir::Linear::Multiple& term : address.terms) {
    if (out.depth_of(term.id) > depth) return std::nullopt;
  }
  stored.offset = out.linear(address);
  return stored;
}

}  // namespace

std::vector<Part> parts_of(const lang::Type& type) {
  std::vector<Part> parts;
  add_parts(type, 0, parts);
  return parts;
}

Value scalar_value(const Builder& out, Id scalar) {
  const ir::Type type = out[scalar].type;
  return {{Form::Scalar, type == ir::Type::Int ? lang::Scalar::Int : lang::Scalar::Real},
          {{.type = type, .scalar = scalar}}};
}

Id address_of(Builder& out, const Tensor& stored, const Ids& indices) {
  Id address = stored.offset;
  for (std::size_t k = 0; k < indices.size(); ++k) {
    address = out.add(address, out.mul(indices[k], stored.strides[k]));
  }
  return address;
}

Id element_of(Builder& out, const Tensor& tensor, const Ids& indices) {
  if (tensor.scalar != none) return tensor.scalar;
  if (tensor.buffer != none) return out.load(tensor.buffer, address_of(out, tensor, indices));
  return tensor.compute(indices);
}

Id real_count(Builder& out, const Ids& dims) {
  Id count = out.real(1);
  for (const Id dim : dims) count = out.mul(count, out.apply(Op::ToReal, {dim}));
  return count;
}

Id element_count(Builder& out, const Ids& dims) {
  Id count = out.integer(1);
  double most = 1;
  for (const Id dim : dims) {
    count = out.mul(count, dim);
    most *= out[dim].range.high;
  }
  // Three sizes can overflow. A count that no memory can hold stands in for their product.
  constexpr std::int64_t too_many = std::int64_t{1} << 60;
  if (dims.size() < 3 || most <= static_cast<double>(too_many)) return count;
  const Id fits = out.less_equal(real_count(out, dims), out.real(static_cast<double>(too_many)));
  return out.apply(Op::Select, {fits, count, out.integer(too_many)});
}

void for_each_index(Builder& out, const Ids& dims, bool is_matrix,
                    const std::function<void(const Ids&)>& body) {
  for (const Id dim : dims) {
    if (out[dim].range.high <= 0) return;
  }
  Ids indices(dims.size());
  for (const std::size_t k : storage_order(dims.size(), is_matrix)) {
    indices[k] = out.open(Op::For, dims[k]);
  }
  body(indices);
  for (std::size_t k = 0; k < dims.size(); ++k) out.close();
}

Tensor dense_view(Builder& out, Id buffer, const Ids& dims, bool is_matrix) {
  Tensor view{.type = out[buffer].type, .dims = dims, .buffer = buffer, .offset = out.integer(0)};
  view.strides.resize(dims.size());
  const std::vector<std::size_t> order = storage_order(dims.size(), is_matrix);
  Id stride = out.integer(1);
  for (auto k = order.rbegin(); k != order.rend(); ++k) {
    view.strides[*k] = stride;
    stride = out.mul(stride, dims[*k]);
  }
  return view;
}

Tensor allocate(Builder& out, const Part& part, const Ids& dims, ir::Fill fill) {
  return dense_view(out, out.alloc(part.type, element_count(out, dims), fill), dims,
                    part.is_matrix);
}

void copy_into(Builder& out, const Tensor& stored, const Tensor& source, bool is_matrix) {
  const Tensor converted = stored.type == ir::Type::Real ? as_real(out, source) : source;
  for_each_index(out, stored.dims, is_matrix, [&](const Ids& indices) {
    const Id element = element_of(out, converted, indices);
    out.store(stored.buffer, address_of(out, stored, indices), element);
  });
}

Value copy_of(Builder& out, const Value& value) {
  Value copy{value.type};
  for (const Part& part : parts_of(value.type)) {
    const Tensor& source = value.tensors[copy.tensors.size()];
    copy.tensors.push_back(allocate(out, part, source.dims, ir::Fill::Nothing));
    copy_into(out, copy.tensors.back(), source, part.is_matrix);
  }
  return copy;
}

Tensor select(Builder& out, const Tensor& tensor, const std::vector<Selection>& selections) {
  Tensor result{.type = tensor.type};
  bool is_strided = tensor.buffer != none;
  Ids firsts;
  for (std::size_t k = 0; k < tensor.dims.size(); ++k) {
    const bool is_selected = k < selections.size();
    if (is_selected) {
      firsts.push_back(selections[k].first);
      is_strided = is_strided && !selections[k].listed;
      if (selections[k].count == none) continue;
    }
    result.dims.push_back(is_selected ? selections[k].count : tensor.dims[k]);
    if (is_strided) result.strides.push_back(tensor.strides[k]);
  }
  if (is_strided) {
    result.buffer = tensor.buffer;
    result.offset = address_of(out, tensor, firsts);
    return result;
  }
  result.compute = [&out, tensor, selections](const Ids& indices) {
    Ids outer;
    auto next = indices.begin();
    for (const Selection& selection : selections) {
      if (selection.listed) {
        outer.push_back(out.sub(element_of(out, *selection.listed, {*next++}), out.integer(1)));
      } else {
        outer.push_back(selection.count == none ? selection.first
                                                : out.add(selection.first, *next++));
      }
    }
    outer.insert(outer.end(), next, indices.end());
    return element_of(out, tensor, outer);
  };
  return result;
}

Value slice(Builder& out, const Value& value, const Ids& indices, const lang::Type& type) {
  std::vector<Selection> selections;
  for (const Id index : indices) selections.push_back({index});
  Value part{type};
  for (const Tensor& tensor : value.tensors)
    part.tensors.push_back(select(out, tensor, selections));
  return part;
}

Value member(const Value& tuple, int position, const lang::Type& type) {
  auto first = tuple.tensors.begin();
  for (int k = 0; k < position; ++k) first += std::ssize(parts_of(tuple.type.elements[k]));
  return {type, {first, first + std::ssize(parts_of(type))}};
}

Value promote(Builder& out, const Value& value, const lang::Type& type) {
  Value promoted{type};
  const Tensor* next = value.tensors.data();
  promote_parts(out, value.type, type, next, promoted.tensors);
  return settle(out, std::move(promoted));
}

Value settle(Builder& out, Value value) {
  for (Tensor& tensor : value.tensors) {
    if (tensor.dims.empty() && tensor.scalar == none) {
      tensor = {.type = tensor.type, .scalar = element_of(out, tensor, {})};
    }
  }
  return value;
}

Probe probe(Builder& out, const Tensor& tensor) {
  if (tensor.scalar != none) return {};
  if (tensor.buffer != none) return {.buffers_read = {tensor.buffer}, .stored = tensor};
  const int depth = out.depth(out.current());
  Ids loops;
  for (const Id dim : tensor.dims) loops.push_back(out.open(Op::For, dim));
  const Id element = tensor.compute(loops);

  Probe found;
  bool has_checks = false;
  for (const Id loop : loops) {
    out.function().walk_inside(loop, [&](Id id) {
      const ir::Node& node = out[id];
      for (const Id buffer : ir::buffers_read(node)) found.buffers_read.push_back(buffer);
      has_checks = has_checks || node.op == Op::Check;
      const bool is_free = node.op == Op::Load || node.op == Op::Check || node.op == Op::ToReal ||
                           (ir::is_pure(node.op) && node.type != ir::Type::Real);
      found.is_cheap = found.is_cheap && is_free;
    });
  }
  if (found.is_cheap && !has_checks) found.stored = as_stored(out, tensor, element, loops, depth);
  for (std::size_t k = 0; k < loops.size(); ++k) out.discard();
  return found;
}

void Merge::reserve_places(const Value* first) {
  for (const Part& part : parts_of(type_)) {
    places_.push_back(
        {out_.alloc_in(region_, part.type, out_.integer(part.rank == 0 ? 1 : 0),
                       ir::Fill::Undefined),
         out_.alloc_in(region_, ir::Type::Int, out_.integer(part.rank), ir::Fill::Zero),
         first != nullptr ? first->tensors[places_.size()].dims : Ids(part.rank, none)});
  }
}

void Merge::give(const Value& value) {
  if (places_.empty()) reserve_places(&value);
  const std::vector<Part> parts = parts_of(type_);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Tensor& source = value.tensors[k];
    Place& place = places_[k];
    for (int index = 0; index < parts[k].rank; ++index) {
      out_.store(place.sizes, out_.integer(index), source.dims[index]);
      if (place.agreed_dims[index] != source.dims[index]) place.agreed_dims[index] = none;
    }
    if (parts[k].rank > 0) {
      out_.append(
          {.op = Op::Reserve, .operands = {place.buffer, element_count(out_, source.dims)}});
    }
    copy_into(out_, dense_view(out_, place.buffer, source.dims, parts[k].is_matrix), source,
              parts[k].is_matrix);
  }
}

Value Merge::take() {
  if (places_.empty()) reserve_places(nullptr);
  Value merged{type_};
  for (const Part& part : parts_of(type_)) {
    const Place& place = places_[merged.tensors.size()];
    Ids dims = place.agreed_dims;
    for (int index = 0; index < part.rank; ++index) {
      if (dims[index] == none || !out_.is_in_scope(dims[index])) {
        dims[index] = out_.load(place.sizes, out_.integer(index));
      }
    }
    merged.tensors.push_back(dense_view(out_, place.buffer, dims, part.is_matrix));
  }
  return settle(out_, std::move(merged));
}

}  // namespace mixwell::lower
