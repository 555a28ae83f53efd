#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mixwell::run {

// A hash of the sources that this library was built from. Only the same build reads a checkpoint.
std::string_view this_build();

// The state of a run at one moment. Each part is the bytes of a base::Archive, and no chain's part
// depends on another's.
struct Checkpoint {
  std::string build{this_build()};
  // Of base::arithmetic.
  std::string arithmetic{};
  // Of the options, the recipe and the columns.
  std::uint64_t identity = 0;
  std::string loop{};
  std::string sampler{};
  std::vector<std::string> chains{};
};

// With a first line that names the format, and a checksum.
std::string encode(Checkpoint checkpoint);

// Empty if another build wrote it. Throws InputError, naming `origin`, if it is damaged.
std::optional<Checkpoint> parse_checkpoint(std::string_view bytes, const std::string& origin);

// Adds what can be done about it.
[[noreturn]] void refuse_checkpoint(const std::string& origin, std::string_view problem);

}  // namespace mixwell::run
