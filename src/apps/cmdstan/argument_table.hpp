#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace mixwell::cmdstan {

enum class Kind : std::uint8_t {
  group,   // a bare word, which opens a scope
  choice,  // its value names one of the alternatives under it
  alternative,
  flag,
  count,     // a whole number from 0
  positive,  // a whole number from 1
  integer,
  real,  // above 0, unless it is the default
  text,
};

// A node of CmdStan's tree of arguments. Its children follow it, one level deeper.
struct Argument {
  int depth;
  std::string_view name;
  Kind kind;
  std::string_view usual{};
  // Why no other value can be honoured; empty if any can.
  std::string_view refusal{};
};

// In the order of a CSV file's header.
std::span<const Argument> argument_table();

}  // namespace mixwell::cmdstan
