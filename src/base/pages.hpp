#pragma once

// Large arrays are moved a piece at a time, so that they never take their memory twice.

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace mixwell::base {

// Elements to move between calls of `discard`.
constexpr std::size_t piece_size = std::size_t{1} << 19;

// Gives back the whole pages among these bytes of the heap. Any byte may then read as zero.
void discard(std::span<const std::byte> bytes);

// After arrays of this many words have been freed, the allocator may keep much that it cannot use.
constexpr std::size_t large_size = std::size_t{1} << 18;
void trim_heap();

// Makes room for more. Throws InputError, naming `what`, if there is none.
void grow(std::vector<double>& values, std::string_view what);

}  // namespace mixwell::base
