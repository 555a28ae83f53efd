#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mixwell::run {

// The state of a run at one moment. Each part is the bytes of an base::Archive, and no chain's part
// depends on another's.
struct Checkpoint {
  std::string version{};
  // The instructions that decide how arithmetic rounds.
  std::string processor{};
  // Of the options, the recipe and the columns.
  std::uint64_t identity = 0;
  std::string loop{};
  std::string sampler{};
  std::vector<std::string> chains{};
};

// With a first line that names the format, and a checksum.
std::string encode(Checkpoint checkpoint);

// Throws InputError, naming `origin`.
Checkpoint parse_checkpoint(std::string_view bytes, const std::string& origin);

// Adds what can be done about it.
[[noreturn]] void refuse_checkpoint(const std::string& origin, std::string_view problem);

}  // namespace mixwell::run
