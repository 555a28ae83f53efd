#pragma once

// Variables whose elements trade places, between chains or within them, as the components of a
// mixture do when nothing fixes their order.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mixwell/diagnostics.hpp"

namespace mixwell::diagnostics {

// The columns whose draws judge_labels looks at.
std::set<std::string> switching_suspects(const std::vector<Summary>& summaries);

// A verdict of one sentence, if labels switch.
std::optional<Verdict> judge_labels(const Draws& draws, const std::vector<Summary>& summaries);

}  // namespace mixwell::diagnostics
