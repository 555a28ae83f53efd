#include "compiler/lower/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/memory.hpp"
#include "base/pages.hpp"
#include "mixwell/error.hpp"

namespace mixwell::lower {
namespace {

using lang::Form;

std::int64_t product(const Dims& dims) {
  // The other sizes of an empty container may be so large as to overflow.
  if (std::ranges::count(dims, 0) > 0) return 0;
  return std::accumulate(dims.begin(), dims.end(), std::int64_t{1}, std::multiplies<>());
}

// A type with the sizes of its own indices, and its members.
struct Shape {
  const lang::Type* type;
  Dims dims;
  std::vector<Shape> members{};

  Shape(const lang::Type& of, const Dims*& next, int outer_rank)
      : type(&of), dims(next->begin() + outer_rank, next->begin() + outer_rank + of.rank()) {
    for (const lang::Type& element : of.elements) {
      members.emplace_back(element, next, outer_rank + of.array_dims);
    }
    if (of.form != Form::Tuple) next += scalars();
  }

  [[nodiscard]] int scalars() const { return type->scalar == lang::Scalar::Complex ? 2 : 1; }

  // The reals at one position of its indices.
  [[nodiscard]] std::int64_t cell_size() const {
    if (type->form != Form::Tuple) return scalars();
    std::int64_t size = 0;
    for (const Shape& member : members) size += member.size();
    return size;
  }
  [[nodiscard]] std::int64_t size() const { return product(dims) * cell_size(); }
};

Shape shape_of(const SizedVariable& sized) {
  const Dims* next = sized.dims.data();
  return {sized.variable->type, next, 0};
}

std::vector<std::size_t> fastest_first(const Shape& shape, Order order) {
  std::vector<std::size_t> indices(shape.dims.size());
  std::iota(indices.begin(), indices.end(), 0);
  if (order == Order::Unconstrained) {
    std::reverse(indices.begin(), indices.end());
    if (shape.type->form == Form::Matrix) std::swap(indices[0], indices[1]);
  }
  return indices;
}

void add_views(ir::Builder& out, const Shape& shape, Order order, Tensor outer, std::int64_t offset,
               std::vector<Tensor>& views) {
  const std::size_t outer_rank = outer.dims.size();
  for (const std::int64_t dim : shape.dims) outer.dims.push_back(out.integer(dim));
  outer.strides.resize(outer.dims.size());
  std::int64_t stride = shape.cell_size();
  for (const std::size_t k : fastest_first(shape, order)) {
    outer.strides[outer_rank + k] = out.integer(stride);
    stride *= product(shape.dims) == 0 ? 0 : shape.dims[k];
  }
  for (const Shape& member : shape.members) {
    add_views(out, member, order, outer, offset, views);
    offset += member.size();
  }
  for (int part = 0; shape.members.empty() && part < shape.scalars(); ++part) {
    outer.offset = out.integer(offset + part);
    views.push_back(outer);
  }
}

void add_names(const Shape& shape, Order order, const std::string& stem,
               std::vector<std::string>& names) {
  const std::vector<std::size_t> turning = fastest_first(shape, order);
  Dims indices(shape.dims.size());
  for (std::int64_t cell = 0; cell < product(shape.dims); ++cell) {
    std::int64_t rest = cell;
    for (const std::size_t k : turning) {
      indices[k] = rest % shape.dims[k] + 1;
      rest /= shape.dims[k];
    }
    std::string name = stem;
    for (const std::int64_t index : indices) name += '.' + std::to_string(index);
    for (std::size_t k = 0; k < shape.members.size(); ++k) {
      add_names(shape.members[k], order, fmt::format("{}:{}", name, k + 1), names);
    }
    if (!shape.members.empty()) continue;
    if (shape.scalars() == 2) names.push_back(name + ".real");
    names.push_back(shape.scalars() == 2 ? name + ".imag" : name);
  }
}

// Where one tensor of a variable stands in the data.
struct Entry {
  std::string key;
  int complex_part;  // negative unless the entry is complex
};

void add_entries(const lang::Type& type, const std::string& key, std::vector<Entry>& entries) {
  for (std::size_t k = 0; k < type.elements.size(); ++k) {
    add_entries(type.elements[k], fmt::format("{}.{}", key, k + 1), entries);
  }
  if (type.form == Form::Tuple) return;
  if (type.scalar == lang::Scalar::Complex) entries.push_back({key, 0});
  entries.push_back({key, type.scalar == lang::Scalar::Complex ? 1 : -1});
}

template <class Sizes>
std::string describe(const Sizes& dims) {
  return dims.empty() ? "a single number" : fmt::format("of size {}", fmt::join(dims, " by "));
}

std::string element_name(const std::string& key, const Dims& dims, std::int64_t position) {
  Dims indices(dims.size());
  for (std::size_t k = dims.size(); k-- > 0; position /= dims[k])
    indices[k] = position % dims[k] + 1;
  return dims.empty() ? key : fmt::format("{}[{}]", key, fmt::join(indices, ", "));
}

ir::Word as_integer(const DataValue& given, const Entry& entry, const Dims& dims,
                    std::int64_t position) {
  const double value = given.values[position];
  const bool is_whole = value == std::trunc(value);
  if (!is_whole || value < std::numeric_limits<std::int32_t>::min() ||
      value > std::numeric_limits<std::int32_t>::max()) {
    throw InputError(
        fmt::format("{}: {} is {}, but is declared as an int{}", given.origin,
                    element_name(entry.key, dims, position), value,
                    is_whole ? ", which holds at most 2147483647; declare it real" : ""));
  }
  return {.integer = static_cast<std::int64_t>(value)};
}

// Zeros that take no memory until they are written.
ir::Words untouched_words(std::size_t count) {
  ir::Words words;
  words.reserve(count);
  while (words.size() + base::piece_size < count) {
    words.resize(words.size() + base::piece_size);
    base::discard(std::as_bytes(std::span(words).last(base::piece_size)));
  }
  words.resize(count);
  return words;
}

// Matrices go column by column.
ir::Words words_of(const DataValue& given, const Entry& entry, const Part& part, const Dims& dims,
                   bool consumes) {
  const std::int64_t count = product(dims);
  ir::Words words = consumes ? untouched_words(count) : ir::Words(count);
  const std::int64_t rows = part.is_matrix ? dims[dims.size() - 2] : 1;
  const std::int64_t columns = part.is_matrix ? dims.back() : count;
  const std::int64_t step = entry.complex_part >= 0 ? 2 : 1;
  std::int64_t position = 0;
  for (std::int64_t start = 0; start < count; start += rows * columns) {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column, ++position) {
        words[start + row + rows * column] =
            part.type == ir::Type::Int
                ? as_integer(given, entry, dims, position)
                : ir::Word{given.values[step * position + std::max(entry.complex_part, 0)]};
        if (consumes && position > 0 && position % base::piece_size == 0)
          base::discard(
              std::as_bytes(std::span(given.values).first(position).last(base::piece_size)));
      }
    }
  }
  return words;
}

