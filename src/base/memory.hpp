#pragma once

#include <string_view>

namespace mixwell::base {

// Whether that many more bytes are at hand. Quick: it looks only once 64 MiB have been asked for.
bool has_room_for(double bytes);

// Throws InputError: "`what` would take ... GB of memory, and there is ... GB; `advice`".
void require_memory(double bytes, std::string_view what, std::string_view advice);

}  // namespace mixwell::base
