#include "compiler/device/narrowing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace mixwell::device {
namespace {

template <class Narrow>
bool fits_in(const ir::Table& table) {
  const auto is_within = [](double x) {
    return x >= std::numeric_limits<Narrow>::min() && x <= std::numeric_limits<Narrow>::max();
  };
  if (table.type != ir::Type::Real)
    return is_within(table.range.low) && is_within(table.range.high);
  return std::ranges::all_of(table.values, [&](ir::Word word) {
    const double x = word.real;
    return is_within(x) && x == static_cast<Narrow>(x) && (x != 0 || !std::signbit(x));
  });
}

template <class Narrow>
std::vector<std::byte> packed_as(const ir::Table& table) {
  std::vector<std::byte> bytes(std::max<std::size_t>(table.values.size(), 1) * sizeof(Narrow));
  std::byte* next = bytes.data();
  for (const ir::Word word : table.values) {
    const Narrow value = table.type == ir::Type::Real ? static_cast<Narrow>(word.real)
                                                      : static_cast<Narrow>(word.integer);
    std::memcpy(next, &value, sizeof value);
    next += sizeof value;
  }
  return bytes;
}

struct NarrowType {
  std::string_view name;
  bool (*holds)(const ir::Table&);
  std::vector<std::byte> (*pack)(const ir::Table&);
};

const NarrowType* narrowest_for(const ir::Table& table) {
  static constexpr std::array types{
      NarrowType{"char", fits_in<std::int8_t>, packed_as<std::int8_t>},
      NarrowType{"short", fits_in<std::int16_t>, packed_as<std::int16_t>},
      NarrowType{"int", fits_in<std::int32_t>, packed_as<std::int32_t>}};
  for (const NarrowType& type : types) {
    if (type.holds(table)) return &type;
  }
  return nullptr;
}

}  // namespace

std::string_view stored_type(const ir::Table& table) {
  if (const NarrowType* type = narrowest_for(table)) return type->name;
  return table.type == ir::Type::Real ? "double" : "long";
}

std::span<const std::byte> narrowed(const ir::Table& table, std::vector<std::byte>& storage) {
  if (const NarrowType* type = narrowest_for(table)) return storage = type->pack(table);
  return std::as_bytes(std::span(table.values));
}

}  // namespace mixwell::device