KnownTensor read_tensor(const lang::Variable& variable, const Entry& entry, const Part& part,
                        const Dims& dims, const Data& data, bool consumes) {
  const std::int64_t count = product(dims);
  ir::Words words;
  const auto found = data.find(entry.key);
  if (found == data.end() && count > 0) {
    throw InputError(lang::located(variable.span, "the data has no variable named " + entry.key));
  }
  if (found != data.end() && (count > 0 || !found->second.values.empty())) {
    const DataValue& given = found->second;
    Dims wanted = dims;
    if (entry.complex_part >= 0) wanted.push_back(2);
    // R does not tell a single number from an array of one.
    const bool is_single =
        product(wanted) == 1 && given.values.size() == 1 && wanted.size() + given.dims.size() == 1;
    if (!is_single &&
        !std::equal(wanted.begin(), wanted.end(), given.dims.begin(), given.dims.end(),
                    [](std::int64_t a, std::size_t b) { return std::cmp_equal(a, b); })) {
      throw InputError(lang::located(
          variable.span, fmt::format("{} is declared {}, but in {} it is {}", entry.key,
                                     describe(wanted), given.origin, describe(given.dims))));
    }
    words = words_of(given, entry, part, dims, consumes && entry.complex_part < 0);
  }
  return {dims, std::make_shared<const ir::Table>(part.type, std::move(words))};
}

std::vector<Entry> entries_of(const lang::Variable& variable) {
  std::vector<Entry> entries;
  add_entries(variable.type, variable.name, entries);
  return entries;
}

}  // namespace

std::int64_t element_count(const SizedVariable& sized) { return shape_of(sized).size(); }

Value view_in(ir::Builder& out, Id buffer, std::int64_t offset, const SizedVariable& sized,
              Order order) {
  Value view{sized.variable->type};
  add_views(out, shape_of(sized), order, {.buffer = buffer}, offset, view.tensors);
  return view;
}

void add_column_names(const SizedVariable& sized, std::vector<std::string>& names, Order order) {
  // A name, and room for the value in a few draws.
  constexpr double bytes_each = 128;
  const std::int64_t count = element_count(sized);
  base::require_memory(bytes_each * static_cast<double>(count),
                       fmt::format("the {} elements of {}", count, sized.variable->name),
                       "check its declared size");
  add_names(shape_of(sized), order, sized.variable->name, names);
}

bool is_given(const lang::Variable& variable, const Data& data) {
  const std::vector<Entry> entries = entries_of(variable);
  return std::any_of(entries.begin(), entries.end(),
                     [&](const Entry& entry) { return data.contains(entry.key); });
}

std::vector<KnownTensor> read_variable(const SizedVariable& sized, const Data& data,
                                       bool consumes) {
  const std::vector<Entry> entries = entries_of(*sized.variable);
  const std::vector<Part> parts = parts_of(sized.variable->type);
  std::vector<KnownTensor> tensors;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    tensors.push_back(
        read_tensor(*sized.variable, entries[k], parts[k], sized.dims[k], data, consumes));
  }
  return tensors;
}

}  // namespace mixwell::lower
