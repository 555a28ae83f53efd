#include "base/pages.hpp"

#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/memory.hpp"
#include "base/system.hpp"

namespace mixwell::base {

void discard(std::span<const std::byte> bytes) {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* first = const_cast<std::byte*>(bytes.data());
  std::size_t size = bytes.size();
  if (std::align(page, page, first, size) != nullptr)
    release_pages({static_cast<std::byte*>(first), size / page * page});
}

void trim_heap() { release_free_heap(); }

void grow(std::vector<double>& values, std::string_view what) {
  if (values.size() < piece_size) return values.reserve(2 * values.size());
  const std::size_t more = values.size() / 2;
  require_memory(static_cast<double>(more * sizeof(double)), what, "it is too large to read");
  std::vector<double> larger;
  larger.reserve(values.size() + more);
  for (std::span rest(values); !rest.empty();) {
    const std::span piece = rest.first(std::min(piece_size, rest.size()));
    larger.insert(larger.end(), piece.begin(), piece.end());
    discard(std::as_bytes(piece));
    rest = rest.subspan(piece.size());
  }
  values = std::move(larger);
}

}  // namespace mixwell::base
