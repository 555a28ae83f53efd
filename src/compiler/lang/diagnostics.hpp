#pragma once

#include <string>
#include <string_view>

#include "compiler/lang/source.hpp"
#include "mixwell/text.hpp"

namespace mixwell::lang {

// Throws InputError: the located message, then the hint on lines of its own.
[[noreturn]] void fail(const Span& span, const std::string& message, const std::string& hint = "");

// From the start of `first` to the end of `last`, or to the end of the line that `first` is on.
Span join(const Span& first, const Span& last);

// The text that a span covers.
std::string_view text_of(const Span& span);

// A hint that shows the span's line with `replacement` in its place.
std::string rewritten(const Span& span, std::string_view replacement);

// "1 index", "2 indices".
std::string counted(std::size_t count, std::string_view one, std::string_view many);

}  // namespace mixwell::lang
