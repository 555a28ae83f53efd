#pragma once

#include <cstdio>

#include "mixwell/diagnostics.hpp"

namespace mixwell::cli {

// A terminal that understands control codes, as opposed to a file or a pipe.
bool is_terminal(std::FILE* stream);

// On a terminal its first line has the colour of its mood, unless NO_COLOR is set.
void print_verdict(const Verdict& verdict, std::FILE* stream = stdout);

}  // namespace mixwell::cli
