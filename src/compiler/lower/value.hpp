#pragma once

// Stan values during lowering. Tuples and complex numbers are taken apart, so that every value is
// a list of tensors of plain scalars: an array of pairs is a pair of arrays.

#include <functional>
#include <string>
#include <vector>

#include "compiler/ir/builder.hpp"
#include "compiler/lang/program.hpp"

namespace mixwell::lower {

using ir::Id;
using ir::Ids;

// Exactly one of `scalar`, `buffer` and `compute` is set. Indices count from 0.
struct Tensor {
  ir::Type type = ir::Type::Real;
  Ids dims{};
  Id scalar = ir::none;
  Id buffer = ir::none;
  Id offset = ir::none;
  Ids strides{};
  // Emits the code for one element, wherever it is needed.
  std::function<Id(const Ids&)> compute{};
};

struct Value {
  lang::Type type;
  std::vector<Tensor> tensors{};
  std::string text{};                        // of a string
  std::vector<Value> pieces{};               // written after the text
  const lang::Function* function = nullptr;  // of a function

  [[nodiscard]] Id scalar() const { return tensors[0].scalar; }
  [[nodiscard]] Id dim(int index) const { return tensors[0].dims[index]; }
};

// What a type says of one of its tensors.
struct Part {
  ir::Type type;
  int rank;
  bool is_matrix;  // in its last two indices, which are then stored column by column
};
std::vector<Part> parts_of(const lang::Type& type);

Value scalar_value(const ir::Builder& out, Id scalar);
Id address_of(ir::Builder& out, const Tensor& stored, const Ids& indices);
Id element_of(ir::Builder& out, const Tensor& tensor, const Ids& indices);
Id element_count(ir::Builder& out, const Ids& dims);
// The same as a real, which cannot overflow.
Id real_count(ir::Builder& out, const Ids& dims);

// A loop nest over all indices, in the order of storage.
void for_each_index(ir::Builder& out, const Ids& dims, bool is_matrix,
                    const std::function<void(const Ids&)>& body);

// A whole buffer seen as a tensor.
Tensor dense_view(ir::Builder& out, Id buffer, const Ids& dims, bool is_matrix);
Tensor allocate(ir::Builder& out, const Part& part, const Ids& dims, ir::Fill fill);
void copy_into(ir::Builder& out, const Tensor& stored, const Tensor& source, bool is_matrix);
Value copy_of(ir::Builder& out, const Value& value);

// One position along an index (no count), a run of them, or those that a tensor lists from 1.
struct Selection {
  Id first = ir::none;
  Id count = ir::none;
  std::optional<Tensor> listed{};
};
Tensor select(ir::Builder& out, const Tensor& tensor, const std::vector<Selection>& selections);
// The part of a value at the given leading indices, which has the given type.
Value slice(ir::Builder& out, const Value& value, const Ids& indices, const lang::Type& type);
Value member(const Value& tuple, int position, const lang::Type& type);
Value promote(ir::Builder& out, const Value& value, const lang::Type& type);

// Reads each tensor that has no indices, so that a later assignment cannot change it.
Value settle(ir::Builder& out, Value value);

// What computing an element of a tensor involves.
struct Probe {
  bool is_cheap = true;  // no more than finding and loading it
  Ids buffers_read{};
  std::optional<Tensor> stored{};  // the same tensor, if it is a strided view of a buffer
};
Probe probe(ir::Builder& out, const Tensor& tensor);

// A value that is given in one of several branches, and used after them in the same region.
class Merge {
 public:
  Merge(ir::Builder& out, lang::Type type)
      : out_(out), region_(out.current()), type_(std::move(type)) {}

  [[nodiscard]] ir::RegionId region() const { return region_; }
  void give(const Value& value);
  Value take();

 private:
  struct Place {
    Id buffer;
    Id sizes;
    Ids agreed_dims;  // none where the branches may differ
  };

  void reserve_places(const Value* first);

  ir::Builder& out_;
  ir::RegionId region_;
  lang::Type type_;
  std::vector<Place> places_;
};

}  // namespace mixwell::lower
