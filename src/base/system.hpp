#pragma once

// What each operating system does in its own way. system_linux.cpp and system_macos.cpp define it,
// and all other code keeps to POSIX.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mixwell::base {

std::filesystem::path running_program();

// The library whose scalar maths this process calls, as in "glibc 2.36".
std::string c_library();

// An installed library, as dlopen's handle: ("z", 1) is libz.so.1 or libz.1.dylib. Null if there is
// none. It is never unloaded.
void* open_library(std::string_view name, int version);

// The cores that this process may run on. Empty if the system does not say.
std::vector<int> allowed_cores();

// The bytes that the machine could still give, whatever the limits of this process.
std::optional<double> memory_to_give();

// The bytes that count against this process's limit on addresses.
double address_space_in_use();

// The stack of this thread. Empty if the system does not say.
std::span<const std::byte> own_stack();

// Takes whole pages of the heap out of memory. Each byte then reads as it did, or as zero.
void release_pages(std::span<std::byte> pages);

// Asks for these bytes to be held in huge pages, which make a pass up to a tenth faster. Moving
// what is already written takes about as long as forty passes. Other threads may read on.
void prefer_huge_pages(std::span<const std::byte> bytes);

// Returns to the system what the allocator holds and does not use.
void release_free_heap();

// Returns once the file's bytes would outlast a power cut. False, with errno set, on failure.
bool flush_to_disk(int descriptor);

}  // namespace mixwell::base
