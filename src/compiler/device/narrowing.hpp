#pragma once

// A device keeps each table in the narrowest type that holds its values exactly.

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/ir/function.hpp"

namespace mixwell::device {

// In OpenCL C.
std::string_view stored_type(const ir::Table& table);

// Never empty. They lie in the table itself, or else in `storage`.
std::span<const std::byte> narrowed(const ir::Table& table, std::vector<std::byte>& storage);

}  // namespace mixwell::device
