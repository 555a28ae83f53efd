#include "io/packed.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#define ZLIB_CONST
#include <zlib.h>

#include "base/memory.hpp"
#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"

namespace mixwell::io {
namespace {

// Tables shrink to a third or a tenth, and only a file of nothing but repeats to a thousandth.
constexpr std::size_t most_expansion = 100;
// This much takes a fraction of a second, so any file may have it.
constexpr std::size_t least_limit = 100'000'000;

}  // namespace

Allowance::Allowance(std::size_t file_bytes, std::string origin, std::string_view advice)
    : limit_(std::max(least_limit, most_expansion * file_bytes)),
      left_(limit_),
      origin_(std::move(origin)),
      advice_(advice) {}

void Allowance::spend(std::size_t bytes) {
  if (bytes > left_) {
    throw InputError(
        fmt::format("{}: it expands to over {} MB, the limit for a compressed file of its size; {}",
                    origin_, limit_ / 1'000'000, advice_));
  }
  left_ -= bytes;
  base::require_memory(static_cast<double>(bytes), origin_, advice_);
}

bool has_ending(const std::filesystem::path& path,
                std::initializer_list<std::string_view> endings) {
  std::string name = path.filename();
  std::ranges::transform(name, name.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  if (name.ends_with(".gz")) name.resize(name.rfind('.'));
  const std::size_t dot = name.rfind('.');
  return dot != std::string::npos && std::ranges::count(endings, name.substr(dot + 1)) > 0;
}

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1F\x8B"); }

std::string gunzipped(std::string_view bytes, const std::string& origin) {
  constexpr int gzip_framing = 16;
  constexpr uInt piece = 1 << 16;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_framing + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  Allowance allowance(bytes.size(), origin, "unpack it first");
  std::string text;
  for (int status = Z_OK; status != Z_STREAM_END || !bytes.empty();) {
    // Files that were joined, and those of bgzip, have several members.
    if (status == Z_STREAM_END) inflateReset(&stream);
    const std::size_t used = text.size();
    // Growing holds the text twice for a moment.
    if (used + piece > text.capacity())
      base::require_memory(static_cast<double>(used), origin, "unpack it first");
    text.resize(used + piece);
    const auto offered = static_cast<uInt>(std::min<std::size_t>(bytes.size(), piece));
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(text.data() + used);
    stream.avail_out = piece;
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw InputError(fmt::format("{}: this compressed file is {}", origin,
                                   status == Z_BUF_ERROR ? "cut short" : "damaged"));
    }
    bytes.remove_prefix(offered - stream.avail_in);
    text.erase(text.size() - stream.avail_out);
    allowance.spend(text.size() - used);
  }
  return text;
}

std::string decoded(std::string bytes, const std::string& encoding, const std::string& origin) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw InputError(
        fmt::format("{}: there is no encoding named {:?}. Excel's include windows-1252 and cp949",
                    spell::option("encoding"), encoding));
  }
  const std::shared_ptr<void> owner(converter, iconv_close);
  // A byte becomes at most one character, which takes up to four.
  std::size_t room = 4 * bytes.size();
  base::require_memory(static_cast<double>(room), origin, "save it as UTF-8");
  const auto text = std::make_unique_for_overwrite<char[]>(room);
  char* in = bytes.data();
  char* out = text.get();
  std::size_t left = bytes.size();
  // The second call gives up a last letter that was waiting for an accent.
  iconv(converter, &in, &left, &out, &room);
  iconv(converter, nullptr, nullptr, &out, &room);
  if (left > 0) {
    throw InputError(fmt::format("{}, line {}: this is not {} text. Name the file's own with {}",
                                 origin, std::count(text.get(), out, '\n') + 1, encoding,
                                 spell::option("encoding")));
  }
  return {text.get(), out};
}

}  // namespace mixwell::io
