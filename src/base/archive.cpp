#include "base/archive.hpp"

#include <cstdint>

namespace mixwell::base {

void Archive::take(bool& flag) {
  std::uint8_t byte = flag ? 1 : 0;
  take(byte);
  flag = byte != 0;
}

void Archive::take(std::string& text) {
  text.resize(take_count(text.size(), 1));
  take_bytes(text.data(), text.size());
}

void Archive::take(std::vector<bool>& flags) {
  flags.resize(take_count(flags.size(), 1));
  for (auto flag : flags) flag = agrees_on(flag);
}

std::size_t Archive::take_count(std::size_t count, std::size_t bytes_each) {
  take(count);
  if (is_restoring_ && count > unread_.size() / bytes_each) throw Mismatch{};
  return count;
}

void Archive::take_bytes(void* place, std::size_t count) {
  if (count == 0) return;
  if (!is_restoring_) {
    saved_.append(static_cast<const char*>(place), count);
    return;
  }
  if (count > unread_.size()) throw Mismatch{};
  unread_.remove_prefix(unread_.copy(static_cast<char*>(place), count));
}

}  // namespace mixwell::base
