#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/lang/source.hpp"

namespace mixwell::lang {

// Throws InputError: the located message, then the hint on lines of its own.
[[noreturn]] void fail(const Span& span, const std::string& message, const std::string& hint = "");

// From the start of `first` to the end of `last`, or to the end of the line that `first` is on.
Span join(const Span& first, const Span& last);

// The text that a span covers.
std::string_view text_of(const Span& span);

// A hint that shows the span's line with `replacement` in its place.
std::string rewritten(const Span& span, std::string_view replacement);

// "Did you mean ...?" with the candidate nearest to `name`; empty if none is near.
std::string suggest(std::string_view name, const std::vector<std::string_view>& candidates);

// "1 index", "2 indices".
std::string counted(std::size_t count, std::string_view one, std::string_view many);

}  // namespace mixwell::lang
