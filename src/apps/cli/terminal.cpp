#include "apps/cli/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "mixwell/process.hpp"

namespace mixwell::cli {

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && environment_variable("TERM") != "dumb";
}

void print_verdict(const Verdict& verdict, std::FILE* stream) {
  constexpr int red = 31, green = 32, yellow = 33;
  const int colour = !verdict.problems.empty() ? red : !verdict.cautions.empty() ? yellow : green;
  std::string text = format_verdict(verdict);
  if (is_terminal(stream) && environment_variable("NO_COLOR").empty())
    text = fmt::format("\033[{}m{}", colour, text.insert(text.find('\n'), "\033[0m"));
  fmt::print(stream, "{}", text);
}

}  // namespace mixwell::cli
