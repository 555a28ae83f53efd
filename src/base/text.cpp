#include "base/text.hpp"

#include <fmt/format.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <numeric>
#include <system_error>
#include <utility>

#include "base/memory.hpp"
#include "mixwell/error.hpp"

namespace mixwell {
namespace {

// An output stream as RapidJSON spells it.
struct StringSink {
  using Ch = char;
  std::string text;
  void Put(char c) { text += c; }  // NOLINT(readability-identifier-naming)
};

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

std::string read_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (is_directory(path, ignored)) {
    throw InputError(fmt::format("{}: this is a folder, where a file is needed", path.string()));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError(fmt::format("{}: cannot be read: {}", path.string(),
                                 std::generic_category().message(errno)));
  }
  // A pipe has no size.
  const std::size_t size = is_regular_file(path, ignored) ? file_size(path, ignored) : 0;
  std::string text;
  for (std::size_t room = std::max<std::size_t>(size + 1, 4096); file; room *= 2) {
    base::require_memory(static_cast<double>(room), path.string(), "it is too large to read");
    const std::size_t used = text.size();
    text.resize(room);
    file.read(text.data() + used, static_cast<std::streamsize>(room - used));
    text.resize(used + file.gcount());
  }
  if (file.bad()) throw InputError(fmt::format("{}: cannot be read to its end", path.string()));
  return text;
}

std::string_view base::without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

std::string base::as_utf8(std::string text, const std::string& origin) {
  rapidjson::MemoryStream bytes(text.data(), text.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> characters(bytes);
  if (characters.GetType() != rapidjson::kUTF8) {
    using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
    StringSink converted;
    bool is_valid = true;
    while (is_valid && characters.Peek() != 0)
      is_valid = Transcoder::Transcode(characters, converted);
    if (is_valid && bytes.Tell() == text.size()) text = std::move(converted.text);
  }
  if (text.find('\0') != std::string::npos) {
    throw InputError(fmt::format("{}: this is not UTF-8 text; save it as UTF-8", origin));
  }
  text.erase(0, text.size() - without_byte_order_mark(text).size());
  return text;
}

std::string base::line_and_column(std::string_view before) {
  const std::size_t line_start = before.rfind('\n') + 1;
  return fmt::format("{}:{}", std::ranges::count(before, '\n') + 1, before.size() - line_start + 1);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char c : text) {
    depth += c == '[' ? 1 : c == ']' ? -1 : 0;
    if (c == separator && depth == 0) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  for (std::string& part : parts) part = std::string(trim(part));
  return parts;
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

std::string format_exp(double logarithm, int digits) {
  if (std::abs(logarithm) < 700) return fmt::format("{:.{}g}", std::exp(logarithm), digits);
  return fmt::format("exp({:.{}g})", logarithm, digits + 3);
}

}  // namespace mixwell
