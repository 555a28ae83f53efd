#include "base/text.hpp"

#include <fmt/format.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/memory.hpp"
#include "mixwell/error.hpp"

namespace mixwell::base {
namespace {

// An output stream as RapidJSON spells it.
struct StringSink {
  using Ch = char;
  std::string text;
  void Put(char c) { text += c; }  // NOLINT(readability-identifier-naming)
};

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
    require_memory(static_cast<double>(room), path.string(), "it is too large to read");
    const std::size_t used = text.size();
    text.resize(room);
    file.read(text.data() + used, static_cast<std::streamsize>(room - used));
    text.resize(used + file.gcount());
  }
  if (file.bad()) throw InputError(fmt::format("{}: cannot be read to its end", path.string()));
  return text;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

std::string as_utf8(std::string text, const std::string& origin) {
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

std::string line_and_column(std::string_view before) {
  const std::size_t line_start = before.rfind('\n') + 1;
  return fmt::format("{}:{}", std::ranges::count(before, '\n') + 1, before.size() - line_start + 1);
}

}  // namespace mixwell::base
