#include "base/memory.hpp"

#include <fmt/core.h>

#include <atomic>

#include "base/machine.hpp"
#include "mixwell/error.hpp"

namespace mixwell::base {
bool has_room_for(double bytes) {
  constexpr double between_looks = 1 << 26;
  static std::atomic<double> unseen = 0;
  if (unseen.fetch_add(bytes, std::memory_order_relaxed) + bytes < between_looks) return true;
  unseen = 0;
  return bytes + 2 * between_looks <= memory_at_hand();
}

void require_memory(double bytes, std::string_view what, std::string_view advice) {
  if (has_room_for(bytes)) return;
  throw InputError(fmt::format("{} would take {:.3g} GB of memory, and there is {:.3g} GB; {}",
                               what, bytes / 1e9, memory_at_hand() / 1e9, advice));
}

}  // namespace mixwell::base
