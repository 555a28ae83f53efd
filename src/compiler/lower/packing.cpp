#include "compiler/lower/packing.hpp"

#include <utility>

#include "base/cohort.hpp"

namespace mixwell::lower {

using ir::Op;

ir::CallArray pack(ir::Builder& out, const std::vector<Piece>& pieces) {
  Id size = out.integer(0);
  for (const Piece& piece : pieces) size = out.add(size, element_count(out, piece.tensor.dims));
  const Id buffer = out.alloc(ir::Type::Real, size, ir::Fill::Nothing);
  Id offset = out.integer(0);
  for (const auto& [tensor, is_matrix] : pieces) {
    copy_into(out, unpack(out, buffer, offset, tensor.dims, ir::Type::Real, is_matrix), tensor,
              is_matrix);
    offset = out.add(offset, element_count(out, tensor.dims));
  }
  return {buffer, out.integer(0), size, out.integer(1)};
}

Tensor unpack(ir::Builder& out, Id buffer, Id offset, const Ids& dims, ir::Type type,
              bool is_matrix) {
  Tensor stored = dense_view(out, buffer, dims, is_matrix);
  stored.offset = offset;
  if (type == ir::Type::Real) return stored;
  return {.type = type, .dims = dims, .compute = [&out, stored](const Ids& indices) {
            return out.apply(Op::ToInt, {element_of(out, stored, indices)});
          }};
}

ir::CallArray pack_sizes(ir::Builder& out, const Ids& sizes) {
  std::vector<Piece> pieces;
  for (const Id size : sizes) pieces.push_back({{.type = ir::Type::Int, .scalar = size}, false});
  return pack(out, pieces);
}

Id packed_size(ir::Builder& out, Id buffer, std::int64_t position) {
  const Id size = out.apply(Op::ToInt, {out.load(buffer, out.integer(position))});
  return out.apply(Op::Max, {size, out.integer(0)});
}

void Subroutine::define(std::shared_ptr<const Backend> backend, ir::Function function,
                        bool is_gradient, int lanes) {
  backend_ = std::move(backend);
  function_ = std::move(function);
  is_gradient_ = is_gradient;
  lanes_ = lanes;
}

const ir::Executable& Subroutine::executable() const {
  std::call_once(once_, [&] {
    const base::Apart apart;
    executable_ = lanes_ > 1
                      ? backend_->compile_in_lanes(std::move(function_), is_gradient_, lanes_)
                  : is_gradient_ ? backend_->compile_gradient(std::move(function_))
                                 : backend_->compile(std::move(function_));
  });
  return *executable_;
}

}  // namespace mixwell::lower
