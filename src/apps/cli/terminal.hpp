#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "mixwell/diagnostics.hpp"

namespace mixwell::cli {

// Empty if it is not set.
std::string_view environment(const char* name);

// A terminal that understands control codes, as opposed to a file or a pipe.
bool is_terminal(std::FILE* stream);

enum class Colour : std::uint8_t { red = 31, green = 32, yellow = 33 };

// The text is left plain unless the stream is a terminal and NO_COLOR is empty or unset.
std::string painted(std::string_view text, Colour colour, std::FILE* stream);

// With its first line in the colour of its mood.
void print_verdict(const Verdict& verdict, std::FILE* stream = stdout);

}  // namespace mixwell::cli
