#include "apps/cli/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

namespace mixwell::cli {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && environment("TERM") != "dumb";
}

std::string painted(std::string_view text, Colour colour, std::FILE* stream) {
  if (!is_terminal(stream) || !environment("NO_COLOR").empty()) return std::string(text);
  return fmt::format("\033[{}m{}\033[0m", static_cast<int>(colour), text);
}

void print_verdict(const Verdict& verdict, std::FILE* stream) {
  const Colour colour = !verdict.problems.empty()   ? Colour::red
                        : !verdict.cautions.empty() ? Colour::yellow
                                                    : Colour::green;
  const std::string text = format_verdict(verdict);
  const std::size_t end = text.find('\n');
  fmt::print(stream, "{}{}", painted(text.substr(0, end), colour, stream), text.substr(end));
}

}  // namespace mixwell::cli
