#include "compiler/lang/diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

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

// Ignores case, and counts a swap of neighbours as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> last = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> before_last = std::exchange(last, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        row[j] = std::min(row[j], before_last[j - 2] + 1);
      }
    }
  }
  return row.back();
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

std::string suggest(std::string_view name, const std::vector<std::string_view>& candidates) {
  const std::size_t allowed = std::min<std::size_t>((name.size() + 1) / 3, 3);
  std::pair<std::size_t, std::string_view> best{allowed + 1, ""};
  for (const std::string_view candidate : candidates) {
    if (candidate == name || candidate.size() > name.size() + allowed ||
        name.size() > candidate.size() + allowed) {
      continue;
    }
    best = std::min(best, {edit_distance(name, candidate), candidate});
  }
  return best.second.empty() ? "" : fmt::format("Did you mean '{}'?", best.second);
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace mixwell::lang
