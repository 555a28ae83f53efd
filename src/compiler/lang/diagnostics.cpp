#include "compiler/lang/diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mixwell/error.hpp"

namespace mixwell::lang {
namespace {

// A line that a program wrote can be very long: this much is shown on either side of the caret.
constexpr std::size_t kContext = 120;
constexpr int kToEndOfLine = 1 << 20;

std::string_view line_of(const Span& span) {
  std::string_view rest = span.file->text;
  for (int line = 1; line < span.line; ++line) {
    const std::size_t end = rest.find('\n');
    if (end == std::string_view::npos) return {};
    rest.remove_prefix(end + 1);
  }
  return rest.substr(0, rest.find('\n'));
}

struct SplitLine {
  std::string_view before, within, after;
};

SplitLine split(const Span& span) {
  const std::string_view line = line_of(span);
  const std::size_t start = std::min<std::size_t>(std::max(span.column, 1) - 1, line.size());
  const std::string_view within = line.substr(start, span.length);
  return {line.substr(0, start), within, line.substr(start + within.size())};
}

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

std::size_t width(std::string_view text) { return std::ranges::count_if(text, starts_character); }

// Tabs would move the caret, and other control characters could drive the terminal.
std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return result;
}

std::string_view first_bytes(std::string_view text, std::size_t count) {
  while (count < text.size() && !starts_character(text[count])) ++count;
  return text.substr(0, count);
}

}  // namespace

std::string located(const Span& span, const std::string& message) {
  if (span.file == nullptr) return message;
  auto [before, within, after] = split(span);
  const std::size_t column = width(before) + 1;
  if (before.size() > kContext) {
    before.remove_prefix(first_bytes(before, before.size() - kContext).size());
  }
  const std::string_view marked = first_bytes(within, kContext);
  after = marked.size() < within.size() ? "" : first_bytes(after, kContext);
  const std::string margin = fmt::format("{:5}", span.line);
  return fmt::format("{}:{}:{}: {}\n{} | {}{}{}\n{} | {}^{}", span.file->name, span.line, column,
                     message, margin, printable(before), printable(marked), printable(after),
                     std::string(margin.size(), ' '), std::string(width(before), ' '),
                     std::string(std::max<std::size_t>(width(marked), 1) - 1, '~'));
}

void fail(const Span& span, const std::string& message, const std::string& hint) {
  throw InputError(located(span, message) + (hint.empty() ? "" : "\n" + hint));
}

Span join(const Span& first, const Span& last) {
  Span result = first;
  const bool same_line = first.file == last.file && first.line == last.line;
  result.length = same_line ? last.column + last.length - first.column : kToEndOfLine;
  return result;
}

std::string_view text_of(const Span& span) { return split(span).within; }

std::string rewritten(const Span& span, std::string_view replacement) {
  const auto [before, within, after] = split(span);
  return printable(fmt::format("{:5} | {}{}{}", span.line, before, replacement, after))
      .insert(0, "Write it as:\n");
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace mixwell::lang
